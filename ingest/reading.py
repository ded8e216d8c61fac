"""Reads files ahead of the embedding, on several cores and in bounded memory."""

from collections import deque
from collections.abc import Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

from retriever.documents import Failure
from retriever.errors import RetrieverError
from retriever.ingest.files import MEGABYTE, FileTask
from retriever.ingest.incoming import Incoming
from retriever.ingest.isolation import IsolatedReader
from retriever.models.runtimes import cores

Outcome = list[Incoming | Failure]

_MOST_WORKERS = 8  # they read faster than any model embeds
_AHEAD_FILES = 16
_AHEAD_BYTES = 64 * MEGABYTE


def read_files(
    files: Iterable[tuple[FileTask, Path | bytes]], timeout: float
) -> Generator[tuple[FileTask, Outcome], None, None]:
    """In the order given. Close the iterator to stop the workers."""
    reader = IsolatedReader(timeout)
    pool = ThreadPoolExecutor(min(cores(), _MOST_WORKERS), "read")
    ahead: deque[tuple[FileTask, Future[Outcome]]] = deque()
    try:
        for task, file in files:
            while ahead and (len(ahead) >= _AHEAD_FILES or sum(one.size for one, _ in ahead) > _AHEAD_BYTES):
                first, outcome = ahead.popleft()
                yield first, outcome.result()
            ahead.append((task, pool.submit(_read, reader, task, file)))
        while ahead:
            first, outcome = ahead.popleft()
            yield first, outcome.result()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
        reader.close()


def _read(reader: IsolatedReader, task: FileTask, file: Path | bytes) -> Outcome:
    try:
        task.check_size()
        return task.read(file) if task.is_harmless else reader.call(task.read, file)
    except RetrieverError as error:
        return [Failure(task.name, str(error))]
