"""What a re-sync costs beside the first sync, and how peak memory grows: python benchmarks/sync.py [--files N]

Each sync runs in a fresh process, on generated Markdown files of three paragraphs. Peak memory is that of the process
and its reader workers, without OpenSearch.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from retriever import Retriever

VOCABULARY = (
    "pump valve report quarter budget travel contract supplier audit safety harbour crane invoice policy leave team "
    "the a of for with after before reviews approves replaces delays covers explains northern annual urgent shared"
)
SYNC = """
import sys, time
from retriever import Retriever
retriever = Retriever(sys.argv[1])
started = time.perf_counter()
report = retriever.sync(sys.argv[2])
print(time.perf_counter() - started, report.added, report.unchanged)
"""


class Run(NamedTuple):
    seconds: float
    added: int
    unchanged: int
    peak_mb: float


def write_files(root: Path, count: int) -> None:
    chance, words = random.Random(0), VOCABULARY.split()
    for number in range(count):
        paragraphs = (" ".join(chance.choices(words, k=40)).capitalize() + "." for _ in range(3))
        path = root / f"folder-{number // 100}" / f"note-{number}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("\n\n".join(paragraphs))


def sync(collection: str, root: Path) -> Run:
    process = psutil.Popen([sys.executable, "-c", SYNC, collection, root], stdout=subprocess.PIPE)
    peak = 0
    while process.poll() is None:
        with suppress(psutil.NoSuchProcess):
            peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children())))
        time.sleep(0.1)
    seconds, added, unchanged = process.communicate()[0].split()
    return Run(float(seconds), int(added), int(unchanged), peak / 2**20)


def measure(count: int) -> tuple[Run, Run]:
    with tempfile.TemporaryDirectory() as folder, Retriever(f"benchmark-sync-{uuid.uuid4().hex[:8]}") as retriever:
        write_files(Path(folder), count)
        retriever.add([])  # so that starting the node is no part of the first sync
        try:
            first, again = sync(retriever.collection, Path(folder)), sync(retriever.collection, Path(folder))
        finally:
            retriever.drop()
    if not first.added == again.unchanged == count:
        sys.exit(f"Of {count} files, {first.added} were added and {again.unchanged} found unchanged.")
    print(
        f"{count:7,} files  first {first.seconds:7.1f} s  again {again.seconds:5.2f} s "
        f"({again.seconds / first.seconds:.2%})  peak {max(first.peak_mb, again.peak_mb):.0f} MB  "
        f"load {psutil.getloadavg()[0]:.1f} on {os.cpu_count()} cores",
        flush=True,
    )
    return first, again


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=10_000)
    count = parser.parse_args().files
    small, large = measure(count // 10), measure(count)
    growth = max(run.peak_mb for run in large) / max(run.peak_mb for run in small)
    print(f"A re-sync takes {large[1].seconds / large[0].seconds:.2%} of the first (target: under 2%).")
    print(f"Ten times the files take {growth:.2f} times the peak memory (target: within 1.3).")


if __name__ == "__main__":
    main()
