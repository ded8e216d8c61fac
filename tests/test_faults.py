"""A cluster that misbehaves: each call gives the right answer or a clear error, and loses nothing."""

import json
import random
import threading
import uuid
from contextlib import suppress

import pytest
from editions import assert_found_whole, assert_whole, edition, leftovers, meanwhile
from proxy import RESET

from retriever.cluster import sweeping
from retriever.errors import ClusterError, NotFoundError

BUSY = {"type": "rejected_execution_exception", "reason": "the queue is full"}


def is_search(call):
    return "search/template" in call.path


def writes(kind):
    return lambda call: "/_bulk" in call.path and f'"kind":"{kind}"'.encode() in call.body


def losing_the_answer(proxy, meanwhile=lambda: None):
    def answer(call):
        proxy.forward(call)
        meanwhile()
        return RESET

    return answer


def refusing_items(proxy, document_id, status, error):
    """Passes on the rest of a bulk write."""

    def answer(call):
        rows = call.lines()
        pairs = list(zip(rows[::2], rows[1::2], strict=True))
        kept = [pair for pair in pairs if pair[1]["document_id"] != document_id]
        call.body = b"".join(json.dumps(row).encode() + b"\n" for pair in kept for row in pair)
        items = iter(proxy.forward(call)[1]["items"] if kept else ())
        refused = {"index": {"status": status, "error": error}}
        return 200, {"errors": True, "items": [next(items) if pair in kept else refused for pair in pairs]}

    return answer


@pytest.fixture
def proxied(make_retriever, proxy):
    retriever = make_retriever(url=proxy.url, intents="without_intents")
    retriever.add([edition("a", 1)])
    return retriever


def test_passing_faults_are_ridden_out(proxied, proxy):
    chance = random.Random(8)
    faults = [lambda call, status=status: (status, {"error": BUSY}) for status in (429, 502, 503, 504)]
    faults += [lambda call: RESET, losing_the_answer(proxy)]
    proxy.fault = lambda call: (chance.choice(faults) if chance.random() < 0.3 else proxy.forward)(call)
    for number in range(2, 6):
        report = proxied.add([edition("a", number), edition(f"new-{number}", number)])
        assert (report.added, report.updated, report.failed) == (1, 1, [])
        assert assert_whole(proxied, "a") == assert_whole(proxied, f"new-{number}") == number
        assert_found_whole(proxied, "a")
    assert proxied.delete(["a"]).removed == 1
    assert not leftovers(proxied)


@pytest.mark.parametrize(("status", "repeated"), [(429, True), (503, True), (400, False), (403, False), (500, False)])
def test_only_passing_faults_are_repeated_and_only_until_the_deadline(make_retriever, proxy, status, repeated):
    proxy.fault = lambda call: (status, {"error": BUSY})
    with pytest.raises(ClusterError, match="queue is full"):
        make_retriever(url=proxy.url, timeout=1).backend.connection.request("GET", "/_cluster/health")
    assert (len(proxy.calls) > 1) == repeated


def test_a_slow_answer_ends_at_the_deadline(make_retriever, proxied, proxy):
    impatient, released = make_retriever(proxied.collection, url=proxy.url, timeout=2), threading.Event()
    proxy.spoil(is_search, lambda call: released.wait() and RESET)
    with pytest.raises(ClusterError, match="did not answer in time"):
        impatient.search("keeper", intents="without_intents")
    released.set()
    assert_found_whole(proxied, "a")


@pytest.mark.parametrize(
    "damage",
    [
        {"_shards": {"total": 3, "successful": 2, "failed": 1, "failures": [{"reason": BUSY}]}},
        {"_shards": {"total": 3, "successful": 2, "failed": 0}},
        {"timed_out": True},
    ],
)
def test_a_partial_answer_is_an_error(proxied, proxy, damage):
    def partial(call):
        status, reply = proxy.forward(call)
        for part in reply.get("responses", [reply]):
            part.update(damage, hits={"hits": []})
        return status, reply

    proxy.spoil(is_search, partial)
    assert_found_whole(proxied, "a")
    proxy.spoil(lambda call: "search" in call.path, partial, times=1000)
    for read in (
        lambda: proxied.search("keeper"),
        lambda: proxied.search("keeper", fusion="python"),
        lambda: proxied.text("a"),
        lambda: list(proxied.documents()),
    ):
        with pytest.raises(ClusterError, match="only in part"):
            read()


@pytest.mark.parametrize("kind", ["paragraph", "document"])
def test_an_item_rejected_inside_a_200_fails_its_document_alone(proxied, proxy, kind):
    error = {"type": "mapper_parsing_exception", "reason": "failed to parse"}
    proxy.spoil(writes(kind), refusing_items(proxy, "a", 400, error))
    report = proxied.add([edition(name, 2) for name in "abc"])
    assert (report.added, [failure.name for failure in report.failed]) == (2, ["a"])
    assert [assert_whole(proxied, name) for name in "abc"] == [1, 2, 2]
    assert not leftovers(proxied)


