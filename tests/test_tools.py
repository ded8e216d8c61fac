"""Each tool's answer, its budget and its pages."""

import inspect
import json
import random

import numpy as np
import pytest
from pdfs import make_pdf

from retriever import Document, DocumentTools
from retriever.cluster import passages, writer
from retriever.errors import InputError, NotFoundError
from retriever.tools import summaries
from retriever.tools.clustering import clusters

TOPICS = {
    "leave": "Employees take paid annual leave and holidays, and ask their manager for vacation days in advance",
    "network": "The firewall blocks network packets, and the router assigns addresses to servers on the subnet",
    "baking": "Knead the dough with flour, yeast and butter, then bake the bread in a hot oven until golden",
}
HANDBOOK = (
    "# Handbook\n\nThis handbook of Acme Corp was written by Maria Lopez, "
    "and it opens with a welcome to all of its new readers.\n\n"
    + "\n\n".join(
        f"## On {topic}\n\n" + "\n\n".join(f"{text}, as rule {topic}-{number} has it." for number in range(8))
        for topic, text in TOPICS.items()
    )
)
CALLS = {
    "search": {"query": "paid vacation days", "top_k": 20},
    "grep": {"pattern": "rule"},
    "read": {"document_id": "hr/handbook.md"},
    "outline": {"document_id": "hr/handbook.md"},
    "get_entity": {"name": "Acme Corp"},
    "list_documents": {},
    "list_sources": {},
    "query_all_documents": {"question": "paid vacation days"},
    "query_single_document": {"document_name": "hr/handbook.md", "question": "bread"},
    "list_all_documents": {"query": "pump"},
    "read_documents_metadata": {"document_names": ["hr/handbook.md", "wide", "nothing"]},
    "summarize_document": {"document_name": "hr/handbook.md"},
}
WIDE = Document("wide", "A wide one.", title="Long title " * 300, labels={"tag": [f"value{n}" for n in range(900)]})


@pytest.fixture(scope="module")
def library(make_shared_retriever, tmp_path_factory):
    library = make_shared_retriever()
    pumps = [
        Document(f"notes/pump-{number:02}.txt", f"Pump {number} of Acme Corp needs a new seal.", source="notes")
        for number in range(12)
    ]
    labels = {"country": ["CH"]}
    handbook = Document("hr/handbook.md", HANDBOOK, "Staff handbook", "hr", "2024-03-01", labels)
    assert not library.add([handbook, WIDE, *pumps]).failed
    folder = tmp_path_factory.mktemp("files") / "scans"
    folder.mkdir()
    (folder / "manual.pdf").write_bytes(make_pdf("The turbine starts slowly.", "The turbine is oiled each March."))
    assert not library.sync(folder).failed
    return library


@pytest.fixture
def tools(library):
    return DocumentTools(library)


def pages(tools, name, arguments):
    replies = [tools.call(name, arguments)]
    while cursor := replies[-1].data["cursor"]:
        assert f"cursor={json.dumps(cursor)}" in replies[-1].text and len(replies) < 300
        replies.append(tools.call(name, {**arguments, "cursor": cursor}))
    return replies


def items(replies, name):
    return [item for reply in replies for item in reply.data[name]]


def test_one_set_is_served_and_a_setting_chooses_the_other(library, make_retriever):
    sag, wisej = DocumentTools(library).served, DocumentTools(make_retriever(tool_set="wisej")).served
    assert (len(sag), len(wisej)) == (8, 5)
    assert {*sag, *wisej} == {*CALLS, "get_chunk"} == set(DocumentTools(library, tool_set="all").served)


def test_schemas_and_functions_describe_the_same_arguments(make_retriever):
    tools = DocumentTools(make_retriever(field_prompts={"squirro_query_syntax_filter": "Only country."}))
    for function, openai, anthropic in zip(
        tools.functions(), tools.openai_schemas(), tools.anthropic_schemas(), strict=True
    ):
        schema = anthropic["input_schema"]
        assert function.__name__ == anthropic["name"] == openai["function"]["name"]
        assert schema == openai["function"]["parameters"]
        assert list(schema["properties"]) == list(inspect.signature(function).parameters)
        assert all(field["description"] and field["type"] for field in schema["properties"].values())
    fields = tools.schema("search")["properties"]
    assert fields["facet_filter"]["description"] == "Only country."
    assert {"main_entity", "key_terms", "date_range"} < set(fields) and fields["top_k"]["maximum"] == 50


