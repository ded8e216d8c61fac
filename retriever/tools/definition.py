"""A tool is a function: its docstring is what a model reads, and its parameters are the arguments."""

import inspect
from collections.abc import Callable
from typing import Annotated, Any, Protocol

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, create_model
from pydantic.json_schema import GenerateJsonSchema

from retriever.options import MAX_QUESTION_CHARS, SearchOptions
from retriever.tools.reply import Reply

MAX_NAME_CHARS = 4000

Question = Annotated[
    str, Field(min_length=1, max_length=MAX_QUESTION_CHARS, description="What you want to know, as a full question.")
]
DocumentName = Annotated[
    str,
    Field(
        min_length=1, max_length=MAX_NAME_CHARS, description="The document's full name, such as reports/2024/q1.pdf."
    ),
]
SourceId = Annotated[
    str | None, Field(max_length=MAX_NAME_CHARS, description="Only this source. Leave it out for all of them.")
]
Cursor = Annotated[
    str | None,
    Field(max_length=MAX_NAME_CHARS + 100, description="To continue a reply that was cut: the cursor that it gave."),
]


def like_option(name: str) -> Any:
    """The description and limits of a search option."""
    option = SearchOptions.model_fields[name]
    field = Field(description=option.description)
    field.metadata = [limit for limit in option.metadata if not isinstance(limit, BeforeValidator)]
    return field


class _Toolbox(Protocol):
    def call(self, name: str, arguments: dict[str, Any]) -> Reply: ...


class Tool:
    """As an attribute of DocumentTools it is a method, with the function's own signature."""

    def __init__(self, run: Callable[..., Reply]) -> None:
        self.run = run
        self.name = run.__name__
        self.description = " ".join((run.__doc__ or "").split())
        self._parameters = list(inspect.signature(run).parameters.values())[1:]
        fields: dict[str, Any] = {
            one.name: (one.annotation, ... if one.default is one.empty else one.default) for one in self._parameters
        }
        self.arguments: type[BaseModel] = create_model(
            self.name.title().replace("_", "") + "Arguments",
            __config__=ConfigDict(extra="forbid", hide_input_in_errors=True, coerce_numbers_to_str=True),
            **fields,
        )

    def schema(self, descriptions: dict[str, str]) -> dict[str, Any]:
        """The arguments as JSON Schema, with other descriptions for some."""
        schema = self.arguments.model_json_schema(schema_generator=_PlainSchema)
        del schema["title"]
        for name in descriptions.keys() & schema["properties"].keys():
            schema["properties"][name]["description"] = descriptions[name]
        return schema

    def __get__(self, tools: _Toolbox, owner: type | None = None) -> Callable[..., Reply]:
        names = [one.name for one in self._parameters]

        def method(*values: Any, **named: Any) -> Reply:
            placed = dict(zip(names, values, strict=False))
            if len(values) > len(names) or placed.keys() & named.keys():
                raise TypeError(f"{self.name}() takes each of these once: {', '.join(names)}")
            return tools.call(self.name, placed | named)

        # Frameworks that make tools of plain functions read these.
        method.__name__, method.__qualname__, method.__doc__ = self.name, self.name, self.description
        method.__signature__ = inspect.Signature(self._parameters)  # type: ignore[attr-defined]
        method.__annotations__ = {one.name: one.annotation for one in self._parameters}
        return method


class _PlainSchema(GenerateJsonSchema):
    """Without titles and nulls: they cost tokens in every prompt, and some models refuse a union."""

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False

    def nullable_schema(self, schema: Any) -> dict[str, Any]:
        return self.generate_inner(schema["schema"])

    def default_schema(self, schema: Any) -> dict[str, Any]:
        return {key: value for key, value in super().default_schema(schema).items() if value is not None}
