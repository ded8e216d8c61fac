"""Settings come from keywords, then RETRIEVER_* variables, then retriever.toml in the working folder."""

import os
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, SecretStr
from pydantic_settings import BaseSettings, PydanticBaseSettingsSource, SettingsConfigDict, TomlConfigSettingsSource
from pydantic_settings.sources import EnvSettingsSource

from retriever.errors import InputError
from retriever.options import SearchOptions, Texts, validated

# No dot: it parts a collection's name from the rest of an index's name.
Name = Annotated[str, Field(pattern=r"^[a-z0-9][a-z0-9_-]{0,99}$")]
PromptName = Literal["main_entity", "key_terms", "date_range", "squirro_query_syntax_filter"]

MAX_KEPT_MB = 50


class _Environment(EnvSettingsSource):
    """Takes a list as JSON or with commas."""

    def decode_complex_value(self, field_name: str, field: Any, value: Any) -> Any:
        if value.lstrip().startswith(("[", "{")):
            return super().decode_complex_value(field_name, field, value)
        if field_name == "synonyms":  # one rule, which has commas of its own
            return [value]
        return value if field_name == "facet_filter" else [item.strip() for item in value.split(",")]


class Settings(BaseSettings, SearchOptions):
    model_config = SettingsConfigDict(
        env_prefix="RETRIEVER_", env_ignore_empty=True, extra="forbid", frozen=True, hide_input_in_errors=True
    )

    collection: Name = Field(
        default="default", description="The collection's name: a letter or digit, then up to 99 of a-z, 0-9, - and _."
    )
    scope: str | None = Field(default=None, description="A filter on documents that binds every read and write.")
    declared_labels: Texts = Field(default=[], description="Labels a scope may negate before any document has them.")
    home: Path | None = Field(default=None, description="Where the local node keeps its data.")

    url: Texts | None = Field(default=None, repr=False, description="The cluster's hosts. None: the local node.")
    user: str | None = Field(default=None, description="For basic authentication.")
    password: SecretStr | None = Field(default=None, description="For basic authentication.")
    token: SecretStr | None = Field(default=None, description="A bearer token.")
    aws_region: str | None = Field(default=None, description="Sign requests with AWS SigV4 for this region.")
    ca_file: Path | None = Field(default=None, description="The certificate of a private authority.")
    client_cert: Path | None = Field(default=None, description="A client certificate.")
    client_key: Path | None = Field(default=None, description="The client certificate's key.")
    verify_certs: bool = Field(default=True, description="Check the cluster's certificate.")
    timeout: float = Field(default=60, gt=0, description="Seconds for one call to the cluster, retries included.")

    # No hyphen: one ends the prefix, so that the roles of one prefix never cover another's collections.
    prefix: str = Field(
        default="retriever",
        pattern=r"^[a-z0-9][a-z0-9_]{0,99}$",
        description="Starts the name of everything installed in the cluster: lower-case letters, digits and _.",
    )
    shards: int = Field(default=1, ge=1, le=1024, description="Shards of a new collection.")
    replicas: int | None = Field(default=None, ge=0, description="Replicas of a new collection. None: 1 if possible.")
    quantize: bool = Field(default=False, description="Hold a new collection's vectors in a quarter of the memory.")
    language: str = Field(default="english", description="The stemming of a new collection.")
    synonyms: list[str] = Field(default=[], description='Rules for a new collection, such as "car, automobile".')
    profiles_folder: Path | None = Field(default=None, description="A folder of your own Mustache profiles.")
    read_timeout: float = Field(default=300, gt=0, description="Seconds for reading one file.")
    max_file_mb: float = Field(default=500, gt=0, description="A larger file is refused.")
    original_folders: list[Path] | None = Field(
        default=None, description="Page images are drawn only from files in these folders. None: from any."
    )
    keep_originals_mb: float = Field(
        default=0,
        ge=0,
        le=MAX_KEPT_MB,
        description="Keep PDFs and images up to this size in the cluster, for page images.",
    )

    model: str | None = Field(default=None, description="The embedding model. None: the collection's, or the default.")
    model_runtime: Literal["auto", "sentence-transformers"] = Field(
        default="auto", description="auto runs the default model on ONNX Runtime, others on sentence-transformers."
    )
    model_folder: Path | None = Field(default=None, description="Load the embedding model's files from here.")
    query_prefix: str | None = Field(default=None, description="Put before questions. None: the model's own.")
    passage_prefix: str | None = Field(default=None, description="Put before paragraphs. None: the model's own.")
    embedding_url: str | None = Field(default=None, description="An OpenAI-compatible endpoint that runs `model`.")
    embedding_api_key: SecretStr | None = Field(default=None, description="Its key.")
    llm_url: str | None = Field(default=None, description="An OpenAI-compatible endpoint for reranking.")
    llm_model: str | None = Field(default=None, description="The model to ask there.")
    llm_api_key: SecretStr | None = Field(default=None, description="Its key.")
    vision_url: str | None = Field(default=None, description="An OpenAI-compatible endpoint that reads page images.")
    vision_model: str | None = Field(default=None, description="The model to ask there.")
    vision_api_key: SecretStr | None = Field(default=None, description="Its key.")
    vision_max_tokens: int = Field(default=400, ge=1, description="The longest reading of one page.")
    endpoint_timeout: float = Field(default=60, gt=0, description="Seconds for one call to any of these endpoints.")
    field_prompts: dict[PromptName, str] = Field(
        default={}, description="Your own descriptions of the intent fields, which an agent reads."
    )
    facet_filter_syntax: Literal["facets", "all"] = Field(
        default="facets",
        description="Whether a facet_filter may test labels and sources only, or use the whole syntax.",
    )
    tool_set: Literal["sag", "wisej", "all"] = Field(
        default="sag", description="Which tools an agent is offered. docs/agents.md lists both sets."
    )
    spacy_model: str = Field(default="en_core_web_sm", description="The spaCy model for intents: a name or a folder.")
    entity_finder: Literal["rules", "spacy"] = Field(
        default="rules", description="spacy adds spacy_model's names and types at ingest, at about twice the time."
    )

    @classmethod
    def settings_customise_sources(
        cls, settings_cls: type[BaseSettings], *_: Any, **sources: PydanticBaseSettingsSource
    ) -> tuple[PydanticBaseSettingsSource, ...]:
        named = os.environ.get("RETRIEVER_CONFIG")
        if named and not Path(named).is_file():
            raise InputError(f"RETRIEVER_CONFIG names {named}, which is not a file.")
        file = TomlConfigSettingsSource(settings_cls, named or "retriever.toml")
        return sources["init_settings"], _Environment(settings_cls), file

    def search_defaults(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.model_fields_set & SearchOptions.model_fields.keys()}


def _refuse_mistyped_variables() -> None:
    """A lost scope or url must not pass in silence. Names unlike any setting may be others', such as Kubernetes'."""
    if os.environ.get("RETRIEVER_SCOPE") == "":
        raise InputError("RETRIEVER_SCOPE is empty, so it would hide nothing. Give it a filter, or unset it.")
    known = [name.upper() for name in Settings.model_fields]
    for name in (name.removeprefix("RETRIEVER_") for name in os.environ if name.startswith("RETRIEVER_")):
        if name.upper() not in known and (near := get_close_matches(name, known, n=1, cutoff=0.8)):
            raise InputError(f"Unknown variable RETRIEVER_{name}. Did you mean RETRIEVER_{near[0]}?")


def load_settings(**given: Any) -> Settings:
    _refuse_mistyped_variables()
    try:
        return validated(Settings, given, "setting")
    except InputError:
        raise
    except ValueError as error:  # broken TOML, or broken JSON in a variable
        raise InputError(f"The settings cannot be read: {error}") from None
