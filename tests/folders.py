"""Folders to sync, and short ways to say what a sync did."""


def write(root, files):
    for name, content in files.items():
        path = root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return root


def counts(report):
    """Those that are not zero."""
    found = {name: getattr(report, name) for name in ("added", "updated", "unchanged", "removed")}
    return {name: count for name, count in (found | {"failed": len(report.failed)}).items() if count}


def ids(retriever, filter=None):
    return [document.id for document in retriever.documents(filter)]


def found(retriever, word, mode="keyword"):
    """The documents with a hit that holds the word."""
    hits = retriever.search(word, mode=mode, intents="without_intents", min_similarity=0).hits
    return sorted({hit.document_id for hit in hits if word in hit.text})


def paragraphs(*topics):
    filler = (
        "is described here at such a length that the splitter keeps this as a paragraph of its own, apart from others."
    )
    return "\n\n".join(f"The {topic} {filler}" for topic in topics)
