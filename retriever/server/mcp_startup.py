"""Gets the node, the models and perhaps a folder ready, behind the back of the MCP handshake."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress

from retriever.core import Retriever
from retriever.errors import InputError, RetrieverError

# Clients give up on a call after a minute, and tell the model nothing.
PATIENCE_SECONDS = 45

logger = logging.getLogger(__name__)


class Startup:
    """`prepare` may fill the collection, and gives the view of it to serve."""

    def __init__(self, retriever: Retriever, prepare: Callable[[], Retriever] | None = None) -> None:
        self.retriever, self._prepare = retriever, prepare
        self._failure: str | None = None
        self._done = threading.Event()

    def begin(self) -> None:
        threading.Thread(target=self._run, name="startup", daemon=True).start()

    @property
    def finished(self) -> bool:
        return self._done.is_set()

    def wait(self) -> None:
        if not self._done.wait(PATIENCE_SECONDS):
            work = "indexing its folder" if self._prepare else "starting"
            raise InputError(f"The server is still {work}. Repeat this call in a minute.")
        if self._failure:
            raise InputError(f"The folder could not be indexed. {self._failure} Ask the user to restart the server.")

    def _run(self) -> None:
        try:
            self._index_folder()
            with suppress(RetrieverError):  # the first call will meet the same error, and report it
                self.retriever.search("Is the server ready?", top_k=1, rerank="off", images=False)
        finally:
            self._done.set()

    def _index_folder(self) -> None:
        try:
            self.retriever = self._prepare() if self._prepare else self.retriever
        except Exception as error:
            logger.error("The folder could not be indexed: %s", error)
            self._failure = str(error)
