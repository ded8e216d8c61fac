"""Changing a collection's model, analyzer or shards while it is in use."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest
from editions import assert_found_whole, assert_whole, edition, leftovers, meanwhile, text_of
from endpoints import MockEndpoint, mock_endpoint
from proxy import serving

from retriever import Document
from retriever.cluster import admin, handover
from retriever.cluster import index as index_module
from retriever.errors import ClusterError, InputError, ModelError
from retriever.models.runtimes import EndpointRuntime
from retriever.operations.reindex import reindex

KILLED_AT = """
import os, signal, sys
from retriever import Retriever
from retriever.cluster import handover
from retriever.operations.reindex import reindex
setattr(handover, sys.argv[2], lambda *_: os.kill(os.getpid(), signal.SIGKILL))
reindex(Retriever(sys.argv[1], shards=2))
"""


@pytest.fixture(scope="module")
def endpoint():
    """Serves the models small and large."""
    models = {"small": MockEndpoint(None), "large": MockEndpoint(None)}
    models["large"].dimension = 48
    with serving(lambda call: (200, models[(body := call.lines()[0])["model"]].reply(body))) as url:
        yield url


def entities(retriever):
    hits = retriever.backend.index().scan({"term": {"kind": "paragraph"}}, ["key", "offset"], _source=["entities"])
    return [hit["_source"] for hit in hits]


def everything(retriever):
    return entities(retriever), [
        (info, retriever.text(info.id), [replace(one, tokens=0) for one in retriever.paragraphs(info.id)])
        for info in retriever.documents()
    ]


def indices(retriever, direct):
    return list(direct.get(f"/retriever-{retriever.collection}.*").json())


@pytest.mark.parametrize("new_model", [False, True])
def test_all_that_was_stored_is_kept(make_retriever, endpoint, tmp_path, direct, new_model):
    from reportlab.pdfgen.canvas import Canvas

    (tmp_path / "notes.md").write_text(f"# Zoo\n\n## Walrus\n\n{text_of('notes', 3)}\n")
    pdf = Canvas(None)
    pdf.drawString(72, 700, "The otter has a page of its own.")
    before = make_retriever(keep_originals_mb=1)
    before.sync(tmp_path, source="zoo", labels={"team": "keepers"})
    before.upload("otter.pdf", pdf.getpdfdata())
    before.add([edition("a", 2, created_at="2024-03-31", labels={"due": "2025-02-01"}), Document("blank", " ")])
    stored, picture = everything(before), before.page_image("uploads/otter.pdf", 1)
    direct.put(f"/{indices(before, direct)[0]}/_alias/{before.collection}-own").raise_for_status()

    model = {"model": "small", "embedding_url": endpoint} if new_model else {}
    after = make_retriever(before.collection, shards=3, **model)
    outcome = reindex(after)

    assert (outcome.documents, outcome.embedded > 0) == (4, new_model)
    assert everything(after) == stored
    assert after.page_image("uploads/otter.pdf", 1) == picture
    assert [info.id for info in after.documents("due > 2025-01-01")] == ["a"]
    assert after.search("walrus", filter="team:keepers").hits[0].document_id == "zoo/notes.md"
    assert indices(after, direct) == list(direct.get(f"/{before.collection}-own").json()) == [outcome.index]
    again = after.sync(tmp_path, source="zoo")
    assert (again.unchanged, again.embedded, leftovers(after)) == (1, 0, {})


def test_settings_that_are_not_given_stay(make_retriever):
    first = make_retriever(language="german", synonyms=["auto, wagen"], quantize=True, replicas=0)
    first.add([Document("a", "Der Wagen steht in der Reisekostenabrechnung.")])
    layout = admin.layout_of(first.backend.connection, first.backend.index().collection)
    assert layout == {"language": "german", "synonyms": ["auto, wagen"], "quantize": True, "replicas": 0, "shards": 1}
    assert reindex(make_retriever(first.collection, shards=2)).layout == layout | {"shards": 2}
    assert first.search("Auto", mode="keyword").hits and first.search("Abrechnung", mode="keyword").hits
    assert first.search("Fahrzeug", mode="semantic", min_similarity="off").hits
    reindex(make_retriever(first.collection, language="english", synonyms=[]))
    assert not first.search("Auto Abrechnung", mode="keyword").hits


def test_a_paragraph_too_long_for_the_new_model_is_cut(make_retriever, endpoint, monkeypatch):
    retriever = make_retriever()
    retriever.add([Document("a", f"{'A short one, ' * 9}\n\n{'The keeper counts the seals again. ' * 15}\n")])
    text, (short, long) = retriever.text("a"), retriever.paragraphs("a")
    monkeypatch.setattr(EndpointRuntime, "max_tokens", 100)
    reindex(make_retriever(retriever.collection, model="small", embedding_url=endpoint))
    kept, *parts = retriever.paragraphs("a")
    assert (retriever.text("a"), kept.chunk_id) == (text, short.chunk_id)
    assert len(parts) > 1 and long.chunk_id not in {part.chunk_id for part in parts}
    assert all(text[part.start : part.end] == part.text for part in parts)


def test_searches_and_writes_go_on_and_follow_the_new_model(make_retriever, endpoint):
    named = make_retriever(model="small", embedding_url=endpoint, intents="without_intents")
    unnamed = make_retriever(named.collection, embedding_url=endpoint, intents="without_intents")
    named.add(edition(f"old-{number}", 0) for number in range(100))
    expected = dict.fromkeys((f"old-{number}" for number in range(100)), 0)

    def replace_and_add(round):
        report = named.add([edition("old-0", round + 1), edition(f"new-{round}", round)])
        assert (report.failed, report.added + report.updated + report.unchanged) == ([], 2)
        expected.update({"old-0": round + 1, f"new-{round}": round})

    def delete(round):
        assert not unnamed.delete([f"old-{round + 1}"]).failed
        expected.pop(f"old-{round + 1}", None)

    with meanwhile(replace_and_add, delete, lambda _: assert_found_whole(unnamed, "old-0")):
        reindex(make_retriever(named.collection, model="large", embedding_url=endpoint, shards=2))
        reindex(make_retriever(named.collection, shards=1))
    assert {info.id: assert_whole(named, info.id) for info in named.documents()} == expected
    assert_found_whole(named, "old-0", mode="semantic")
    assert (named.backend.index().collection.model.dimension, leftovers(named)) == (48, {})
    with pytest.raises(ModelError, match="embedded with the model large"):
        make_retriever(named.collection, model="small", embedding_url=endpoint).search("keeper")


def test_one_long_write_and_one_long_listing_span_a_reindex(make_retriever, endpoint, monkeypatch):
    retriever = make_retriever(model="small", embedding_url=endpoint)
    monkeypatch.setattr("retriever.ingest.pipeline.BATCH_DOCUMENTS", 2)
    monkeypatch.setattr(index_module, "PAGE_SIZE", 4)

    def documents():
        for number in range(9):
            if number == 5:
                reindex(make_retriever(retriever.collection, model="large", embedding_url=endpoint))
            yield edition(str(number), number)

    report = retriever.add(documents())
    assert (report.added, report.failed) == (9, [])
    listing = retriever.documents()
    first = next(listing)
    reindex(make_retriever(retriever.collection))
    assert [assert_whole(retriever, info.id) for info in (first, *listing)] == list(range(9))


@pytest.mark.slow
@pytest.mark.parametrize("step", ["pause_writes", "switch"])
def test_a_killed_reindex_leaves_a_working_collection(retriever, cluster, direct, step):
    retriever.add([edition("a", 1)])
    environment = os.environ | {f"RETRIEVER_{name.upper()}": value for name, value in cluster.items()}
    assert (
        subprocess.run([sys.executable, "-c", KILLED_AT, retriever.collection, step], env=environment).returncode == -9
    )
    assert_found_whole(retriever, "a")
    assert retriever.add([edition("a", 2)]).updated == 1
    reindex(retriever)
    assert (len(indices(retriever, direct)), assert_whole(retriever, "a")) == (1, 2)


def test_a_reindex_that_stalls_loses_to_a_writer_and_cannot_switch(make_retriever, direct, monkeypatch):
    retriever, switch = make_retriever(), handover.switch
    retriever.add([edition("a", 1)])

    def stall(*arguments):
        monkeypatch.setattr(handover, "LEASE_SECONDS", 0)
        assert retriever.add([edition("a", 2)]).updated == 1
        switch(*arguments)

    monkeypatch.setattr(handover, "switch", stall)
    with pytest.raises(ClusterError):
        reindex(make_retriever(retriever.collection))
    assert (len(indices(retriever, direct)), assert_whole(retriever, "a")) == (1, 2)


def test_a_second_reindex_is_refused(make_retriever, monkeypatch):
    retriever = make_retriever()
    retriever.add([edition("a", 1)])
    monkeypatch.setattr(handover, "LEASE_SECONDS", 6)

    def second(_):
        with pytest.raises(ClusterError, match="Another reindex"):
            reindex(make_retriever(retriever.collection))

    assert reindex(retriever, second).documents == 1


def test_a_failed_or_scoped_reindex_changes_nothing(make_retriever, direct):
    retriever = make_retriever()
    retriever.add([edition("a", 1)])
    before = indices(retriever, direct)
    with mock_endpoint() as failing, pytest.raises(ModelError):
        failing.status_for = lambda body: 401 if failing.texts else 200
        reindex(make_retriever(retriever.collection, model="failing", embedding_url=failing.url))
    with pytest.raises(InputError, match="would lose what is hidden"):
        reindex(retriever.within("datasource_name:other"))
    assert indices(retriever, direct) == before
    assert retriever.add([edition("a", 2)]).updated == 1
