"""Errors as a remote caller sees them. What only the operator can mend goes to the log, and not into the reply."""

import logging

from retriever.errors import (
    ClusterError,
    InputError,
    ModelError,
    NodeError,
    NotFoundError,
    ReadError,
    RefusedTextError,
    without_places,
)

_CALLERS_OWN = (InputError, NotFoundError, ReadError)

logger = logging.getLogger(__name__)


def status_of(error: Exception) -> int:
    if isinstance(error, NotFoundError):
        return 404
    if isinstance(error, (*_CALLERS_OWN, RefusedTextError)):
        return 422
    return 503 if isinstance(error, ClusterError | NodeError | ModelError) else 500


def public_message(error: Exception) -> str:
    if isinstance(error, _CALLERS_OWN):
        return without_places(str(error))
    logger.error("%s: %s", type(error).__name__, error)
    if isinstance(error, RefusedTextError):
        return "The embedding model refused this text. Word it otherwise."
    if isinstance(error, ClusterError | NodeError):
        return "OpenSearch did not give a whole answer. Try again; the server's log has the cause."
    if isinstance(error, ModelError):
        return "A model failed. Try again; the server's log has the cause."
    return "The server failed. Its log has the cause."
