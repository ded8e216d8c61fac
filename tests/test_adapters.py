"""The adapters, inside the real frameworks."""

import asyncio
import sys
from importlib import import_module

import pytest

from retriever import Document
from retriever.errors import InputError

QUESTION = "How long is parental leave?"
TEXT = "Parental leave lasts sixteen weeks."


@pytest.fixture(scope="module")
def library(make_shared_retriever):
    library = make_shared_retriever()
    library.add([Document("leave", TEXT, source="hr"), Document("vpn", "Leave the VPN on.", source="it")])
    return library


@pytest.mark.extras
def test_langchain(library):
    from retriever.adapters.langchain import ParagraphRetriever

    retriever = ParagraphRetriever(library, top_k=1, tags=["hr"])
    [document] = retriever.invoke(QUESTION)
    assert (document.page_content, document.id) == (TEXT, library.paragraphs("leave")[0].chunk_id)
    assert (retriever | (lambda found: found[0].metadata["document_id"])).invoke(QUESTION) == "leave"
    assert asyncio.run(retriever.ainvoke(QUESTION, sources=["it"]))[0].metadata["document_id"] == "vpn"
    with pytest.raises(InputError, match="filtr"):
        ParagraphRetriever(library, filtr="a:b")


@pytest.mark.extras
def test_llamaindex(library):
    from llama_index.core.llms import MockLLM
    from llama_index.core.query_engine import RetrieverQueryEngine

    from retriever.adapters.llamaindex import ParagraphRetriever

    retriever = ParagraphRetriever(library, top_k=1)
    answer = RetrieverQueryEngine.from_args(retriever, llm=MockLLM()).query(QUESTION)  # it answers with its prompt
    [source] = answer.source_nodes
    assert TEXT in str(answer) and "document_id: leave" in str(answer) and source.node.ref_doc_id == "leave"
    assert [found.text for found in asyncio.run(retriever.aretrieve(QUESTION))] == [TEXT]


@pytest.mark.extras
def test_haystack(library, cluster, monkeypatch):
    for name, value in {
        "HAYSTACK_TELEMETRY_ENABLED": "False",
        **{f"RETRIEVER_{n.upper()}": v for n, v in cluster.items()},
    }.items():
        monkeypatch.setenv(name, str(value))
    from haystack import Pipeline

    from retriever.adapters.haystack import ParagraphRetriever

    [document] = asyncio.run(ParagraphRetriever(library).run_async(QUESTION, top_k=1))["documents"]
    assert (document.content, document.meta["document_id"]) == (TEXT, "leave")
    with pytest.raises(InputError, match="serialized"):
        ParagraphRetriever(library).to_dict()

    pipeline = Pipeline()
    pipeline.add_component("search", ParagraphRetriever(library.collection, "datasource_name:it", mode="keyword"))
    restored = Pipeline.loads(pipeline.dumps(), allowed_modules=["retriever.adapters.haystack"])
    found = restored.run({"search": {"query": QUESTION}})["search"]["documents"]
    assert [document.meta["document_id"] for document in found] == ["vpn"]


def test_a_missing_framework_names_its_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "langchain_core.documents", None)
    monkeypatch.delitem(sys.modules, "retriever.adapters.langchain", raising=False)
    with pytest.raises(ImportError, match=r"\[langchain\]"):
        import_module("retriever.adapters.langchain")
