"""The node that everyone shares, and the record of which peer indexes are complete."""

from collections.abc import Callable
from functools import cache

from opensearchpy import OpenSearch

from retriever.local.node import LocalNode, NodeAccess
from retriever.local.paths import default_home


@cache
def node() -> NodeAccess:
    return LocalNode(default_home()).ensure()


def credentials() -> tuple[str, str]:
    access = node()
    return access.user, access.password


@cache
def client() -> OpenSearch:
    return OpenSearch(node().url, http_auth=credentials(), timeout=300)


def drop_index(index: str) -> None:
    client().indices.delete(index=index, ignore_unavailable=True)


def built_from(index: str) -> str | None:
    """The fingerprint of what a complete index was filled with."""
    if not client().indices.exists(index=index):
        return None
    return client().indices.get_mapping(index=index)[index]["mappings"].get("_meta", {}).get("fingerprint")


def build_once(index: str, fingerprint: str, fill: Callable[[], None]) -> None:
    """Fill the index anew unless an earlier run completed it from the same input."""
    if built_from(index) != fingerprint:
        drop_index(index)
        fill()
        client().indices.refresh(index=index)
        client().indices.put_mapping(index=index, body={"_meta": {"fingerprint": fingerprint}})


@cache
def hybrid_pipeline() -> str:
    """Installs the search pipeline that LangChain's and LlamaIndex's guides ask for, and returns its name."""
    name = "benchmark_hybrid"
    fusion = {"normalization": {"technique": "min_max"}, "combination": {"technique": "arithmetic_mean"}}
    client().search_pipeline.put(id=name, body={"phase_results_processors": [{"normalization-processor": fusion}]})
    return name
