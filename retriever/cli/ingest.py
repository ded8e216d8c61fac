"""`retriever ingest`."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from retriever import Retriever


def sync_for_search(retriever: "Retriever", path: Path) -> tuple[str, bool]:
    """Syncs `path` for `search --in`. Returns the scope that covers only it, and whether every file was read."""
    from retriever.syntax import quote

    report = retriever.sync(path)
    return f"datasource_name:{quote(path.resolve().name)}", not report.failed
