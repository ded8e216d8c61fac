"""Search for AI agents that runs in your own OpenSearch and returns sections that can be traced to their source."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from retriever.errors import QuerySyntaxError, RetrieverError

if TYPE_CHECKING:
    from retriever.core import Retriever
    from retriever.documents import Document
    from retriever.ingest.readers import register_converter
    from retriever.tools.toolbox import DocumentTools

# ONNX Runtime reports its use to Microsoft unless this is set before it loads, for embedding or for OCR.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# Imported on first use, so that `retriever --help` and the worker processes start at once.
_HOMES = {
    "Retriever": "core",
    "Document": "documents",
    "DocumentTools": "tools.toolbox",
    "register_converter": "ingest.readers",
}

__all__ = ["Document", "DocumentTools", "QuerySyntaxError", "Retriever", "RetrieverError", "register_converter"]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
