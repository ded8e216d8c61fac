"""The requests behind install, doctor and reindex that no search or write needs."""

import json
from typing import Any, Literal

from retriever.cluster.collection import Collection
from retriever.cluster.connection import Connection
from retriever.cluster.index import Index
from retriever.errors import ClusterError
from retriever.profiles import Stored

State = Literal["missing", "different", "same"]


def collection_names(connection: Connection, prefix: str) -> list[str]:
    indices = connection.request("GET", f"/{prefix}-*/_alias")
    aliases = {alias for index in indices.values() for alias in index["aliases"] if alias.startswith(f"{prefix}-")}
    return sorted(alias.removeprefix(f"{prefix}-") for alias in aliases if "." not in alias)


def stored_state(connection: Connection, stored: Stored) -> State:
    """It takes a cluster-wide right to read a template or a pipeline."""
    try:
        reply = connection.request("GET", stored.path)
    except ClusterError as error:
        if error.status != 404:
            raise
        return "missing"
    if "script" in stored.body:
        return "same" if reply["script"]["source"] == stored.body["script"]["source"] else "different"
    return "same" if reply[stored.id] == stored.body else "different"


def can_run(index: Index, stored: Stored) -> bool:
    """Whether it is installed, as a reader can tell: by using it, and seeing if the complaint is that it is not."""
    path = f"/{index.collection.index}/_search"
    try:
        if "script" in stored.body:
            index.connection.request("POST", f"{path}/template", {"id": stored.id, "params": {}})
        else:
            index.connection.request("POST", path, {"size": 0}, search_pipeline=stored.id)
    except ClusterError as error:
        if error.status in (None, 401, 403):
            raise
        return stored.id not in str(error)
    return True


def role_path(name: str) -> str:
    return f"/_plugins/_security/api/roles/{name}"


def role_state(connection: Connection, name: str, role: dict[str, Any]) -> State:
    try:
        found = connection.request("GET", role_path(name))[name]
    except ClusterError as error:
        if error.status != 404:
            raise
        return "missing"
    return "same" if _grants(found) == _grants(role) else "different"


def _grants(role: dict[str, Any]) -> tuple[Any, ...]:
    """The plugin fills in empty lists of its own."""
    indices = [{name: value for name, value in one.items() if value} for one in role["index_permissions"]]
    return role["cluster_permissions"], indices


def put_role(connection: Connection, name: str, role: dict[str, Any]) -> None:
    connection.request("PUT", role_path(name), role)


def layout_of(connection: Connection, collection: Collection) -> dict[str, Any]:
    """The settings that the collection was made with."""
    found = connection.request("GET", f"/{collection.index}")[collection.index]
    settings = found["settings"]["index"]
    expands = settings.get("auto_expand_replicas", "false") != "false"
    return {
        "language": collection.language,
        "shards": int(settings["number_of_shards"]),
        "replicas": None if expands else int(settings["number_of_replicas"]),
        "synonyms": settings["analysis"]["filter"].get("synonyms", {}).get("synonyms", []),
        "quantize": '"encoder"' in json.dumps(found["mappings"]["properties"]["vector"]),
    }


def blocks_on(connection: Connection, collection: Collection) -> list[str]:
    """The names of the settings that block the index."""
    reply = connection.request("GET", f"/{collection.index}/_settings/index.blocks.*", flat_settings="true")
    return [name for name, value in reply.get(collection.index, {}).get("settings", {}).items() if value == "true"]


def may_write(index: Index) -> bool:
    """By a deletion whose condition never holds."""
    never: dict[str, Any] = {"routing": "none", "if_seq_no": 2**62, "if_primary_term": 2**62}
    try:
        index.connection.request("DELETE", f"/{index.collection.write_alias}/_doc/none", **never)
    except ClusterError as error:
        if error.status is None:
            raise
        return error.kind != "security_exception"
    return True
