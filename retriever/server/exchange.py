"""What the routes share: the caller's view, JSON in and out, and their description for OpenAPI."""

from dataclasses import dataclass
from typing import Annotated, Any

import orjson
from fastapi import Depends, Request, Response
from starlette.convertors import PathConvertor, register_url_convertor

from retriever.core import Retriever
from retriever.errors import InputError
from retriever.results import to_json
from retriever.server.guard import key_of_request, require_writer
from retriever.server.views import Views

API = "/api/v1"


class _AnyName(PathConvertor):
    regex = r"[\s\S]+"  # a document's or a source's name may hold slashes, and even line breaks


register_url_convertor("name", _AnyName())


@dataclass
class Problem:
    detail: str
    column: int | None = None  # of a syntax error, from 1


def views_of(request: Request) -> Views:
    return request.app.state.views


async def view_of(request: Request) -> Retriever:
    return views_of(request).of(key_of_request(request.scope).scope)


async def writable_view_of(request: Request) -> Retriever:
    require_writer(request.scope)
    return await view_of(request)


View = Annotated[Retriever, Depends(view_of)]
WritableView = Annotated[Retriever, Depends(writable_view_of)]


async def json_body(request: Request) -> dict[str, Any]:
    return json_object(await request.body() or b"{}", "The body")


def json_object(text: bytes | str, subject: str) -> dict[str, Any]:
    try:
        value = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        raise InputError(f"{subject} is not valid JSON: {error}.") from None
    if not isinstance(value, dict):
        raise InputError(f"{subject} must be a JSON object.")
    return value


def json_reply(value: Any, status: int = 200) -> Response:
    """Skips FastAPI's own encoding, which would check and copy the whole reply once more."""
    return Response(to_json(value), status, media_type="application/json")


def takes(schema: dict[str, Any]) -> dict[str, Any]:
    """Describes a body that the route reads itself, since the library validates it anyway."""
    return {"requestBody": {"required": True, "content": {"application/json": {"schema": schema}}}}
