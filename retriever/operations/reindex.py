"""Builds a collection anew from its stored text, while searches and writes go on. cluster/handover.py has the rules."""

import logging
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import Any

from retriever.cluster import admin, handover
from retriever.cluster.bulk import Write, bulk
from retriever.cluster.collection import (
    Collection,
    alias_of,
    create_index,
    new_definition,
    new_generation,
    tested_fusion,
)
from retriever.cluster.index import PRIMARIES
from retriever.cluster.writer import Writer
from retriever.core import Retriever
from retriever.errors import ClusterError, InputError
from retriever.models.embedder import Embedder
from retriever.models.identity import full_name
from retriever.operations.copier import Copier
from retriever.settings import Settings

# Writes wait during the last round, so rounds go on while they leave much to catch up with.
_OPEN_ROUNDS, _FEW_CHANGES = 5, 50
_log = logging.getLogger("retriever.reindex")


@dataclass(slots=True)
class Outcome:
    index: str
    model: str
    layout: dict[str, Any]
    documents: int
    embedded: int  # paragraphs


def reindex(retriever: Retriever, on_progress: Callable[[int], None] | None = None) -> Outcome:
    """To the retriever's model, language, synonyms, shards, replicas and quantize. Those not set stay as they are."""
    backend, connection = retriever.backend, retriever.backend.connection
    backend.forget()
    old = replace(backend.index(), preference=PRIMARIES)
    if retriever.scope or old.collection.restricted:
        raise InputError("A reindex under a scope or document-level security would lose what is hidden. Use neither.")
    if any(handover.watch_reindex(connection, old.collection)):
        raise ClusterError("Another reindex of this collection is running. Wait for it to end.")
    if blocks := admin.blocks_on(connection, old.collection):
        raise ClusterError(f"The collection is read-only. Free disk space, or set {' and '.join(blocks)} to null.")
    before, settings = admin.layout_of(connection, old.collection), backend.settings
    layout = before | {name: getattr(settings, name) for name in before.keys() & settings.model_fields_set}
    embedder = _other_embedder(settings, old.collection)
    new = replace(old.collection, index=new_generation(settings))
    new = replace(new, model=embedder.identity) if embedder else new
    as_before = old.collection.fusion_version if new.native_fusion and layout["shards"] == before["shards"] else None
    native_on = as_before or tested_fusion(connection, layout["shards"])
    definition = new_definition(settings.model_copy(update=layout), new.model, native_on, new.lineage)
    # As its write index, so that of two racing reindexes one is refused.
    aliases = {new.write_alias: {}, old.collection.successor_alias: {"is_write_index": True}}
    create_index(connection, new.index, definition | {"aliases": aliases})
    try:
        with handover.lease(connection, new), closing(Writer(replace(old, collection=new, requests=[]))) as writer:
            copier = Copier(old, writer, embedder, on_progress)
            _hand_over(copier, alias_of(settings))
    except BaseException:
        with suppress(ClusterError):  # else the next writer or reindex does it
            handover.abandon(connection, old.collection, new.index)
        raise
    with suppress(ClusterError):
        bulk(writer.index, [Write(handover.LEASE, handover.LEASE)])
    backend.forget()
    backend.note_write()
    _log.info("Switched %s to %s", alias_of(settings), new.index)
    return Outcome(new.index, str(new.model), layout, len(copier.documents), copier.embedded)


def _other_embedder(settings: Settings, collection: Collection) -> Embedder | None:
    """None if the stored vectors will do."""
    recorded = collection.model
    if (settings.model, settings.query_prefix, settings.passage_prefix) == (None, None, None):
        return None
    if full_name(settings.model or recorded.name) == recorded.name:
        kept = {
            "model": recorded.name,
            "query_prefix": recorded.query_prefix,
            "passage_prefix": recorded.passage_prefix,
        }
        settings = settings.model_copy(update={name: kept[name] for name in kept if getattr(settings, name) is None})
    embedder = Embedder(settings)
    return None if embedder.identity.same_as(recorded) else embedder


def _hand_over(copier: Copier, alias: str) -> None:
    old, writer = copier.old, copier.writer
    copier.round()
    writer.refresh()
    writer.merge_after(copier.paragraphs)
    for _ in range(_OPEN_ROUNDS):
        if copier.round() <= _FEW_CHANGES:
            break
    handover.pause_writes(old.connection, old.collection)
    copier.round()
    if copier.torn:
        raise ClusterError(f"Paragraphs of {copier.torn[0]!r} are lost. Delete it or add it again, then reindex.")
    writer.refresh()
    if not admin.blocks_on(old.connection, old.collection):
        raise ClusterError("The block on writes was lifted during the last round, so nothing was switched. Try again.")
    handover.switch(old.connection, alias, old.collection, writer.index.collection)
