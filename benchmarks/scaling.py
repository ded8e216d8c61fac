"""A large collection without the hours of embedding: stored documents many times over, with perturbed vectors."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from retriever import Retriever
from retriever.cluster import copying
from retriever.cluster.bulk import Write, bulk
from retriever.cluster.index import Index
from retriever.cluster.stored import RECORDS, digest, key_of, new_version
from retriever.labels import label_fields
from retriever.models.embedder import VECTOR_LENGTH
from retriever.syntax import quote

# Relative to a vector's length. A copy then has a cosine of about 0.9 to its original.
NOISE = 0.5

Body = dict[str, Any]
Stored = tuple[Body, list[Body]]  # a document's record and its paragraphs


def stored_documents(retriever: Retriever) -> list[Stored]:
    def read(index: Index) -> list[Stored]:
        records = [hit["_source"] for hit in index.scan(RECORDS, ["key"])]
        paragraphs = copying.paragraphs_of(index, [record["version"] for record in records], True)
        return [(record, paragraphs[record["version"]]) for record in records]

    return retriever.read(read)


def copy_of(document: Stored, document_id: str, number: int) -> Iterator[Write]:
    """The objects that ingest would store for the same text under another id, with the label copy:`number`."""
    record, paragraphs = document
    key = key_of(document_id)
    version = new_version(key)
    labels = {**dict(record["record"]["labels"]), "copy": [str(number)]}
    own = {"key": key, "version": version, "document_id": document_id, **label_fields(labels)}
    chance = np.random.default_rng(int(key, 16))
    for offset, paragraph in enumerate(paragraphs):
        place = {"offset": offset, "chunk_id": digest(key, offset)}
        layout = paragraph["layout"] | place | {"document_id": document_id, "version": version}
        size = len(paragraph["vector"])
        vector = paragraph["vector"] + chance.normal(0, NOISE * VECTOR_LENGTH / np.sqrt(size), size)
        changed = {
            "layout": layout,
            "place": f"{version} {offset} {layout['tokens']}",
            "vector": vector.astype(np.int16),
        }
        yield Write(f"{version}.{offset}", key, paragraph | own | place | changed | {"vector_key": place["chunk_id"]})
    changed = {
        "id": document_id,
        "version": version,
        "labels": list(labels.items()),
        "paragraph_count": len(paragraphs),
    }
    yield Write(key, key, record | own | {"record": record["record"] | changed | {"origin": None}})


def multiply(documents: Sequence[Stored], factor: int, target: Retriever, merge: bool = True) -> None:
    """Fills `target` with `factor` copies. It goes on where an earlier run stopped."""
    with target.writing() as pipeline, ThreadPoolExecutor(2) as pool:

        def write(number: int) -> int:
            if next(target.documents(f"$item_id:{quote(last_id(number))}"), None):
                return 0
            copies = (copy_of(one, f"{number}/{one[0]['document_id']}", number) for one in documents)
            for error in bulk(pipeline.writer.index, (write for copy in copies for write in copy)).values():
                raise error
            return sum(len(paragraphs) for _, paragraphs in documents)

        def last_id(number: int) -> str:
            return f"{number}/{documents[-1][0]['document_id']}"

        written = sum(pool.map(write, range(factor)))
        if merge:
            pipeline.writer.refresh()
            pipeline.writer.merge_after(written)
