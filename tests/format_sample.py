"""Run this to store a sample collection of the current format. A released format's sample is never written again."""

import json
from pathlib import Path

from retriever import Document, Retriever
from retriever.cluster.collection import FORMAT, new_definition

FOLDER = Path(__file__).parent / "samples"
HANDBOOK = (
    "# Leave\n\nEvery employee has 25 days of paid leave a year, and may carry five of them over into the next one.\n\n"
    "# Pumps\n\nThe pump KX-4417 in the cellar must be drained before the first frost, or its housing will crack.\n"
)
DOCUMENTS = [
    Document("handbook", HANDBOOK, "Handbook", "office", "2024-03-31", {"country": ["CH", "DE"], "floor": 3}),
    Document("note", "The automobile is at the garage."),
]

if __name__ == "__main__":
    with Retriever("format-sample") as retriever:
        retriever.drop()
        retriever.add(DOCUMENTS)
        index = retriever.backend.index()
        hits = index.scan(None, ["key", "place"])
        rows = [new_definition(retriever.settings, index.collection.model, None)]
        rows += ({name: hit[name] for name in ("_id", "_routing", "_source")} for hit in hits)
        retriever.drop()
    FOLDER.mkdir(exist_ok=True)
    (FOLDER / f"format_{FORMAT}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
