"""A tree becomes an OpenSearch filter. Users' text only ever lands in a JSON string, never in `query_string`."""

from datetime import UTC, datetime, tzinfo
from decimal import Decimal
from typing import Any

from retriever.labels import Scale, fold, label_term, order_bounds, order_term
from retriever.syntax.moments import in_zone, resolve
from retriever.syntax.text_queries import TEXT_FIELDS, Query, either, text_query
from retriever.syntax.tree import And, Builtin, Comparison, Entity, Exists, Field, Node, Not, OneOf, Or, Prefix, Text

_FIELDS = TEXT_FIELDS | {
    Builtin.SOURCE: "source.folded",
    Builtin.ID: "document_id",
    Builtin.CREATED: "created_at",
    Builtin.MODIFIED: "modified_at",
    Builtin.OFFSET: "offset",
    Builtin.PAGE: "page",
    Builtin.SIZE: "size",
}


def translate(node: Node | None, now: datetime, timezone: tzinfo) -> Query:
    """`timezone` is that of the dates written without an offset."""
    match node:
        case None:
            return {"match_all": {}}
        case And(parts):
            return {"bool": {"filter": [translate(part, now, timezone) for part in parts]}}
        case Or(parts):
            return either([translate(part, now, timezone) for part in parts])
        case Not(part):
            return {"bool": {"must_not": [translate(part, now, timezone)]}}
        case Text():
            return text_query(node)
        case Comparison():
            return _comparison(node, now, timezone)
        case Entity():
            return _entity(node)
        case _:
            return _keyword(node)


def _keyword(node: OneOf | Prefix | Exists) -> Query:
    if isinstance(node, Exists):
        return _exists(node.field)
    values = list(node.values) if isinstance(node, OneOf) else [node.text]
    if isinstance(node.field, str):
        field, values = "labels", [label_term(node.field, value) for value in values]
    else:
        field = _FIELDS[node.field]
    if isinstance(node, OneOf):
        return {"terms": {field: values}}
    # Folding trims, but "Legal "* must not match Legalese.
    return {"prefix": {field: values[0] + " " * (field == "labels" and node.text[-1].isspace())}}


def _exists(field: Field) -> Query:
    if isinstance(field, str):
        return {"term": {"label_names": field}}
    if field in TEXT_FIELDS and field is not Builtin.TITLE or field is Builtin.SOURCE:
        return {"match_all": {}}
    # An empty title exists too, but has no word.
    return {"regexp": {"title": ".+"}} if field is Builtin.TITLE else {"exists": {"field": _FIELDS[field]}}


def _entity(node: Entity) -> Query:
    types = [f"type={fold(name)}" for name in node.types]
    if node.name is None:
        return {"terms": {"entities": types}}
    terms = [f"{fold(kind)}={fold(node.name)}" for kind in node.types] or [fold(node.name)]
    if node.prefix and not node.types:
        # The keywords for types and subjects hold "=", and are no names. No name is as long as the cut.
        start = "".join(letter if letter.isalnum() else f"\\{letter}" for letter in terms[0][:200])
        return {"regexp": {"entities": f"{start}[^=]*"}}
    if node.prefix:
        return either([{"prefix": {"entities": term}} for term in terms])
    return {"terms": {"entities": terms}}


def _comparison(node: Comparison, now: datetime, timezone: tzinfo) -> Query:
    field, operator, value = node.field, node.operator, node.value
    if isinstance(value, Decimal):
        if isinstance(field, str):
            return _label_range(field, "number", _limits(operator, value, value))
        limits = _limits(operator, int(value), int(value))
        return _page_range(limits) if field is Builtin.PAGE else {"range": {_FIELDS[field]: limits}}
    local = _limits(operator, *resolve(value, node.column, now, timezone))
    utc = {side: in_zone(moment, UTC) for side, moment in local.items()}
    if isinstance(field, str):
        # A label that names only a day is that day in every zone.
        return either([_label_range(field, "day", local), _label_range(field, "time", utc)])
    return {"range": {_FIELDS[field]: {side: at.isoformat(timespec="milliseconds") for side, at in utc.items()}}}


def _limits(operator: str, first: Any, last: Any) -> dict[str, Any]:
    return {
        ">": {"gt": last},
        ">=": {"gte": first},
        "<": {"lt": first},
        "<=": {"lte": last},
        ":": {"gte": first, "lte": last},
    }[operator]


def _label_range(name: str, scale: Scale, limits: dict[str, Any]) -> Query:
    [(side, value)] = limits.items()
    lowest, highest = order_bounds(name, scale)
    open_end = {"lt": highest} if side.startswith("gt") else {"gt": lowest}
    return {"range": {"label_order": {side: order_term(name, scale, value), **open_end}}}


def _page_range(limits: dict[str, int]) -> Query:
    """A paragraph passes if any of the pages that it spans does."""
    ranges = [{"range": {"last_page" if side.startswith("gt") else "page": {side: at}}} for side, at in limits.items()]
    return {"bool": {"filter": ranges}}
