"""The REST API and the web page, as one ASGI app."""

import mimetypes
from collections.abc import AsyncIterator, Iterable
from contextlib import asynccontextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

from anyio import CapacityLimiter
from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CollectorRegistry
from starlette.types import Scope

from retriever.core import Retriever
from retriever.errors import QuerySyntaxError, RetrieverError, without_places
from retriever.server import dify_routes, document_routes, operation_routes, search_routes, tool_routes, write_routes
from retriever.server.exchange import API, Problem, json_reply
from retriever.server.failures import public_message, status_of
from retriever.server.guard import LOOPBACK, MAX_BODY_BYTES, Guard, Refusal, key_of_request, require_writer
from retriever.server.keys import Keys
from retriever.server.middleware import Metrics, ProtectiveHeaders
from retriever.server.views import Views

MAX_UPLOAD_MB = 100

_STATIC = Path(__file__).with_name("static")
_PUBLIC_PATHS = {"/", "/docs", "/openapi.json", "/health", "/ready"}
_FORM_BYTES = 100_000  # room for the fields and boundaries around an uploaded file
_PROBLEMS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Problem, "description": "The request cannot be served. `detail` names the cause and the way out."},
    "503": {"model": Problem, "description": "OpenSearch or a model failed."},
}

router = APIRouter()


@dataclass
class Caller:
    name: str
    write: bool
    restricted: bool
    collection: str
    max_upload_bytes: int


def create_app(
    retriever: Retriever,
    keys: Keys | None = None,
    host: str = LOOPBACK,
    allowed_hosts: Iterable[str] = (),
    max_upload_mb: float = MAX_UPLOAD_MB,
) -> FastAPI:
    """`host` is the address that it will listen on. `allowed_hosts` are other names that it goes by."""
    app = _App(
        title="Paragraph retriever",
        version=version("paragraph-retriever"),
        docs_url=None,  # FastAPI's own pages load their scripts from elsewhere
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        lifespan=_warming_up,
    )
    app.state.views = views = Views(retriever)
    app.state.readiness = operation_routes.Readiness(views.widest)
    app.state.registry = CollectorRegistry()
    app.state.one_upload = CapacityLimiter(1)
    app.state.max_upload_bytes = max_upload_bytes = int(max_upload_mb * 1e6)

    routers = [module.router for module in (search_routes, document_routes, write_routes, dify_routes)]
    for included in (*routers, tool_routes.router_for(retriever)):
        app.include_router(included, prefix=API, responses=_PROBLEMS)
    app.include_router(router)
    app.include_router(operation_routes.router)
    mimetypes.add_type("text/javascript", ".js")  # some systems say text/plain, and then no module loads
    app.mount("/static", StaticFiles(directory=_STATIC), name="static")
    for kind in (RetrieverError, Refusal, RequestValidationError, Exception):
        app.add_exception_handler(kind, _problem)

    def body_limit(scope: Scope) -> int:
        if (scope["method"], scope["path"]) != ("POST", f"{API}/documents"):
            return MAX_BODY_BYTES
        require_writer(scope)  # before a byte of the file is taken
        return max_upload_bytes + _FORM_BYTES

    app.add_middleware(Guard, keys or Keys.of(retriever.settings), host, allowed_hosts, _is_public, body_limit)
    app.add_middleware(Metrics, app.state.registry)
    app.add_middleware(ProtectiveHeaders)
    return app


class _App(FastAPI):
    def openapi(self) -> dict[str, Any]:
        """FastAPI does not see the guard, which asks for the key."""
        schema = super().openapi()
        schema["components"]["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
        return schema | {"security": [{"key": []}]}


@asynccontextmanager
async def _warming_up(app: FastAPI) -> AsyncIterator[None]:
    app.state.readiness.probe()
    yield


def _is_public(scope: Scope) -> bool:
    """What is the same for every collection."""
    return scope["path"] in _PUBLIC_PATHS or scope["path"].startswith("/static/")


async def _problem(request: Request, error: Exception) -> Response:
    if isinstance(error, Refusal):
        return error.reply()
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        field = ".".join(map(str, first["loc"][1:])) or "body"
        return json_reply(Problem(without_places(f"Bad {field}: {first['msg']}.")), 422)
    column = error.column if isinstance(error, QuerySyntaxError) else None
    return json_reply(Problem(public_message(error), column), status_of(error))


@router.get(f"{API}/key", tags=["Operation"])
async def describe_key(request: Request) -> Caller:
    """What the caller's key may do. Its scope is not told, since it may name what it hides."""
    key, state = key_of_request(request.scope), request.app.state
    return Caller(key.name, key.write, key.scope is not None, state.views.widest.collection, state.max_upload_bytes)


@router.get("/", include_in_schema=False)
async def web_page() -> Response:
    return FileResponse(_STATIC / "index.html")


@router.get("/docs", include_in_schema=False)
async def reference_page() -> Response:
    return FileResponse(_STATIC / "reference.html")
