"""Dify's external knowledge call."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from fastapi import APIRouter, Request, Response
from pydantic import BaseModel, Field

from retriever.cluster import catalog
from retriever.cluster.index import Index
from retriever.cluster.stored import all_of
from retriever.errors import NotFoundError
from retriever.options import MAX_QUESTION_CHARS
from retriever.results import Section
from retriever.search import pipeline
from retriever.search.request import Request as SearchRequest
from retriever.server.dify_conditions import MetadataCondition
from retriever.server.exchange import View, json_reply, views_of
from retriever.server.views import has_source

EVERY_SOURCE = "*"

router = APIRouter(tags=["Dify"])


class RetrievalSetting(BaseModel):
    top_k: int = Field(default=4, ge=1, le=50)
    score_threshold: float | None = Field(default=0, ge=0, le=1, description="The least cosine.")


class Retrieval(BaseModel):
    knowledge_id: str = Field(default="", max_length=1000, description="A source, or * for all.", examples=["*"])
    query: str = Field(default="", max_length=MAX_QUESTION_CHARS, examples=["How long is the notice?"])
    retrieval_setting: RetrievalSetting = RetrievalSetting()
    metadata_condition: MetadataCondition | None = Field(default=None, description="Conditions on labels.")


@dataclass
class Record:
    content: str
    title: str
    score: float
    metadata: dict[str, Any]


@dataclass
class Records:
    records: list[Record]


@router.post("/dify/retrieval", response_model=Records)
def dify_retrieval(request: Request, view: View, call: Retrieval) -> Response:
    """Sections with their cosine as the score. An empty id and query is Dify's connection test."""
    source, setting = call.knowledge_id, call.retrieval_setting
    if not (source or call.query):
        return json_reply(Records([]))
    if source != EVERY_SOURCE and not has_source(view, source):
        raise NotFoundError(f"There is no source {source!r}. Give a source's name as knowledge_id, or * for all.")
    threshold = setting.score_threshold or 0
    given: dict[str, Any] = {"top_k": setting.top_k, "images": False}
    given |= {"min_similarity": threshold} if threshold else {}
    given |= {"sources": [source]} if source != EVERY_SOURCE else {}
    options = view.options(**views_of(request).confined(given))
    conditions = call.metadata_condition.as_filter() if call.metadata_condition else None

    def scored(index: Index) -> list[Record]:
        narrowed = replace(index, scope=all_of(index.scope, conditions))
        search = SearchRequest(call.query, options, narrowed, view.backend, view.count_tokens)
        sections = pipeline.search(search).sections
        vectors = catalog.chunk_vectors(index, [section.best_chunk_id for section in sections])
        question = search.vector(search.question.words or call.query)
        return [
            _record(section, _cosine(question, vectors[section.best_chunk_id]))
            for section in sections
            if section.best_chunk_id in vectors  # else it was deleted just now
        ]

    records = [record for record in view.read(scored) if record.score >= threshold][: setting.top_k]
    return json_reply(Records(sorted(records, key=lambda record: -record.score)))


def _cosine(one: np.ndarray, other: np.ndarray) -> float:
    """From 0 to 1. A fused rank score would fail any threshold that Dify's users set."""
    one, other = one.astype(float), other.astype(float)
    return round(float(np.clip(one @ other / (np.linalg.norm(one) * np.linalg.norm(other)), 0, 1)), 4)


def _record(section: Section, score: float) -> Record:
    metadata = {
        "document_id": section.document_id,
        "chunk_id": section.best_chunk_id,
        "source_id": section.source,
        "heading": section.heading,
        "pages": section.pages,
        "rank": section.rank,
    }
    return Record(section.content, section.title or section.document_id, score, metadata)
