"""What the commands share: their flags, and the way to a Retriever."""

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Annotated, Any, TypeVar, get_args, get_origin

import typer
from pydantic import BaseModel
from pydantic.fields import FieldInfo

if TYPE_CHECKING:
    from retriever import Retriever

Command = TypeVar("Command", bound=Callable[..., None])

CollectionFlag = Annotated[str | None, typer.Option("--collection", "-c", help="The collection.", show_default=False)]
UrlFlag = Annotated[str | None, typer.Option(help="The cluster. Without it, the local node.", show_default=False)]
JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def open_retriever(collection: str | None, url: str | list[str] | None = None, **settings: Any) -> "Retriever":
    from retriever import Retriever

    return Retriever(collection, url, **given(settings))


def given(flags: dict[str, Any]) -> dict[str, Any]:
    """Without the flags that were left out, so that the settings decide those."""
    return {name: value for name, value in flags.items() if value is not None and value != []}


def flags_from(model: type[BaseModel], *names: str, panel: str | None = None) -> Callable[[Command], Command]:
    """Gives a command that takes `**flags` one flag for each named field. The model checks the values later."""

    def decorate(command: Command) -> Command:
        signature = inspect.signature(command)
        own = [parameter for parameter in signature.parameters.values() if parameter.kind != parameter.VAR_KEYWORD]
        added = [_flag(name, model.model_fields[name], panel) for name in names]
        command.__signature__ = signature.replace(parameters=own + added)  # type: ignore[attr-defined]
        command.__annotations__ = {parameter.name: parameter.annotation for parameter in own + added}
        return command

    return decorate


def _flag(name: str, field: FieldInfo, panel: str | None) -> inspect.Parameter:
    kind: Any = (
        bool | None if field.annotation is bool else list[str] | None if _is_list(field.annotation) else str | None
    )
    choices = get_args(field.annotation) if isinstance(field.default, str) else ()
    metavar = "|".join(choices) if choices and all(isinstance(choice, str) for choice in choices) else "VALUE"
    shown = (
        str(field.default) if isinstance(field.default, str | int) and not isinstance(field.default, bool) else False
    )
    option = typer.Option(help=field.description, metavar=metavar, show_default=shown, rich_help_panel=panel)
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option])


def _is_list(annotation: Any) -> bool:
    origin = get_origin(annotation)
    return origin is list or (origin is not dict and any(map(_is_list, get_args(annotation))))
