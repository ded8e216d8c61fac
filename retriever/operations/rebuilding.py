"""A stored document as another model needs it, made from its stored text alone."""

from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import Any

from retriever.ingest.blocks import Block, Box, Content, Piece
from retriever.ingest.incoming import Incoming
from retriever.ingest.objects import Draft
from retriever.ingest.splitter import split
from retriever.models.embedder import Embedder


class Rebuilt(Draft):
    """Keeps every paragraph, and so its chunk id, unless it is too long for the model."""

    def __init__(self, stored: dict[str, Any], paragraphs: list[dict[str, Any]], embedder: Embedder) -> None:
        record = stored["record"]
        dates: dict[str, Any] = {
            name: record[name] and datetime.fromisoformat(record[name]) for name in ("created_at", "modified_at")
        }
        content = Content([], record["title"], labels=dict(record["labels"]), **dates)
        incoming = Incoming(record["id"], record["source"], content, record["size"], file_name=record["file_name"])
        super().__init__(incoming, embedder)
        self.version = record["version"]
        self._stored, self._paragraphs = stored, paragraphs
        self._entities = {(one["text"], one["layout"]["start"]): one.get("entities", []) for one in paragraphs}

    @cached_property
    def pieces(self) -> list[Piece]:
        return [part for paragraph in self._paragraphs for part in self._fitted(_piece(paragraph))]

    def _fitted(self, piece: Piece) -> list[Piece]:
        if self._count(piece.text) <= self.room:
            return [piece]
        parts = split([Block(piece.text, gap=piece.gap)], self._count, self.room)
        return [
            replace(piece, text=part.text, gap=part.gap, level=0 if place else piece.level)
            for place, part in enumerate(parts)
        ]

    def _paragraph(self, piece: Piece, offset: int, start: int, chunk_id: str) -> dict[str, Any]:
        """The names stay as they were found, by whichever finder the writer had."""
        body = super()._paragraph(piece, offset, start, chunk_id)
        return body | {"entities": self._entities.get((piece.text, start), body["entities"])}

    def record(self) -> dict[str, Any]:
        return self._stored | {"record": self._stored["record"] | {"paragraph_count": len(self.pieces)}}


def _piece(paragraph: dict[str, Any]) -> Piece:
    layout = paragraph["layout"]
    headings = tuple(filter(None, layout["heading"].split(" > ")))
    boxes = [Box(*box) for box in layout["boxes"]]
    return Piece(
        paragraph["text"], layout["gap"], headings, layout["level"], layout["page"], layout["last_page"], boxes
    )
