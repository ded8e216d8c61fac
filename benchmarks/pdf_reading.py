"""Pages read per second of CPU time: python benchmarks/pdf_reading.py FOLDER"""

import argparse
import time
from pathlib import Path

from retriever.errors import ReadError
from retriever.ingest.readers.pdf import read_pdf


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="searched for PDFs, with its subfolders")
    timings: list[tuple[int, float]] = []
    for path in sorted(parser.parse_args().folder.rglob("*.pdf")):
        data = path.read_bytes()
        started = time.process_time()
        try:
            pages = read_pdf(data).pages or 0
        except ReadError as error:
            print(f"{path.name}: {error}")
            continue
        seconds = time.process_time() - started
        timings.append((pages, seconds))
        print(f"{pages / seconds:6.0f} pages/s {pages:6} pages  {path.name}")
    if not timings:
        parser.error("the folder has no readable PDF")
    total_pages, total_seconds = map(sum, zip(*timings, strict=True))
    print(f"{total_pages / total_seconds:6.0f} pages/s {total_pages:6} pages  in {len(timings)} files")


if __name__ == "__main__":
    main()
