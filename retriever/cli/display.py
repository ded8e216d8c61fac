"""A search result in the terminal."""

import re

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from retriever.highlight import matches
from retriever.results import Intents, Result, Section, to_json

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    """A document must not be able to send the terminal commands."""
    return _CONTROL.sub(" ", text)


def print_result(result: Result) -> None:
    console = Console(markup=False, emoji=False, highlight=False)
    if understood := _understood(result.intents):
        console.print(printable(f"Understood: {understood}\n"), style="dim")
    for section in result.sections:
        content = Text(printable(section.content))
        for start, end in matches(result.question, section.content):
            content.stylize("bold yellow", start, end)
        console.print(_caption(section), soft_wrap=True)
        console.print(
            Padding(content, (0, 0, 1, 3), expand=False) if console.is_terminal else content + "\n",
            soft_wrap=not console.is_terminal,
        )
    for event in result.events:
        console.print(printable(f"Hop {event.hop}, {event.document_id}: {event.summary}"), style="dim")
    for image in result.images:
        reading = (
            f", as {image.model} reads it: {image.model_reading}"
            if image.model_reading
            else " is in --json as an image."
        )
        console.print(printable(f"{image.document_id}, page {image.page}{reading}"), style="dim")
    if not result.sections:
        console.print("Nothing was found.")
    if result.explanation:
        console.print_json(to_json({**result.explanation, "stats": result.stats}).decode(), indent=1)
    for warning in result.warnings:
        Console(stderr=True, markup=False, emoji=False, highlight=False).print(
            printable(f"Warning: {warning}"), style="yellow", soft_wrap=True
        )


def _caption(section: Section) -> Text:
    caption = Text(printable(f"{section.rank}. {section.document_id}"), style="bold cyan")
    if pages := section.pages:
        caption.append(f"  page {pages[0]}" if len(pages) == 1 else f"  pages {pages[0]}-{pages[-1]}", style="green")
    if heading := section.heading or section.title:
        caption.append(printable(f"  {heading}"), style="not bold italic default")
    return caption


def _understood(intents: Intents) -> str:
    period = intents.date_range
    ends = zip(("from", "before"), (period.start, period.end), strict=True) if period else ()
    parts = {
        "main_entity_phrase": f"about {intents.main_entity}",
        "key_term_phrases": f"mentioning {', '.join(intents.key_terms)}",
        "date_range": " ".join(f"{side} {moment:%Y-%m-%d}" for side, moment in ends if moment),
        "facet_filter": "; ".join(f"{name}: {', '.join(values)}" for name, values in intents.facets.items()),
    }
    return "; ".join(parts[name] for name in intents.applied if parts[name])
