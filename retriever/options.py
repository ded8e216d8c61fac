"""The search options. Each is declared once: settings, flags, REST fields and the reference come from here."""

from collections.abc import Iterable, Mapping
from datetime import UTC, datetime, tzinfo
from difflib import get_close_matches
from typing import Annotated, Any, Literal, TypeVar, get_args
from zoneinfo import ZoneInfo

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, field_validator

from retriever.errors import InputError

MAX_QUESTION_CHARS = 4000
MAX_PHRASE_CHARS = 200

IntentName = Literal["main_entity_phrase", "key_term_phrases", "date_range", "facet_filter"]
Model = TypeVar("Model", bound=BaseModel)


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str) else value


def _names(value: Any) -> Any:
    return value.replace(",", " ").split() if isinstance(value, str) else value


# Only a string with a bound is checked for lone surrogates, which no request can carry.
Texts = Annotated[list[Annotated[str, Field(min_length=0)]], BeforeValidator(_listed)]


class SearchOptions(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True)

    filter: str | None = Field(default=None, description="Only paragraphs that pass this filter, in the query syntax.")
    sources: Texts | None = Field(default=None, max_length=1000, description="Only documents of these sources.")
    mode: Literal["hybrid_rrf", "keyword", "semantic"] = Field(
        default="hybrid_rrf", description="Match by words, by meaning, or by both with rank fusion."
    )
    strategy: Literal["fast", "precise"] = Field(
        default="fast", description="Precise also follows names from one paragraph to the next."
    )
    top_k: int = Field(default=10, ge=1, le=50, description="How many paragraphs to find.")

    intents: Literal["optional", "without_intents", "only_with_intents"] = Field(
        default="optional", description="Whether the question's intents favour results, are ignored, or must hold."
    )
    intent_filters: Annotated[list[IntentName], BeforeValidator(_names)] = Field(
        default=list(get_args(IntentName)), description="Which intents apply."
    )
    main_entity: str | None = Field(
        default=None,
        max_length=MAX_PHRASE_CHARS,
        description="What the documents should be about. Detected when not given.",
    )
    key_terms: Annotated[list[Annotated[str, Field(max_length=MAX_PHRASE_CHARS)]], BeforeValidator(_listed)] | None = (
        Field(default=None, max_length=20, description="Terms the documents should mention. Detected when not given.")
    )
    date_range: Any = Field(
        default=None, description='A period: "last quarter", "2023-01-01/2023-06-30". Detected when not given.'
    )
    facet_filter: str | dict[str, Texts] | None = Field(
        default=None, description="Label values the documents should have, as a filter. Detected when not given."
    )

    expand: bool = Field(default=True, description="Grow hits into sections. Off, single paragraphs come back.")
    clusters: int = Field(default=3, ge=1, le=50, description="Clusters a document. More give narrower sections.")
    expand_top_items: int = Field(default=5, ge=0, le=50, description="How many of the top documents are expanded.")
    max_tokens: int = Field(default=4096, ge=1, le=1_000_000, description="The budget for all sections together.")
    min_similarity: Annotated[float, Field(ge=-1, le=1)] | Literal["auto", "off"] | None = Field(
        default="auto", description="The least cosine in the semantic leg. auto is the model's own; off or 0 is none."
    )
    rerank: Any = Field(
        default=None, description='Reorder the candidates: a cross-encoder\'s name, "llm", "off", or a callable.'
    )
    semantic_profile: str = Field(
        default="semantic", description="The semantic leg's template and arguments, by stage."
    )
    recency_profile: str = Field(
        default="recency_boost", description='The recency template and arguments, by stage. "none" turns it off.'
    )
    fusion: Literal["auto", "python"] = Field(
        default="auto", description="auto fuses inside OpenSearch wherever that is right, except in a large collection."
    )

    images: bool = Field(default=False, description="Also return the relevant pages of the top documents as images.")
    image_pages: int = Field(default=2, ge=1, le=10, description="Pages rendered for each top document.")
    summary_top_n: int = Field(default=100, ge=1, le=1000, description="Hits that a summary of a topic draws on.")
    summary_clusters: int = Field(default=5, ge=1, le=50, description="K-means centres in a summary.")
    max_documents: int = Field(default=100, ge=1, le=1000, description="Documents in one page of a listing.")

    now: datetime | None = Field(default=None, description="The present moment. The clock's when not given.")
    timezone: str | None = Field(
        default=None, description="An IANA zone. Without it filters use UTC, and questions the machine's zone."
    )
    fiscal_year_start: int = Field(default=1, ge=1, le=12, description="The month in which the fiscal year starts.")
    recent_days: int = Field(default=90, ge=1, le=36500, description='The window that "recent" and "latest" mean.')
    syntax: bool = Field(default=False, description="Read the question as query syntax too.")
    explain: bool = Field(default=False, description="Add the requests sent, and each hit's rank and score by leg.")

    @field_validator("strategy", mode="before")
    @classmethod
    def _sag_strategy(cls, value: Any) -> Any:
        return {"vector": "fast", "multi": "precise"}.get(value, value) if isinstance(value, str) else value

    @field_validator("fiscal_year_start", mode="before")
    @classmethod
    def _month_name(cls, value: Any) -> Any:
        return datetime.strptime(value[:3], "%b").month if isinstance(value, str) and value.isalpha() else value

    @field_validator("timezone", mode="before")
    @classmethod
    def _known_zone(cls, value: Any) -> Any:
        if value is None:
            return None
        try:
            return ZoneInfo(str(value)).key
        except (KeyError, ValueError, OSError):
            raise ValueError(f"{value!r} is not a time zone; use a name such as Europe/Zurich") from None

    @property
    def filter_zone(self) -> tzinfo:
        return ZoneInfo(self.timezone) if self.timezone else UTC

    def moment(self) -> datetime:
        if self.now is None:
            return datetime.now(UTC)
        return self.now if self.now.tzinfo else self.now.replace(tzinfo=self.filter_zone)


def suggestion(name: str, known: Iterable[str]) -> str:
    near = get_close_matches(name, list(known), n=1)
    return f" Did you mean {near[0]}?" if near else ""


def validated(model: type[Model], values: Mapping[str, Any], noun: str = "option") -> Model:
    """Builds `model`, turning pydantic's report into one sentence a person or an agent can act on."""
    try:
        return model(**values)
    except ValidationError as error:
        first = error.errors()[0]
        name = str(first["loc"][0]) if first["loc"] else ""
        if first["type"] == "extra_forbidden":
            raise InputError(f"Unknown {noun} {name}.{suggestion(name, model.model_fields)}") from None
        if first["type"] == "string_pattern_mismatch" and (meaning := model.model_fields[name].description):
            raise InputError(f"Bad {noun} {name}. {meaning}") from None
        raise InputError(f"Bad {noun} {name}: {first['msg'].removeprefix('Value error, ')}.") from None