def test_a_search_cites_name_page_and_chunk(library, tools):
    reply = tools.search("When is the turbine oiled?", 1)
    [section] = reply.data["sections"]
    assert f'["scans/manual.pdf", pages 1-2, offset 0, chunk {section["chunk_id"]}]' in str(reply)
    assert library.text("scans/manual.pdf")[section["start"] : section["end"]] == section["content"]
    [paragraph] = tools.get_chunk(section["chunk_id"]).data["paragraphs"]
    assert (paragraph["content"], paragraph["pages"]) == ("The turbine is oiled each March.", [2])


def test_a_search_takes_the_intents_an_agent_gives(library):
    tools = DocumentTools(library, intents="only_with_intents")
    for intent in ({"facet_filter": "country:CH"}, {"date_range": "2024"}):
        sections = tools.search("acme", **intent).data["sections"]
        assert {section["document_id"] for section in sections} == {"hr/handbook.md"}


def test_a_query_stays_in_its_document(tools):
    sections = tools.query_single_document("notes/pump-03.txt", "Which pump needs a seal?").data["sections"]
    assert [section["document_id"] for section in sections] == ["notes/pump-03.txt"]


@pytest.mark.parametrize(
    ("name", "arguments", "listed"),
    [
        ("list_all_documents", {}, "documents"),
        ("list_documents", {"source_id": "NOTES"}, "documents"),
        ("list_documents", {"query": "pump seal"}, "documents"),
        ("search", {"query": "pump seal", "top_k": 12, "source_id": "notes"}, "sections"),
    ],
)
def test_max_documents_caps_a_page_and_the_total_is_told(library, name, arguments, listed):
    replies = pages(DocumentTools(library, max_documents=5), name, arguments)
    total, names = 12 if arguments else 15, [item["document_id"] for item in items(replies, listed)]
    assert len(replies[0].data[listed]) == 5 and f"{total} documents" in replies[0].text
    assert len(names) == len(set(names)) == total


def test_sources_are_counted_and_paged(library):
    found = items(pages(DocumentTools(library, max_documents=3), "list_sources", {}), "sources")
    assert {one["source_id"]: one["documents"] for one in found} == {"default": 1, "hr": 1, "notes": 12, "scans": 1}


def test_a_listing_takes_a_filter_and_warns_of_an_unknown_label(tools):
    for text in ("country:CH", "firewall", "country:CH $offset>3"):
        assert [one["document_id"] for one in tools.list_documents(filter=text).data["documents"]] == ["hr/handbook.md"]
    assert 'No document has the label "contry"' in tools.list_documents(filter="contry:CH").text


def test_metadata_names_no_folder_of_the_server(tools):
    reply = tools.read_documents_metadata(["scans/manual.pdf", "hr/handbook.md", "manual.pdf"])
    manual, handbook, missing = reply.data["documents"]
    assert (manual["path"], manual["pages"], handbook["labels"]) == ("manual.pdf", 2, {"country": ["CH"]})
    assert 'Did you mean "scans/manual.pdf"' in missing["error"] and "pytest" not in reply.text + json.dumps(reply.data)


def test_an_outline_leads_to_the_text_under_a_heading(tools):
    headings = tools.outline("hr/handbook.md").data["headings"]
    assert [one["heading"] for one in headings] == ["Handbook", *(f"Handbook > On {topic}" for topic in TOPICS)]
    assert "firewall" in tools.read("hr/handbook.md", headings[2]["offset"], 1).text
    assert "no headings" in tools.outline("notes/pump-00.txt").text
    assert [one["pages"] for one in tools.read("scans/manual.pdf", page=2).data["paragraphs"]] == [[2]]


