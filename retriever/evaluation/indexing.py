"""Put a labelled set's corpus into a collection."""

from typing import TYPE_CHECKING

from retriever.documents import Document, Failure
from retriever.errors import InputError, NotFoundError, ReadError
from retriever.evaluation.sets import LabelledSet

if TYPE_CHECKING:
    from retriever import Retriever


def index_set(retriever: "Retriever", dataset: LabelledSet) -> None:
    """Bring the set's documents in the collection up to date. Documents from other sources are never touched."""
    earlier = _stored_earlier(retriever, dataset)
    if dropped := earlier - {dataset.stored_id(row) for row in dataset.documents}:
        retriever.delete(sorted(dropped))
    failed = list(retriever.add(text_documents(dataset)).failed)
    for row in dataset.documents:
        if row.file:
            report = retriever.sync(row.file, source=dataset.source_of(row), labels=row.labels, move=True)
            failed += report.failed
            if not report.failed and (count := report.added + report.updated + report.unchanged) != 1:
                failed.append(Failure(str(row.file), f"It gave {count} documents, and a row stands for one."))
    if failed:
        raise ReadError(
            f"{len(failed)} of the set's documents could not be indexed, so its scores would be wrong. "
            f"Mend or remove them. The first is {failed[0].name}: {failed[0].reason}"
        )


def text_documents(dataset: LabelledSet) -> list[Document]:
    """The rows that hold their own text. Blank ones, which public sets have, cannot be found and are left out."""
    return [
        Document(row.id, row.text, row.title or "", dataset.source_of(row), row.created_at, row.labels)
        for row in dataset.documents
        if row.text is not None and (row.text + (row.title or "")).strip()
    ]


def _stored_earlier(retriever: "Retriever", dataset: LabelledSet) -> set[str]:
    """The ids that an earlier run stored for this set. Refuses if the set would replace anything else."""
    try:
        sources = {document.id: document.source for document in retriever.documents()}
    except NotFoundError:
        return set()
    earlier = {name for name, source in sources.items() if source.partition(".")[0] == dataset.collection}
    for row in dataset.documents:
        if row.id in sources and row.id not in earlier:
            raise InputError(
                f"Collection {retriever.collection!r} already has a document {row.id!r}, from the source "
                f"{sources[row.id]!r}, which the set would replace. Use another collection."
            )
    return earlier
