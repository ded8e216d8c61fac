"""Loads once, and then for each line `request delay` forks a sync that is killed so long after that request began."""

import itertools
import json
import os
import signal
import sys
import threading

from retriever import Retriever
from retriever.cluster.connection import Connection
from retriever.ingest import folder, pipeline  # noqa: F401
from retriever.models.embedder import Embedder


def sync_until_killed(retriever, path, last_request, delay):
    os.setsid()  # so that its file readers die with it
    kill = threading.Timer(delay, os.killpg, (os.getpid(), signal.SIGKILL))
    request, numbers = Connection.request, itertools.count()

    def counted(*arguments, **options):
        if next(numbers) == last_request:
            kill.start()
        return request(*arguments, **options)

    Connection.request = counted
    retriever.sync(path)
    if kill.is_alive():
        kill.join()


if __name__ == "__main__":
    pipeline.BATCH_DOCUMENTS = 4
    retriever = Retriever(**json.loads(sys.argv[1]))
    Embedder(retriever.settings)
    for line in sys.stdin:
        if not (child := os.fork()):
            sync_until_killed(retriever, sys.argv[2], *json.loads(line))
            os._exit(0)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
