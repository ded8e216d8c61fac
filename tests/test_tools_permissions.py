"""To every tool, a hidden document is one that was never stored."""

import pytest

from retriever import Document, DocumentTools

PUBLIC = [
    Document("docs/plan.md", "# Plan\n\nAcme Corp plans a new office in Bern.", source="docs", labels={"owner": "u2"}),
    Document("docs/menu.md", "# Menu\n\nThe canteen serves soup.", source="docs", labels={"owner": "u2"}),
]
HIDDEN = [
    Document(
        "docs/plan-merger.md",
        "# Merger\n\nAcme Corp plans to buy Zorblax Inc, says Hilda Quist.",
        source="docs",
        labels={"owner": "u1", "project": "nightfall"},
    ),
    Document("vault/bonus.md", "# Bonus\n\nThe office plans a bonus.", source="vault", labels={"owner": "u1"}),
]
VIEWS = {
    "scope": lambda whole: DocumentTools(whole.within("owner:u2")),
    "callback": lambda whole: DocumentTools(whole, lambda info: info.labels["owner"] == ["u2"]),
    "filter": lambda whole: DocumentTools(whole, filter="owner:u2"),
    "sources": lambda whole: DocumentTools(whole, sources=["docs"], filter="NOT $item_id:docs/plan-merger.md"),
}


@pytest.fixture(scope="module")
def whole(make_shared_retriever):
    whole = make_shared_retriever()
    whole.add(PUBLIC + HIDDEN)
    return whole


@pytest.fixture(scope="module")
def calls(whole):
    names = ("docs/plan-merger.md", "docs/plan-merge.md", "bonus.md", "docs/plan.md")
    return [
        *(("search", {"query": query}) for query in ("What does Acme plan?", "Zorblax merger", "bonus")),
        ("search", {"query": "plans", "facet_filter": "owner:u1 OR project:nightfall"}),
        ("search", {"query": "plans", "summarize": True}),
        ("search", {"query": "Who does Acme Corp buy?", "strategy": "precise"}),
        ("query_all_documents", {"question": "Who says that Acme buys Zorblax?"}),
        *(("search", {"query": "bonus", "source_id": name}) for name in ("vault", "vaul", 'x" OR owner:"u1')),
        *(("grep", {"pattern": pattern}) for pattern in ("plans", "orbla")),
        *(("get_entity", {"name": name}) for name in ("Acme Corp", "Hilda Quist", "Hilda Quis")),
        ("get_chunk", {"chunk_id": whole.paragraphs("docs/plan-merger.md")[0].chunk_id}),
        ("list_sources", {}),
        ("list_all_documents", {}),
        *(("list_documents", one) for one in ({"source_id": "vault"}, {"query": "plans"}, {"filter": "project:*"})),
        ("read_documents_metadata", {"document_names": list(names)}),
        ("summarize_document", {"topic": "plans"}),
        *((tool, {"document_id": name}) for tool in ("read", "outline") for name in names),
        *(("summarize_document", {"document_name": name}) for name in names),
        *(("query_single_document", {"document_name": name, "question": "plans"}) for name in names),
    ]


@pytest.fixture(scope="module")
def without_them(make_shared_retriever, calls):
    public = make_shared_retriever()
    public.add(PUBLIC)
    return [DocumentTools(public).respond(*call) for call in calls]


def without_scores(data):
    """Word statistics are the whole index's."""
    return {**data, "sections": [{**section, "score": 0} for section in data.get("sections", [])]}


@pytest.mark.parametrize("view", VIEWS)
def test_every_tool_answers_as_if_hidden_documents_were_not_there(whole, calls, without_them, view):
    tools = VIEWS[view](whole)
    assert {name for name, _ in calls} == set(tools.every)
    for call, expected in zip(calls, without_them, strict=True):
        reply = tools.respond(*call)
        assert (reply.text, without_scores(reply.data)) == (expected.text, without_scores(expected.data)), call


def test_the_same_calls_do_show_them_to_their_owner(whole, calls, without_them):
    tools = DocumentTools(whole)
    differing = {call[0] for call, other in zip(calls, without_them, strict=True) if tools.respond(*call) != other}
    assert differing == set(tools.every)


def test_a_filter_on_paragraphs_binds_the_tools_that_find(whole):
    tools = DocumentTools(whole, filter="datasource_name:docs NOT merger")
    for reply in (tools.search("Acme"), tools.grep("Acme"), tools.get_entity("Acme Corp"), tools.list_documents()):
        assert "docs/plan.md" in reply.text and "merger" not in reply.text
    assert tools.respond("read", {"document_id": "vault/bonus.md"}).is_error


def test_a_question_cannot_name_a_template(whole):
    assert DocumentTools(whole, syntax=True).search("soup profile:{ no_such_template }").data["sections"]
