"""A document as the objects that are stored for it: one record, and one object for each paragraph."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from retriever.cluster.bulk import Write
from retriever.cluster.stored import digest, key_of, new_version
from retriever.ingest.blocks import Piece
from retriever.ingest.entities import Finder, find_names, keywords, subjects_of
from retriever.ingest.incoming import Incoming
from retriever.ingest.splitter import split
from retriever.intents.periods import named_periods
from retriever.labels import clean_labels, label_fields
from retriever.models.embedder import Embedder
from retriever.text import MAX_FACET_WORDS, grep_form, words_of

# Of the model's input, the share that title and heading may take, and the room for its prefix and special tokens.
_CONTEXT_SHARE = 0.2
_RESERVED_TOKENS = 8


class Draft:
    """A new version of a document, not stored yet."""

    def __init__(self, incoming: Incoming, embedder: Embedder, finder: Finder = find_names) -> None:
        incoming.check_limits()
        self._find_names = finder
        self.incoming, self.embedder = incoming, embedder
        self._count = lru_cache(maxsize=4096)(embedder.runtime.count_tokens)
        self.key = key_of(incoming.id)
        self.version = new_version(self.key)
        content = incoming.content
        self._labels = clean_labels(content.labels)
        self._names = list(dict.fromkeys(filter(None, (content.title, incoming.file_name))))
        # A file that was only touched or copied has the same fingerprint, though its record needs the new stamp.
        self.fingerprint = digest(incoming.source, content, incoming.size, incoming.tail, incoming.file_hash)

    def anew(self, embedder: Embedder) -> "Draft":
        """The same document under another version, for a collection whose model may have changed."""
        return Draft(self.incoming, embedder, self._find_names)

    @property
    def room(self) -> int:
        """The most tokens that a paragraph may have."""
        return int(self.embedder.runtime.max_tokens * (1 - _CONTEXT_SHARE)) - _RESERVED_TOKENS

    @cached_property
    def pieces(self) -> list[Piece]:
        return split(self.incoming.content.blocks, self._count, self.room)

    @cached_property
    def passages(self) -> list[tuple[str, str]]:
        """For each paragraph, the text that the model reads, after the key that its vector is found again by."""
        texts = (self._short_context(piece) + piece.text for piece in self.pieces)
        return [(digest(text), text) for text in texts]

    def _context(self, piece: Piece) -> list[str]:
        above = (heading for heading in piece.headings if not (piece.level and heading in piece.text))
        return list(dict.fromkeys((*self._names, *above)))

    def _subjects(self, piece: Piece) -> list[str]:
        """A file's name often says nothing, and then its first line is the title."""
        first_line, more, _ = self.pieces[0].text.partition("\n")
        opening = [first_line] if more and not first_line.rstrip().endswith(",") else []  # not "Dear Ann,"
        return subjects_of([*self._names[:1], *opening, *piece.headings[-1:]])

    def _short_context(self, piece: Piece) -> str:
        """The title and the nearest headings, as far as they leave the paragraph whole."""
        room = int(self.embedder.runtime.max_tokens * _CONTEXT_SHARE)
        parts = [part.replace("_", " ")[: room * 8] for part in self._context(piece)]
        while len(parts) > 2 and self._count(". ".join(parts)) > room:
            del parts[-2]
        context = ". ".join(parts)
        while self._count(context) > room:
            context = context[: int(len(context) * 0.85)]
        return f"{context}\n" if context else ""

    @cached_property
    def shared_fields(self) -> dict[str, Any]:
        """What filters test of a document. Every one of its objects carries a copy."""
        incoming, content = self.incoming, self.incoming.content
        periods = named_periods([*self._names, *(value for values in self._labels.values() for value in values)])
        return {
            "key": self.key,
            "version": self.version,
            "document_id": incoming.id,
            "source": incoming.source,
            "title": content.title or incoming.file_name,
            "created_at": content.created_at,
            "modified_at": content.modified_at or incoming.file_date,
            "periods": [{"gte": f"{start}T00:00:00Z", "lt": f"{end}T00:00:00Z"} for start, end in periods],
            "size": incoming.size,
            **label_fields(self._labels),
        }

    def record(self) -> dict[str, Any]:
        incoming, content, shared = self.incoming, self.incoming.content, self.shared_fields
        record = {
            **{name: shared[name] for name in ("title", "source", "created_at", "modified_at", "size", "version")},
            "id": incoming.id,
            "labels": list(self._labels.items()),  # as pairs: OpenSearch reads dots in a key as a path
            "author": content.author,
            "pages": content.pages,
            "paragraph_count": len(self.pieces),
            "figure_pages": content.figure_pages,
            "problems": content.problems,
            "origin": self.origin,
            "file_name": incoming.file_name,
            "file_hash": incoming.file_hash,
            "tail": incoming.tail,
            "fingerprint": self.fingerprint,
            "original_kept": incoming.original is not None,
        }
        return self.around(record)

    def around(self, record: dict[str, Any]) -> dict[str, Any]:
        """The object that holds `record`, which may be of an earlier version with the same content."""
        shared = {**self.shared_fields, "version": record["version"]}
        values = [words_of(value) for values in self._labels.values() for value in values]
        facets = sorted({" ".join(words) for words in values if 0 < len(words) <= MAX_FACET_WORDS})
        return {**shared, "kind": "document", "name": self._names, "facets": facets, "record": record}

    @property
    def origin(self) -> dict[str, Any] | None:
        return asdict(self.incoming.origin) if self.incoming.origin else None

    def objects(self, vectors: Mapping[str, np.ndarray]) -> Iterator[Write]:
        end = 0
        repeats: Counter[str] = Counter()
        for offset, (piece, (vector_key, _)) in enumerate(zip(self.pieces, self.passages, strict=True)):
            start = end + len(piece.gap)
            end = start + len(piece.text)
            # From the text alone, so that it outlives edits elsewhere and never opens other text.
            chunk_id = digest(self.key, piece.text, repeats[piece.text])
            repeats[piece.text] += 1
            body = self._paragraph(piece, offset, start, chunk_id) | {
                "vector_key": vector_key,
                "vector": vectors[vector_key],
            }
            yield Write(f"{self.version}.{offset}", self.key, body)
        if self.incoming.original:
            body = {**self.shared_fields, "kind": "original", "original": b64encode(self.incoming.original).decode()}
            yield Write(f"{self.version}.original", self.key, body)

    def _paragraph(self, piece: Piece, offset: int, start: int, chunk_id: str) -> dict[str, Any]:
        tokens = self.embedder.budget_tokens(piece.gap + piece.text, self._count(piece.text))
        indexed = {
            "chunk_id": chunk_id,
            "offset": offset,
            "page": piece.page,
            "last_page": piece.last_page,
            "level": piece.level,
        }
        layout = {
            **indexed,
            "document_id": self.incoming.id,
            "version": self.version,
            "start": start,
            "gap": piece.gap,
            "heading": " > ".join(piece.headings),
            "tokens": tokens,
            "boxes": [[round(number, 4) for number in box] for box in piece.boxes],
        }
        return {
            "layout": layout,
            "text": piece.text,
            **self.shared_fields,
            **indexed,
            "kind": "paragraph",
            "place": f"{self.version} {offset} {tokens}",
            "context": self._context(piece),
            "folded": grep_form(piece.text),
            "entities": keywords(self._find_names(piece.text), self._subjects(piece)),
        }
