"""What the cluster says of itself. Asking takes a cluster-wide right, so every answer may be None: unknown."""

import re
from typing import Any

from retriever.cluster.connection import Connection
from retriever.cluster.hosts import SERVERLESS
from retriever.errors import ClusterError

Version = tuple[int, int]
OLDEST: Version = (2, 19)


def supported_version(connection: Connection) -> Version | None:
    """Raises unless it is an OpenSearch that this release can use."""
    try:
        about = _optional(connection, "/")
    except ClusterError as error:
        if error.status != 404:
            raise
        raise ClusterError(f"No OpenSearch answers at this url. Check its path. {SERVERLESS}", 404, "foreign") from None
    if about is None:
        return None
    version = about.get("version") if isinstance(about, dict) else None
    if not isinstance(version, dict) or not (number := re.match(r"(\d+)\.(\d+)[\w.-]*", str(version.get("number")))):
        raise ClusterError("The host answers, but not as OpenSearch does. Check the url and its path.", kind="foreign")
    if "serverless" in str(version.get("build_type", "")).lower():
        raise ClusterError(SERVERLESS, kind="unsupported")
    if version.get("distribution") != "opensearch":
        if "OpenSearch" in str(about.get("tagline")):
            return None  # in its compatibility mode, OpenSearch gives its version as 7.10.2
        raise ClusterError(
            f"This is Elasticsearch {number[0]}. OpenSearch 2.19 or later is needed.", kind="unsupported"
        )
    if (found := (int(number[1]), int(number[2]))) < OLDEST:
        raise ClusterError(f"This is OpenSearch {number[0]}. Upgrade it to 2.19 or later.", kind="unsupported")
    return found


def has_plugin(connection: Connection, name: str) -> bool | None:
    rows = _optional(connection, "/_cat/plugins", format="json")
    return None if rows is None else any(name in str(row.get("component")).lower() for row in rows)


def _optional(connection: Connection, path: str, **params: Any) -> Any:
    if path in connection.forbidden:
        return None
    try:
        return connection.request("GET", path, **params)
    except ClusterError as error:
        if error.status != 403:
            raise
        connection.forbidden.add(path)
        return None
