"""The objects in an index: their ids, and the way back from them to plain data.

A `document` record says which version of a document is current. Its `paragraph` objects, and its `original` file if
that is kept, carry the version. All are routed by the document's key, so that one request sees them at one moment.
"""

import hashlib
import secrets
from base64 import b64decode, b64encode
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any

import orjson

from retriever.documents import DocumentInfo, Origin, Paragraph

KEY_LENGTH = 20
_MAX_TERMS = 65_536
Query = dict[str, Any]
RECORDS: Query = {"term": {"kind": "document"}}
PARAGRAPHS: Query = {"term": {"kind": "paragraph"}}
PARAGRAPH_FIELDS = ["text", "layout"]


def digest(*parts: Any) -> str:
    return hashlib.blake2b(orjson.dumps(parts, default=tuple), digest_size=KEY_LENGTH // 2).hexdigest()


def key_of(document_id: str) -> str:
    return digest(document_id.encode(errors="surrogatepass").hex())


def new_version(key: str) -> str:
    return key + secrets.token_hex(5)


def key_in(version: str) -> str:
    return version[:KEY_LENGTH]


def paragraph_id(version: str, offset: int) -> str:
    return f"{version}.{offset}"


def object_ids(version: str, paragraphs: int) -> list[str]:
    """All that a version may have besides its record."""
    return [*(paragraph_id(version, offset) for offset in range(paragraphs)), f"{version}.original"]


def all_of(*clauses: Query | None) -> Query | None:
    given = [clause for clause in clauses if clause]
    return {"bool": {"filter": given}} if len(given) > 1 else next(iter(given), None)


def within(query: Query, *clauses: Query | None) -> Query:
    """Unlike `all_of`, it keeps the scores of `query`."""
    return {"bool": {"must": query, "filter": [clause for clause in clauses if clause]}}


def any_of(clauses: Iterable[Query]) -> Query:
    return {"bool": {"should": list(clauses) or [{"match_none": {}}], "minimum_should_match": 1}}


def one_of(field: str, values: list[str]) -> Query:
    """For any number of values, though one `terms` query takes only so many."""
    return any_of({"terms": {field: values[at : at + _MAX_TERMS]}} for at in range(0, len(values), _MAX_TERMS))


def pinned(versions: Mapping[str, str | None]) -> Query | None:
    """Of each of these documents, by key, only that version passes. Every other document does."""
    if not versions:
        return None
    others = {"bool": {"must_not": {"terms": {"key": list(versions)}}}}
    return any_of([others, {"terms": {"version": [version for version in versions.values() if version]}}])


def with_packed_copy(body: dict[str, Any]) -> dict[str, Any]:
    """What a search reads of an object, once more as a doc value. `_source` has to be decompressed and parsed whole."""
    if body["kind"] not in ("document", "paragraph"):
        return body
    read = {name: body[name] for name in ("record", *PARAGRAPH_FIELDS) if name in body}
    return {**body, "packed": b64encode(orjson.dumps(read)).decode()}


def unpacked(hit: dict[str, Any]) -> dict[str, Any]:
    return orjson.loads(b64decode(hit["fields"]["packed"][0] + "=="))  # OpenSearch leaves the padding out


def _moment(text: str | None) -> datetime | None:
    return datetime.fromisoformat(text) if text else None


def to_info(record: dict[str, Any]) -> DocumentInfo:
    return DocumentInfo(
        id=record["id"],
        title=record["title"],
        source=record["source"],
        created_at=_moment(record["created_at"]),
        modified_at=_moment(record["modified_at"]),
        labels=dict(record["labels"]),
        author=record["author"],
        size=record["size"],
        pages=record["pages"],
        paragraph_count=record["paragraph_count"],
        version=record["version"],
        figure_pages=record["figure_pages"],
        origin=Origin(**record["origin"]) if record["origin"] else None,
        file_hash=record["file_hash"],
        tail=record["tail"],
    )


def to_paragraph(source: dict[str, Any]) -> Paragraph:
    layout, text = source["layout"], source["text"]
    return Paragraph(text=text, end=layout["start"] + len(text), **layout)
