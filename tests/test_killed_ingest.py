"""kill -9 at random moments of a sync, with a reader at work throughout."""

import json
import random
import subprocess
import sys
from pathlib import Path

import pytest
from editions import assert_found_whole, assert_whole, leftovers, meanwhile, text_of

pytestmark = pytest.mark.slow
KILLS, KILLS_BETWEEN_CHECKS, REQUESTS_IN_A_SYNC = 50, 25, 36
LASTING, PASSING = [f"lasting-{n}" for n in range(8)], [f"passing-{n}" for n in range(4)]


def contents(retriever):
    return {
        info.id: (info.labels, info.size, [(one.chunk_id, one.text) for one in retriever.paragraphs(info.id)])
        for info in retriever.documents()
    }


def test_no_kill_shows_or_leaves_a_broken_document(make_retriever, cluster, tmp_path):
    chance, folder = random.Random(9), tmp_path / "reports"
    retriever = make_retriever(intents="without_intents")
    folder.mkdir()

    def edit_files():
        for name in LASTING + PASSING:
            (folder / f"{name}.txt").write_text(text_of(name, chance.randrange(6)))
        for name in chance.sample(PASSING, 2):
            (folder / f"{name}.txt").unlink()

    def read(round):
        retriever.backend.connection.request("POST", f"/{retriever.backend.index().collection.index}/_refresh")
        document_id = f"reports/{LASTING[round % len(LASTING)]}.txt"
        assert_found_whole(retriever, document_id)
        assert_whole(retriever, document_id)

    edit_files()
    retriever.sync(folder)
    settings = json.dumps(cluster | {"collection": retriever.collection})
    command = [sys.executable, Path(__file__).with_name("doomed_sync.py"), settings, folder]
    kills = most_left = 0
    with (
        subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as syncs,
        meanwhile(read) as reads,
    ):
        while kills < KILLS:
            edit_files()
            print([chance.randrange(REQUESTS_IN_A_SYNC), chance.uniform(0, 0.03)], file=syncs.stdin, flush=True)
            outcome = int(syncs.stdout.readline())
            assert outcome in (0, -9)
            kills += outcome == -9
            most_left = max(most_left, leftovers(retriever)["paragraph"])
            if outcome and kills % KILLS_BETWEEN_CHECKS == 0:
                clean = make_retriever()
                assert not clean.sync(folder).failed and not retriever.sync(folder).failed
                assert (contents(retriever), leftovers(retriever)) == (contents(clean), {})
    assert most_left, "no kill hit the middle of a write"
    print(f"{kills} kills, {reads[0]} searches, up to {most_left} stray paragraphs between syncs")
