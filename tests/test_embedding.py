"""The three ways to embed, and a collection that keeps to its model."""

import pytest
from endpoints import mock_endpoint
from folders import counts, found, paragraphs

from retriever import Document
from retriever.errors import ModelError

TOPICS = [
    Document("car", "The mechanic repaired the engine of the car."),
    Document("cake", "Bake the cake in an oven."),
]


@pytest.fixture
def endpoint():
    with mock_endpoint() as endpoint:
        yield endpoint


@pytest.fixture
def remote(make_retriever, endpoint):
    def make(collection=None, model="words", **settings):
        return make_retriever(collection, model=model, embedding_url=endpoint.url, endpoint_timeout=0.5, **settings)

    return make


def best(retriever, question):
    return retriever.search(question, mode="semantic", intents="without_intents").hits[0].document_id


def test_the_default_model(retriever):
    retriever.add(TOPICS)
    assert (best(retriever, "automobile"), best(retriever, "dessert recipe")) == ("car", "cake")


@pytest.mark.extras
def test_sentence_transformers_shares_a_collection_with_onnx(make_retriever):
    full = make_retriever(model_runtime="sentence-transformers")
    light = make_retriever(full.collection)
    full.add(TOPICS[:1])
    light.add(TOPICS[1:])
    assert type(full.backend.embedder(full.backend.index().collection).runtime).__name__.startswith("Sentence")
    assert [best(one, word) for one in (full, light) for word in ("automobile", "dessert")] == ["car", "cake"] * 2


def test_an_endpoint(remote, endpoint):
    retriever = remote(embedding_api_key="secret")
    retriever.add(TOPICS)
    assert (best(retriever, "mechanic engine"), best(retriever, "bake oven")) == ("car", "cake")
    path, headers, body = endpoint.requests[-1]
    assert (path, headers["Authorization"], body["model"]) == ("/v1/embeddings", "Bearer secret", "words")


def test_each_role_gets_its_prefix_once(remote, endpoint):
    retriever = remote(model="intfloat/e5-small-v2")
    retriever.add([Document("a", "fern")])
    best(retriever, "fern")
    assert endpoint.texts == ["passage: fern", "query: fern"]


@pytest.mark.parametrize("other", [{"model": "other-words"}, {"query_prefix": "find: "}])
def test_another_model_of_the_same_size_is_refused(remote, other):
    first = remote()
    first.add(TOPICS)
    second = remote(first.collection, **other)
    with pytest.raises(ModelError, match="embedded with the model words"):
        second.add([Document("new", "New.")])
    with pytest.raises(ModelError, match="embedded with the model words"):
        best(second, "engine")


def test_vectors_of_another_size_are_never_reused(remote, endpoint):
    retriever = remote()
    retriever.add(TOPICS)
    endpoint.dimension = 64
    with pytest.raises(ModelError, match="64 dimensions"):
        retriever.add([Document("new", "New.")])
    retriever.drop()
    assert retriever.add(TOPICS).embedded == 2
    assert best(retriever, "mechanic engine") == "car"


def test_a_failed_update_keeps_the_old_version(remote, endpoint):
    retriever = remote()
    retriever.add([Document("a", "An otter.")])
    endpoint.status_for = lambda body: 500
    with pytest.raises(ModelError, match="500"):
        retriever.add([Document("a", "A walrus.")])
    assert (found(retriever, "otter"), found(retriever, "walrus")) == (["a"], [])


def test_a_text_that_the_model_refuses_fails_its_document_alone(remote, endpoint):
    endpoint.status_for = lambda body: 400 if any("poison" in text for text in body["input"]) else 200
    report = remote().add([*TOPICS, Document("bad", paragraphs("good", "poison"))])
    assert (counts(report), report.failed[0].name) == ({"added": 2, "failed": 1}, "bad")
