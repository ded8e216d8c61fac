"""Fetches paragraphs by their places, in one request, together with the records that say they are current."""

from collections.abc import Iterable
from dataclasses import dataclass

from retriever.cluster.stored import key_in, paragraph_id, to_info, to_paragraph, unpacked
from retriever.documents import DocumentInfo, Paragraph
from retriever.profiles import filter_params
from retriever.search.candidates import Place
from retriever.search.request import Request

# OpenSearch returns 10,000 hits at most, and takes 1,024 clauses, of which a window is two.
_MOST_PARAGRAPHS, _MOST_WINDOWS = 9000, 200
_SHORT_WINDOW = 6


class StaleVersionError(Exception):
    """A document was replaced or deleted during the search. The request's pins now say which version to look for."""


@dataclass(slots=True)
class Fetched:
    documents: dict[str, DocumentInfo]  # by version
    paragraphs: dict[Place, Paragraph]  # without those that fail the filter or lie past their document's end


def fetch(request: Request, places: Iterable[Place]) -> Fetched:
    fetched = Fetched({}, {})
    for windows in _requests(_windows(places)):
        _fetch_into(fetched, request, windows)
    return fetched


def _windows(places: Iterable[Place]) -> list[dict]:
    windows: list[dict] = []
    for version, offset in sorted(set(places)):
        last = windows[-1] if windows else None
        if (
            last
            and (last["version"], last["last"]) == (version, offset - 1)
            and offset - last["first"] < _MOST_PARAGRAPHS // 2
        ):
            last["last"] = offset
        else:
            windows.append({"version": version, "first": offset, "last": offset})
    for window in windows:
        if len(offsets := range(window["first"], window["last"] + 1)) <= _SHORT_WINDOW:
            window["ids"] = [paragraph_id(window["version"], offset) for offset in offsets]
    return windows


def _size(windows: list[dict]) -> int:
    return sum(window["last"] - window["first"] + 1 for window in windows)


def _requests(windows: list[dict]) -> list[list[dict]]:
    if len(windows) <= _MOST_WINDOWS and _size(windows) <= _MOST_PARAGRAPHS:
        return [windows]
    return _requests(windows[: len(windows) // 2]) + _requests(windows[len(windows) // 2 :])


def _fetch_into(fetched: Fetched, request: Request, windows: list[dict]) -> None:
    expected = [*request.pins.items(), *((key_in(window["version"]), window["version"]) for window in windows)]
    if not expected:
        return
    keys = sorted({key for key, _ in expected})
    params = {"keys": keys, "windows": windows, "size": len(keys) + _size(windows), "scope": request.index.scoped()}
    for hit in request.index.run_template("expansion", {**params, "packed": True, **filter_params(request.filter)}):
        stored = unpacked(hit)
        if record := stored.get("record"):
            fetched.documents[record["version"]] = to_info(record)
        else:
            paragraph = to_paragraph(stored)
            fetched.paragraphs[paragraph.version, paragraph.offset] = paragraph
    current = {key_in(version): version for version in fetched.documents}
    if stale := {key: current.get(key) for key, version in expected if current.get(key) != version}:
        request.pins |= stale
        raise StaleVersionError
