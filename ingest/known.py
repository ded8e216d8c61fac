"""What the collection holds of a source, by the file or record that it came from."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from retriever.ingest.sources import Given, Source


@dataclass(slots=True)
class KnownFile:
    stamp: str | None  # None if its documents are of different runs, or from where the source was before
    expected: int
    given: Given
    mount: str
    abilities: tuple[str, ...]
    problems: tuple[str, ...]
    original_kept: bool
    ids: list[str] = field(default_factory=list)

    def is_whole_at(self, stamp: str) -> bool:
        return self.stamp == stamp and len(self.ids) == self.expected


@dataclass
class Known:
    files: dict[str, KnownFile] = field(default_factory=dict)
    of_other_roots: set[str] = field(default_factory=set)  # ids


def known_of(source: Source, records: Iterable[dict[str, Any]]) -> Known:
    known = Known()
    for record in records:
        if not (origin := record.get("origin")):
            continue  # added or uploaded: no sync prunes it
        if not source.wrote(origin["root"]):
            known.of_other_roots.add(record["id"])
            continue
        stamp = origin["stamp"] if origin["root"] == source.root else None
        if not (file := known.files.get(origin["path"])):
            file = known.files[origin["path"]] = KnownFile(
                stamp,
                origin["documents"],
                Given.loaded(origin.get("given")),
                origin.get("mount", ""),
                tuple(origin.get("abilities", ())),
                tuple(record.get("problems", ())),
                record.get("original_kept", False),
            )
        file.ids.append(record["id"])
        if file.stamp != stamp:
            file.stamp = None
    return known
