"""Documents whose every paragraph names its edition, so that a mixed or partial one shows at a glance."""

import re
import threading
from collections import Counter
from contextlib import contextmanager

from retriever import Document
from retriever.cluster.stored import key_in


def text_of(name, edition):
    """Editions differ in length too, so that a longer one's tail would outlive it."""
    filler = "The keeper counted the animals at dawn and wrote the number into the big green ledger by the door."
    return "\n\n".join(f"Report {name}, edition {edition}, part {part}. {filler}" for part in range(2 + edition % 4))


def edition(name, number, **fields):
    return Document(name, text_of(name, number), **fields)


def edition_in(text):
    (number,) = set(re.findall(r"edition (\d+)", text))
    return int(number)


def assert_whole(retriever, name):
    text = retriever.text(name)
    assert text == text_of(name.removesuffix(".txt").rpartition("/")[2], edition_in(text))
    return edition_in(text)


def assert_found_whole(retriever, document_id, **options):
    """A search of one document gives all of one edition, and nothing of another."""
    result = retriever.search("keeper ledger", filter=f'$item_id:"{document_id}"', min_similarity="off", **options)
    text = "\n\n".join(hit.text for hit in sorted(result.hits, key=lambda hit: hit.offset))
    assert text == text_of(document_id.removesuffix(".txt").rpartition("/")[2], edition_in(text))
    assert {edition_in(section.content) for section in result.sections} == {edition_in(text)}


def leftovers(retriever):
    """How many stored objects, by kind, belong to no current document."""
    index = retriever.backend.index()
    stored = [hit["_source"] for hit in index.scan(None, ["key", "kind", "place"], _source=["kind", "version"])]
    current = {one["version"] for one in stored if one["kind"] == "document"}
    assert len(set(map(key_in, current))) == len(current)
    stray = (one for one in stored if one["kind"] not in ("source", "failures") and one.get("version") not in current)
    return Counter(one["kind"] for one in stray)


@contextmanager
def meanwhile(*actions):
    """Repeats each action in a thread of its own, and raises what it raised. Yields how often each has run."""
    stop, errors, rounds = threading.Event(), [], [0] * len(actions)

    def repeat(place):
        try:
            while not (rounds[place] and stop.wait(0.02)):
                actions[place](rounds[place])
                rounds[place] += 1
        except BaseException as error:
            errors.append(error)

    threads = [threading.Thread(target=repeat, args=(place,)) for place in range(len(actions))]
    for thread in threads:
        thread.start()
    try:
        yield rounds
    finally:
        stop.set()
        for thread in threads:
            thread.join()
    for error in errors:
        raise error
