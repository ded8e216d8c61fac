"""DocumentTools: the tools, bound to what one retriever may see."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any

import orjson

from retriever.core import Retriever
from retriever.errors import InputError, NotFoundError, RetrieverError
from retriever.options import suggestion, validated
from retriever.scope import Allow
from retriever.tools import finding, listing, reading, searching, summaries
from retriever.tools.context import Context
from retriever.tools.definition import Tool
from retriever.tools.paging import Budget
from retriever.tools.reply import Reply, shortened

_SAG = ("search", "grep", "read", "outline", "get_chunk", "get_entity", "list_documents", "list_sources")
_WISEJ = (
    "query_all_documents",
    "query_single_document",
    "list_all_documents",
    "read_documents_metadata",
    "summarize_document",
)
TOOL_SETS = {"sag": _SAG, "wisej": _WISEJ, "all": _SAG + _WISEJ}
_FIELD_OF_PROMPT = {"squirro_query_syntax_filter": "facet_filter"}

Arguments = Mapping[str, Any] | str | bytes | None


class DocumentTools:
    """Each tool is a method. `allow` is asked about every document, and those it refuses do not exist for any tool.

    `count_tokens` replaces the tokenizer that counts max_tokens. Any search option can be given as a keyword.
    """

    search = searching.search
    grep = finding.grep
    read = reading.read
    outline = reading.outline
    get_chunk = reading.get_chunk
    get_entity = finding.get_entity
    list_documents = listing.list_documents
    list_sources = listing.list_sources

    query_all_documents = searching.query_all_documents
    query_single_document = searching.query_single_document
    list_all_documents = listing.list_all_documents
    read_documents_metadata = listing.read_documents_metadata
    summarize_document = summaries.summarize_document

    def __init__(
        self,
        retriever: Retriever,
        allow: Allow | None = None,
        *,
        tool_set: str | None = None,
        count_tokens: Callable[[str], int] | None = None,
        max_images: int | None = None,
        **options: Any,
    ) -> None:
        names = TOOL_SETS.get(tool_set or retriever.settings.tool_set)
        if not names:
            raise InputError(f"There is no tool set {tool_set!r}. Choose from {', '.join(TOOL_SETS)}.")
        self.every: dict[str, Tool] = {name: vars(DocumentTools)[name] for name in TOOL_SETS["all"]}
        self.served = {name: self.every[name] for name in names}
        view = retriever.within(allow=allow)
        view.count_tokens = count_tokens or retriever.count_tokens
        # Read as syntax, a question could name a template.
        overrides = options | {"syntax": False, "explain": False}
        self._context = Context(view, view.options(**overrides), overrides, max_images)

    def call(self, name: str, arguments: Arguments = None) -> Reply:
        """Runs a tool by name. The arguments may be JSON. A bad call raises a RetrieverError."""
        tool = self.every.get(name)
        if not tool:
            advice = suggestion(name, self.served) or f" The tools are {', '.join(self.served)}."
            raise NotFoundError(f"There is no tool {shortened(name)!r}.{advice}")
        try:
            checked = validated(tool.arguments, _given(arguments), "argument")
        except InputError as error:
            raise InputError(f"{error} {name} takes: {', '.join(tool.arguments.model_fields)}.") from None
        return tool.run(self._context, **dict(checked))

    def respond(self, name: str, arguments: Arguments = None) -> Reply:
        """Like `call`, for an agent's loop: an error comes back as a reply that tells the model how to correct it."""
        try:
            return self.call(name, arguments)
        except RetrieverError as error:
            return self.error_reply(str(error))

    def error_reply(self, message: str) -> Reply:
        # The error may be that the model's tokenizer cannot be had. No token is shorter than a byte.
        count = self._context.retriever.count_tokens or (lambda text: len(text.encode()))
        budget, text = Budget(self._context.options.max_tokens, count), f"Error: {message}"
        if not budget.fits(text):
            with suppress(RetrieverError):
                budget = self._context.budget
            text = budget.clipped(text)
        return Reply(text, {"error": text.removeprefix("Error: ")}, is_error=True)

    def functions(self) -> list[Callable[..., Reply]]:
        """The served tools as plain functions."""
        return [getattr(self, name) for name in self.served]

    def schema(self, name: str) -> dict[str, Any]:
        """A tool's arguments as JSON Schema, described as the field_prompts setting says."""
        prompts = self._context.retriever.settings.field_prompts
        return self.every[name].schema({_FIELD_OF_PROMPT.get(key, key): text for key, text in prompts.items()})

    def openai_schemas(self) -> list[dict[str, Any]]:
        """For `tools=` of the Chat Completions API."""
        return [{"type": "function", "function": described} for described in self._described("parameters")]

    def anthropic_schemas(self) -> list[dict[str, Any]]:
        """For `tools=` of the Messages API."""
        return self._described("input_schema")

    def _described(self, schema_key: str) -> list[dict[str, Any]]:
        return [
            {"name": name, "description": tool.description, schema_key: self.schema(name)}
            for name, tool in self.served.items()
        ]


def _given(arguments: Arguments) -> dict[str, Any]:
    """Models write null for an argument that they leave out."""
    try:
        # By way of JSON, which refuses the lone surrogates that nothing below could encode.
        values = (
            orjson.loads(arguments if isinstance(arguments, str | bytes) else orjson.dumps(arguments, _plain))
            if arguments
            else {}
        )
    except (ValueError, TypeError) as error:
        raise InputError(f"The arguments are not valid JSON: {error}.") from None
    if not isinstance(values, dict):
        raise InputError("The arguments must be a JSON object, with each under its name.")
    return {name: value for name, value in values.items() if value is not None}


def _plain(value: Any) -> Any:
    return dict(value) if isinstance(value, Mapping) else list(value)
