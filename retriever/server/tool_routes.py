"""The agent tools, one route each."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from retriever.core import Retriever
from retriever.results import PageImage
from retriever.server.exchange import json_body, json_reply, takes, view_of
from retriever.tools.toolbox import DocumentTools


@dataclass
class ToolReply:
    text: str  # for a model
    data: dict[str, Any]
    images: list[PageImage]


def router_for(retriever: Retriever) -> APIRouter:
    """Every tool can be called. Only the `tool_set` is described, so that an agent meets no near-twins."""
    router, tools = APIRouter(tags=["Tools"]), DocumentTools(retriever)

    @router.get("/tools")
    async def list_tools() -> dict[str, list[dict[str, Any]]]:
        """Each tool's name, description and `input_schema`."""
        return {"tools": tools.anthropic_schemas()}

    for name, tool in tools.every.items():
        router.add_api_route(
            f"/tools/{name}",
            _calling(name),
            methods=["POST"],
            name=f"tool_{name}",
            description=tool.description,
            response_model=ToolReply,
            openapi_extra=takes(tools.schema(name)),
            include_in_schema=name in tools.served,
        )
    return router


def _calling(name: str) -> Callable[[Request], Awaitable[Response]]:
    async def call(request: Request) -> Response:
        tools = DocumentTools(await view_of(request))
        reply = await run_in_threadpool(tools.call, name, await json_body(request))
        return json_reply(ToolReply(reply.text, reply.data, reply.images))

    return call
