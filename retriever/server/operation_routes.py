"""Health, readiness and metrics."""

import asyncio
import logging
import threading
from concurrent.futures import Future
from contextlib import suppress

from fastapi import APIRouter, Request, Response
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from retriever.core import Retriever
from retriever.errors import NotFoundError
from retriever.server.exchange import json_reply

_PATIENCE_SECONDS = 2

logger = logging.getLogger(__name__)
router = APIRouter(tags=["Operation"])


class Readiness:
    """One probe at a time, so that callers without a key cannot pile up threads on a cluster that hangs."""

    def __init__(self, retriever: Retriever) -> None:
        self._retriever = retriever
        self._probe: Future[bool] | None = None
        self._warm = False

    def probe(self) -> Future[bool]:
        if self._probe is None or self._probe.done():
            self._probe = Future()
            threading.Thread(target=self._run, args=[self._probe], daemon=True).start()
        return self._probe

    def _run(self, outcome: Future[bool]) -> None:
        try:
            with suppress(NotFoundError):  # with no collection yet, it is ready for the first upload
                self._retriever.read(lambda index: index.search({"match_none": {}}, size=0))
                if not self._warm:
                    self._retriever.search("Load the models", strategy="fast", rerank="off", images=False)
                    self._warm = True
        except Exception as error:
            logger.warning("Not ready: %s", error)
            outcome.set_result(False)
        else:
            outcome.set_result(True)


@router.get("/health", openapi_extra={"security": []})
async def health() -> dict[str, str]:
    """The process answers. Needs no key."""
    return {"status": "ok"}


@router.get("/ready", openapi_extra={"security": []}, responses={503: {"description": "Not ready"}})
async def ready(request: Request) -> Response:
    """OpenSearch answers and the models are loaded. Needs no key."""
    probe = asyncio.wrap_future(request.app.state.readiness.probe())
    await asyncio.wait([probe], timeout=_PATIENCE_SECONDS)
    if probe.done() and probe.result():
        return json_reply({"status": "ready"})
    return json_reply({"status": "unavailable" if probe.done() else "waiting"}, 503)


@router.get("/metrics", response_class=Response, responses={200: {"content": {"text/plain": {}}}})
def metrics(request: Request) -> Response:
    """Requests by route and status, their time, and the process's use of memory and CPU, for Prometheus."""
    return Response(generate_latest(request.app.state.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
