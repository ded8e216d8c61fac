"""Input far past each stated limit is refused by a process whose memory and processor time are capped."""

import json
import os
import resource
import subprocess
import sys
import time
import zipfile
from pathlib import Path

import pytest

from retriever import Document, Retriever, RetrieverError

MEMORY_BYTES, PROCESSOR_SECONDS = 1_000_000_000, 60
CASES = {
    "question": ("limit of 4,000", lambda r, _: r.search("why " * 25_000_000)),
    "filter length": ("200,000", lambda r, _: r.search("a", filter="a:1 " * 25_000_000)),
    "filter clauses": ("limit is 200", lambda r, _: r.search("a", filter=" ".join(f"a{n}:1" for n in range(20_000)))),
    "filter depth": ("32", lambda r, _: r.search("a", filter="NOT (" * 30_000 + "a:1" + ")" * 30_000)),
    "label count": ("10,000 label values", lambda r, _: r.add([Document("b", "b", labels=many_labels())])),
    "document": ("limit of 50,000,000", lambda r, _: r.add([Document("b", "word. " * 25_000_000)])),
    "file": ("limit of 500 MB", lambda r, folder: r.sync(folder / "huge.txt")),
    "archive": ("unpacks to", lambda r, folder: r.sync(folder / "packed.docx")),
}


def many_labels():
    return {f"label {number}": "value" for number in range(1_000_000)}


def refusal_of(attempt, *arguments):
    try:
        return attempt(*arguments).failed[0].reason
    except RetrieverError as error:
        return str(error)


@pytest.mark.slow
def test_input_past_each_limit_is_refused_under_the_caps(retriever, cluster, tmp_path):
    retriever.add([Document("a", "The walrus sleeps.")])
    with open(tmp_path / "huge.txt", "wb") as sparse:
        sparse.truncate(4 * MEMORY_BYTES)
    with (
        zipfile.ZipFile(tmp_path / "packed.docx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("word/document.xml", "w") as member,
    ):
        for _ in range(MEMORY_BYTES // 10**7 + 20):
            member.write(bytes(10**7))
    command = [sys.executable, __file__, json.dumps(cluster | {"collection": retriever.collection}), tmp_path]
    # Numerical libraries reserve memory for each core.
    run = subprocess.run(command, capture_output=True, text=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1"})
    assert run.returncode == 0, run.stderr[-3000:]
    for name, (message, seconds) in json.loads(run.stdout).items():
        assert CASES[name][0] in message and len(message) < 1000
        print(f"{name}: {seconds:.2f} s of processor time")
    assert [info.id for info in retriever.documents()] == ["a"]


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_SECONDS, PROCESSOR_SECONDS))
    capped, outcomes = Retriever(**json.loads(sys.argv[1])), {}
    capped.add([])
    for case, (_, attempt) in CASES.items():
        started = time.process_time()
        outcomes[case] = (refusal_of(attempt, capped, Path(sys.argv[2])), time.process_time() - started)
    print(json.dumps(outcomes))