def test_an_entity_comes_with_its_mentions_and_neighbours(tools):
    data = tools.get_entity("ACME corp").data
    assert data["total"] == len(data["mentions"]) == 13
    assert "acme corp" in tools.get_entity("Maria Lopez").data["related"]


@pytest.mark.parametrize(
    ("name", "arguments", "advice"),
    [
        ("read", {"document_id": "handbook.md"}, 'Did you mean "hr/handbook.md"'),
        ("outline", {"document_id": "HR\\Handbook.MD"}, 'Did you mean "hr/handbook.md"'),
        ("summarize_document", {"document_name": "hr/hnadbook.md"}, 'Did you mean "hr/handbook.md"'),
        ("query_single_document", {"document_name": "Staff handbook", "question": "x"}, '"hr/handbook.md"'),
        ("read_documents_metadata", {"document_names": "manual"}, 'Did you mean "scans/manual.pdf"'),
        ("read", {"document_id": "*?\\ 预算" * 400}, "There is no document"),
        ("read", {"document_id": " "}, "There is no document"),
        ("read", {"document_id": "hr/handbook.md", "offset": 99}, "offset below 25"),
        ("read", {"document_id": "scans/manual.pdf", "page": 3}, "no text on page 3"),
        ("read", {"document_id": "hr/handbook.md", "cursor": "@x"}, "Bad argument cursor"),
        ("search", {"query": "pump", "source_id": "note"}, 'Did you mean "notes"'),
        ("search", {"query": "pump", "source_id": "note", "summarize": True}, 'Did you mean "notes"'),
        ("grep", {"pattern": "pump", "source_id": "note"}, 'Did you mean "notes"'),
        ("search", {"query": "pump", "filtr": "country:CH"}, "Unknown argument filtr"),
        ("search", {"query": "pump", "top_k": 51}, "less than or equal to 50"),
        ("search", {"question": "pump"}, "search takes: query, top_k"),
        ("search", '{"query": ', "not valid JSON"),
        ("search", {"query": "\ud800"}, "not valid JSON"),
        ("get_entity", {"name": "Maria Lopes"}, 'Did you mean "maria lopez"'),
        ("get_chunk", {"chunk_id": "0" * 20}, "search again"),
        ("summarize_document", {}, "Give document_name"),
        ("serch", {}, "Did you mean search"),
    ],
)
def test_an_error_tells_how_to_correct_the_call(tools, name, arguments, advice):
    reply = tools.respond(name, arguments)
    assert reply.is_error and advice in reply.text


def test_methods_raise(tools):
    with pytest.raises(NotFoundError):
        tools.read("nothing")
    with pytest.raises(InputError):
        tools.search("pump", rerank="some/model")


