"""The least that a reader and a writer must be allowed, as roles of the security plugin."""

import json
from typing import Any

from retriever.cluster.collection import alias_of
from retriever.labels import label_term
from retriever.settings import Settings

Role = dict[str, Any]

# The plugin lists batched requests under "cluster", but checks each item against the index permissions.
_READ_BATCHES = ["indices:data/read/msearch", "indices:data/read/msearch/template", "indices:data/read/search/template"]
_WRITE_BATCHES = ["indices:data/read/mget", "indices:data/write/bulk"]
_READ = ["indices:data/read/search*", "indices:admin/mappings/fields/get*"]
_WRITE = [
    "indices:data/read/mget*",
    "indices:data/write/bulk*",
    "indices:data/write/index",
    "indices:data/write/delete",
    "indices:admin/refresh*",
    "indices:admin/forcemerge",
]
# To create, drop and reindex a collection, and to take one back from a reindex that died.
_MANAGE = [
    "indices:admin/create",
    "indices:admin/delete",
    "indices:admin/get",
    "indices:admin/aliases",
    "indices:admin/aliases/get",
    "indices:admin/block/add*",
    "indices:admin/settings/update",
    "indices:monitor/settings/get",
]


def roles(settings: Settings, all_collections: bool = False) -> dict[str, Role]:
    """By name. They cover the one collection, or every collection of the prefix."""
    owner = settings.prefix if all_collections else alias_of(settings)
    patterns = [f"{owner}-*"] if all_collections else [owner, f"{owner}.*"]
    return {
        f"{owner}-reader": _role(patterns, _READ_BATCHES, _READ),
        f"{owner}-writer": _role(patterns, _READ_BATCHES + _WRITE_BATCHES, _READ + _WRITE + _MANAGE),
    }


def restricted_example(settings: Settings, all_collections: bool = False) -> tuple[str, Role]:
    """A reader who sees only the documents labelled team: hr."""
    name, reader = next(iter(roles(settings, all_collections).items()))
    reader["index_permissions"][0]["dls"] = json.dumps({"term": {"labels": label_term("team", "hr")}})
    return f"{name}-hr", reader


def _role(patterns: list[str], batches: list[str], actions: list[str]) -> Role:
    return {
        "cluster_permissions": batches,
        "index_permissions": [{"index_patterns": patterns, "allowed_actions": actions}],
    }
