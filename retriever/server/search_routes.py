"""Search, under SAG's paths and field names."""

from dataclasses import dataclass, fields
from typing import Any, Literal

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from pydantic import BaseModel, ConfigDict, Field, create_model

from retriever import results
from retriever.errors import InputError, NotFoundError, without_places
from retriever.highlight import matches
from retriever.options import MAX_QUESTION_CHARS, SearchOptions, suggestion
from retriever.server.exchange import json_body, json_reply, takes, view_of, views_of
from retriever.server.views import has_source, or_empty

# An allow-list: an option that names a model or a template, or one added later, stays the operator's.
REQUEST_OPTIONS = (
    *("filter", "mode", "strategy", "top_k", "expand", "clusters", "expand_top_items", "max_tokens", "min_similarity"),
    *("intents", "intent_filters", "main_entity", "key_terms", "date_range", "facet_filter"),
    *("images", "image_pages", "now", "timezone", "fiscal_year_start", "recent_days", "syntax", "explain"),
)
_NO_DOCUMENTS = "The collection has no documents yet. Upload some, or run `retriever ingest FOLDER`."

router = APIRouter(tags=["Search"])


class _OwnFields(BaseModel):
    model_config = ConfigDict(extra="forbid")

    query: str = Field(max_length=MAX_QUESTION_CHARS, description="The question.", examples=["How long is the notice?"])
    highlight: bool = Field(default=False, description="Add where the question's words stand in each section.")


_Strategy = Literal["fast", "precise", "vector", "multi"]  # the options take SAG's names too


def _declared(name: str) -> Any:
    field = SearchOptions.model_fields[name]
    return _Strategy if name == "strategy" else field.annotation, field


SourceSearch = create_model("SourceSearch", __base__=_OwnFields, **{name: _declared(name) for name in REQUEST_OPTIONS})
Search = create_model("Search", __base__=SourceSearch, source_ids=_declared("sources"))


@dataclass(slots=True)
class Section(results.Section):
    chunk_id: str
    source_id: str
    source_name: str
    highlights: list[tuple[int, int]]  # in code points


@dataclass(slots=True)
class SearchReply:
    query: str
    sections: list[Section]
    hits: list[results.Hit]
    events: list[results.Event]
    entities: list[results.Entity]
    relations: list[results.Relation]
    source_hits: list[results.SourceHits]
    intents: results.Intents
    images: list[results.PageImage]
    stats: dict[str, Any]
    warnings: list[str]
    explanation: dict[str, Any] | None


_SECTION_FIELDS = [field.name for field in fields(results.Section)]


@router.post("/search", response_model=SearchReply, openapi_extra=takes(Search.model_json_schema()))
async def search(request: Request) -> Response:
    """The sections that answer a question, in rank order."""
    return await _answer(request, await _read(request, Search))


@router.post(
    "/sources/{source_id:name}/search",
    response_model=SearchReply,
    openapi_extra=takes(SourceSearch.model_json_schema()),
)
async def search_source(request: Request, source_id: str) -> Response:
    """The same, inside one source."""
    return await _answer(request, await _read(request, SourceSearch), source_id)


async def _read(request: Request, model: type[BaseModel]) -> dict[str, Any]:
    body = await json_body(request)
    if unknown := body.keys() - model.model_fields.keys():
        name = min(unknown)
        if name in SearchOptions.model_fields and name != "sources":
            raise InputError(f"A request cannot set {name}. It is a setting of the server.")
        raise InputError(f"Unknown field {name[:100]}.{suggestion(name[:100], model.model_fields)}")
    if not isinstance(body.get("query"), str):
        raise InputError('The field query must hold the question, as in {"query": "How long is the notice?"}.')
    return {name: value for name, value in body.items() if value is not None}


async def _answer(request: Request, body: dict[str, Any], source: str | None = None) -> Response:
    query, highlight, sources = body.pop("query"), body.pop("highlight", False), body.pop("source_ids", [])
    if not isinstance(highlight, bool):
        raise InputError("The field highlight is true or false.")
    if source or sources != []:  # SAG's clients send an empty list for all sources
        body["sources"] = [source] if source else sources
    view, options = await view_of(request), views_of(request).confined(body)

    def answer() -> Response:
        result = or_empty(view, lambda: view.search(query, **options), lambda: _nothing(query))
        if source and not result.hits and _NO_DOCUMENTS not in result.warnings and not has_source(view, source):
            raise NotFoundError(f"There is no source {source!r}.")
        return json_reply(_reply(result, highlight, bool(view.scope)))

    return await run_in_threadpool(answer)


def _nothing(query: str) -> results.Result:
    return results.Result(query, [], [], results.Intents(), warnings=[_NO_DOCUMENTS])


def _reply(result: results.Result, highlight: bool, scoped: bool) -> SearchReply:
    sections = [
        Section(
            **{name: getattr(section, name) for name in _SECTION_FIELDS},
            chunk_id=section.best_chunk_id,
            source_id=section.source,
            source_name=section.source,
            highlights=matches(result.question, section.content) if highlight else [],
        )
        for section in result.sections
    ]
    return SearchReply(
        query=result.question,
        sections=sections,
        hits=result.hits,
        events=result.events,
        entities=result.entities,
        relations=result.relations,
        source_hits=result.source_hits,
        intents=result.intents,
        images=result.images,
        stats=result.stats,
        warnings=[without_places(warning) for warning in result.warnings],
        explanation=result.explanation and _explanation(result.explanation["hits"], scoped),
    )


def _explanation(hits: list[dict[str, Any]], scoped: bool) -> dict[str, Any]:
    """Never the requests sent: they spell out the scope, which may name the very documents that it hides."""
    if scoped:  # a BM25 score tells how many documents hold a word, hidden ones included
        hits = [hit | {"legs": {name: {"rank": leg["rank"]} for name, leg in hit["legs"].items()}} for hit in hits]
    return {"hits": hits}