@pytest.mark.parametrize("max_tokens", [1, 30, 120, 700])
@pytest.mark.parametrize("own_tokenizer", [None, lambda text: len(text) // 2])
def test_every_reply_fits_the_budget(library, max_tokens, own_tokenizer):
    tools = DocumentTools(library, max_tokens=max_tokens, count_tokens=own_tokenizer)
    count = own_tokenizer or library.backend.embedder(library.backend.index().collection).budget_tokens
    extra = [("search", {"query": "long title wide"}), ("summarize_document", {"topic": "bread"}), ("read", {})]
    for name, arguments in [*CALLS.items(), *extra]:
        reply = tools.respond(name, arguments)
        assert count(reply.text) <= max_tokens, name
        assert max_tokens < 30 or not reply.data.get("cut") or "max_tokens" in reply.text


def test_pages_lose_nothing_even_inside_a_paragraph_or_a_list_of_labels(library):
    tools = DocumentTools(library, max_tokens=200, count_tokens=len)
    text = library.text("hr/handbook.md")
    parts = items(pages(tools, "read", {"document_id": "hr/handbook.md", "offset": 20}), "paragraphs")
    assert len(parts) > 5 and all(text[part["start"] :].startswith(part["content"]) for part in parts)
    assert "".join(part["content"] for part in parts) == "".join(
        p.text for p in library.paragraphs("hr/handbook.md")[20:]
    )
    replies = pages(DocumentTools(library, max_tokens=1000), "read_documents_metadata", {"document_names": ["wide"]})
    whole = "".join(part["content"] for part in items(replies, "documents"))
    assert all(f'"{value}"' in whole for value in WIDE.labels["tag"])


def test_the_pages_of_a_search_give_every_hit(library):
    hits = library.search("paid vacation days", top_k=20).hits
    replies = pages(DocumentTools(library, max_tokens=300), "search", CALLS["search"])
    assert len(replies) > 1
    assert [one["chunk_id"] for one in items(replies, "sections")] == [hit.chunk_id for hit in hits]


@pytest.mark.parametrize("most_clustered", [1500, 15])
def test_a_summary_is_the_opening_and_a_paragraph_of_each_topic(library, monkeypatch, most_clustered):
    monkeypatch.setattr(summaries, "MOST_CLUSTERED", most_clustered)
    tools = DocumentTools(library, summary_clusters=3)
    reply = tools.summarize_document("hr/handbook.md")
    opening, *typical = (paragraph["content"] for paragraph in reply.data["paragraphs"])
    assert opening.startswith("# Handbook") and reply == tools.summarize_document("hr/handbook.md")
    assert all(topic in text for topic, text in zip(TOPICS.values(), typical, strict=True))


def test_a_topic_summary_draws_on_summary_top_n_hits(library):
    for top_n in (4, 30):
        tools = DocumentTools(library, summary_top_n=top_n, min_similarity="off", max_tokens=700)
        data = tools.summarize_document(topic="Acme's rules and pumps").data
        places = [(one["document_id"], one["offset"]) for one in data["paragraphs"]]
        assert data["total"] == top_n and places == sorted(places) and not data["cut"]
    assert len({name.split("/")[0] for name, _ in places}) > 1


def test_k_means_finds_planted_clusters_and_bears_equal_points():
    chance = np.random.default_rng(5)
    planted = random.Random(5).choices(range(4), [8, 4, 2, 1], k=300)
    vectors = chance.normal(size=(4, 32))[planted] + chance.normal(scale=0.3, size=(300, 32))
    assert [{planted[row] for row in group} for group in clusters(vectors, 4)] == [{0}, {1}, {2}, {3}]
    assert clusters(np.ones((3, 8)), 5) == [[0, 1, 2]]


def test_leftovers_of_an_old_version_never_show(retriever, monkeypatch):
    retriever.add([Document("a", "# Old\n\nThe walrus visited Maria Lopez.")])
    [old] = retriever.paragraphs("a")
    monkeypatch.setattr(writer, "clear", lambda *_: None)  # as if it were killed after the switch
    retriever.add([Document("a", "# New\n\nThe otter swims.")])
    assert retriever.read(lambda index: index.search(passages.at_places([(old.version, 0)]))["hits"]["hits"])
    tools = DocumentTools(retriever)
    assert not tools.grep("walrus").data["matches"] and not tools.list_documents(query="walrus").data["total"]
    assert tools.respond("get_chunk", {"chunk_id": old.chunk_id}).is_error
    assert tools.respond("get_entity", {"name": "Maria Lopez"}).is_error
    for reply in (tools.outline("a"), tools.summarize_document("a"), tools.summarize_document(topic="walrus otter")):
        assert "New" in reply.text and "Old" not in reply.text


def test_long_names_cost_context_and_no_hit(retriever):
    names = [f"{'archive/2024/x9q7/' * 6}{number}.md" for number in range(4)]
    retriever.add(Document(name, HANDBOOK) for name in names)
    count = retriever.backend.embedder(retriever.backend.index().collection).budget_tokens
    hits, trimmed = retriever.search("bread", top_k=4).hits, 0
    for max_tokens in range(600, 1100, 100):
        reply = DocumentTools(retriever, max_tokens=max_tokens).search("bread", 4)
        shown = {chunk_id for section in reply.data["sections"] for chunk_id in section["chunk_ids"]}
        assert count(reply.text) <= max_tokens and {hit.chunk_id for hit in hits} <= shown
        trimmed += "weaker hits was cut" in reply.text
    assert trimmed
