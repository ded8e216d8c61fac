"""OpenSearch 3.5.0 with k-NN alone: no hybrid query, no security plugin."""

import pytest
from editions import assert_found_whole, edition
from nodes import assert_exact_scores_equal_approximate, opensearch_3_node, run_portable_tests

from retriever import Document
from retriever.operations.doctor import examine
from retriever.operations.install import install
from retriever.operations.reindex import reindex

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def cluster():
    with opensearch_3_node() as node:
        yield {"url": node.url}


def test_the_operators_commands(make_retriever):
    retriever = make_retriever(quantize=True)
    outcomes = {step.kind: step.outcome for step in install(retriever.backend)}
    assert "no neural-search" in outcomes["fusion"] and "no security plugin" in outcomes["role"]
    retriever.add([edition("a", 1)])
    assert reindex(make_retriever(retriever.collection, shards=2)).layout["quantize"]
    assert_found_whole(retriever, "a")
    assert [finding for finding in examine(retriever.backend) if not finding.ok] == []


def test_exact_scores_are_on_the_scale_of_k_nn(retriever):
    retriever.add(Document(text, text) for text in ("The car is at the garage.", "Fixing a truck.", "Lemon cake."))
    assert_exact_scores_equal_approximate(retriever)


def test_search_filters_and_ingest(cluster):
    run_portable_tests("scale", retriever_url=cluster["url"])
