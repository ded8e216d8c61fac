"""The process that `isolation.IsolatedReader` starts."""

import ctypes
import os
import pickle
import signal
import sys
import threading
from queue import SimpleQueue
from typing import BinaryIO

import cloudpickle

from retriever.errors import ReadError, RetrieverError
from retriever.ingest import readers

OUT_OF_MEMORY = "Reading it takes too much memory. Split the file, or export it again."
_PR_SET_PDEATHSIG = 1


def serve() -> None:
    """The worker's main loop. The pipes are moved aside first, so that a parser's prints cannot get into them."""
    incoming, outgoing = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    nowhere = os.open(os.devnull, os.O_RDWR)
    os.dup2(nowhere, 0)
    os.dup2(nowhere, 1)
    _die_with_parent()
    requests: SimpleQueue[bytes] = SimpleQueue()
    threading.Thread(target=_listen, args=(incoming, requests), daemon=True).start()
    while True:
        pickle.dump(_answer(requests.get()), outgoing)
        outgoing.flush()


def _die_with_parent() -> None:
    """Unlike `_listen`, this works while native code holds the interpreter's lock."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _listen(incoming: BinaryIO, requests: SimpleQueue[bytes]) -> None:
    """The pipe ends when the parent does, however it does."""
    try:
        while True:
            requests.put(pickle.load(incoming))
    finally:
        os._exit(0)


def _answer(request: bytes) -> bytes:

    try:
        converters, function, args = pickle.loads(request)
        for extension, convert in converters.items():
            readers.register_converter(extension, convert)
        return cloudpickle.dumps((function(*args), None))
    except RetrieverError as error:
        failure = error
    except MemoryError:
        failure = ReadError(OUT_OF_MEMORY)
    except (Exception, SystemExit) as error:
        failure = ReadError(f"The reader failed on it with {type(error).__name__}: {error}")
    return cloudpickle.dumps((None, failure))
