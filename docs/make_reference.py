"""Writes options.md from the declarations in the code."""

from pathlib import Path
from typing import Any, Literal, get_args, get_origin

from pydantic.fields import FieldInfo
from typer.main import get_command

from retriever.cli import app
from retriever.options import SearchOptions
from retriever.settings import Settings

PAGE = Path(__file__).with_name("options.md")
OPENING = """# Options, settings and commands

<!-- Written by make_reference.py. Change the descriptions in the code. -->

A search option is a keyword of `search` and a flag of `retriever search`. Every option is also a setting, which gives
its default. A setting is read from a keyword of `Retriever`, else from a variable such as `RETRIEVER_TOP_K`, else
from `retriever.toml` in the working folder, or the file that `RETRIEVER_CONFIG` names. An unknown option or setting
is an error, and so is a `RETRIEVER_*` variable that nearly spells one.
"""


def choices(annotation: Any) -> list[str]:
    if get_origin(annotation) is Literal:
        return [f"`{value}`" for value in get_args(annotation)]
    return [choice for part in get_args(annotation) for choice in choices(part)]


def row(name: str, field: FieldInfo) -> str:
    default = ", ".join(field.default) if isinstance(field.default, list) else field.default
    shown = "" if default in (None, "", {}) else f"`{str(default).lower() if isinstance(default, bool) else default}`"
    least, most = (
        next((getattr(rule, end) for rule in field.metadata if hasattr(rule, end)), None) for end in ("ge", "le")
    )
    values = f"{least:,} to {most:,}" if None not in (least, most) else ", ".join(choices(field.annotation))
    return f"| `{name}` | {shown} | {values} | {(field.description or '').replace('|', '/')} |"


def table(title: str, fields: dict[str, FieldInfo]) -> str:
    rows = "\n".join(row(name, field) for name, field in fields.items())
    return f"\n## {title}\n\n| Name | Default | Values | Meaning |\n|---|---|---|---|\n{rows}\n"


def commands() -> str:
    listed = get_command(app).commands.items()
    rows = "\n".join(f"| `retriever {name}` | {command.help.splitlines()[0]} |" for name, command in listed)
    return f"\n## Commands\n\n`--help` lists each one's flags.\n\n| Command | Job |\n|---|---|\n{rows}\n"


def reference() -> str:
    options = SearchOptions.model_fields
    others = {name: field for name, field in Settings.model_fields.items() if name not in options}
    return OPENING + table("Search options", options) + table("Other settings", others) + commands()


if __name__ == "__main__":
    PAGE.write_text(reference(), encoding="utf-8")