@pytest.mark.parametrize("kind", ["paragraph", "document"])
def test_an_item_that_meets_429_is_stored_once(proxied, proxy, kind):
    proxy.spoil(writes(kind), refusing_items(proxy, "d", 429, BUSY), times=2)
    assert proxied.add([edition(name, 2) for name in "bcdef"]).added == 5
    assert [assert_whole(proxied, name) for name in "bcdef"] == [2] * 5
    assert not leftovers(proxied)


def test_a_bulk_write_too_large_for_a_proxy_is_split(proxied, proxy):
    proxy.spoil(lambda call: "/_bulk" in call.path and len(call.body) > 10_000, lambda call: (413, b""), times=100)
    assert proxied.add([edition(name, 3) for name in "bcd"]).added == 3
    assert [assert_whole(proxied, name) for name in "bcd"] == [3] * 3


@pytest.mark.parametrize("name", ["a", "new"])
@pytest.mark.parametrize("rival", ["replaces", "deletes"])
def test_a_repeated_switch_never_revives_a_version_that_a_rival_removed(make_retriever, proxied, proxy, name, rival):
    other = make_retriever(proxied.collection)
    act = (lambda: other.add([edition(name, 3)])) if rival == "replaces" else (lambda: other.delete([name]))
    proxy.spoil(writes("document"), losing_the_answer(proxy, act))
    assert not proxied.add([edition(name, 2)]).failed
    editions = {info.id: assert_whole(proxied, info.id) for info in proxied.documents()}
    assert editions.get(name) == (3 if rival == "replaces" else None)
    assert not leftovers(proxied)


def test_two_writers_leave_one_whole_version(make_retriever):
    first = make_retriever(intents="without_intents")
    second, names = make_retriever(first.collection), ["a", "b", "c"]
    first.add(edition(name, 0) for name in names)

    def write(retriever, number):
        assert not retriever.add(edition(name, number) for name in names).failed
        assert not retriever.delete(names[1:] if number % 3 else []).failed

    def read(_):
        assert_found_whole(first, "a")
        with suppress(NotFoundError):
            assert_whole(first, "b")

    with meanwhile(lambda round: write(second, 2 * round + 2), read):
        for number in range(1, 17, 2):
            write(first, number)
    assert [assert_whole(first, info.id) for info in first.documents()]
    assert not leftovers(first)


def test_what_an_unanswered_write_left_is_hidden_and_goes_after_the_grace_time(
    make_retriever, proxied, proxy, monkeypatch
):
    proxy.spoil(writes("document"), lambda call: RESET, times=1000)
    with pytest.raises(ClusterError, match="cannot be reached"):
        make_retriever(proxied.collection, url=proxy.url, timeout=2).add([edition("a", 2)])
    proxied.add([])
    assert leftovers(proxied) == {"journal": 1, "paragraph": 4}
    assert_found_whole(proxied, "a")
    monkeypatch.setattr(sweeping, "GRACE_SECONDS", 0)
    proxied.add([])
    assert (assert_whole(proxied, "a"), leftovers(proxied)) == (1, {})


@pytest.mark.parametrize("block", ["write", "read_only_allow_delete"])
def test_a_read_only_index_refuses_writes_and_still_answers(retriever, direct, block):
    retriever.add([edition("a", 1)])
    path = f"/{retriever.backend.index().collection.index}/_settings"
    direct.put(path, json={f"index.blocks.{block}": True}).raise_for_status()
    for write in (lambda: retriever.add([edition("a", 2)]), lambda: retriever.delete(["a"])):
        with pytest.raises(ClusterError, match="read-only"):
            write()
    assert_found_whole(retriever, "a")
    direct.put(path, json={f"index.blocks.{block}": None}).raise_for_status()
    assert retriever.add([edition("a", 2)]).updated == 1


def test_deleted_templates_and_pipelines_are_put_back(make_retriever, direct):
    retriever = make_retriever(prefix=f"test_{uuid.uuid4().hex[:8]}")
    retriever.add([edition("a", 1), edition("b", 1)])
    profiles = retriever.backend.profiles
    paths = [stored.path for stored in (profiles.pipeline, *profiles.templates.values())]
    try:
        for fusion in ("auto", "python"):
            expected = retriever.search("keeper of Report a", fusion=fusion).hits
            for path in paths:
                direct.delete(path)
                assert retriever.search("keeper of Report a", fusion=fusion).hits == expected
    finally:
        for path in paths:
            direct.delete(path)


def test_a_drop_during_a_write_is_an_error_and_creates_nothing(make_retriever, proxied, proxy, direct):
    proxy.spoil(writes("paragraph"), lambda call: make_retriever(proxied.collection).drop() or proxy.forward(call))
    with pytest.raises(NotFoundError):
        proxied.add([edition("a", 2)])
    assert direct.get(f"/retriever-{proxied.collection}*").json() == {}
