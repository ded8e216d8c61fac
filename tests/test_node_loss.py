"""Three nodes, three shards and a replica. A node is killed during ingest, and another during search."""

import json
import os
import subprocess
import sys
from collections import Counter
from contextlib import closing
from pathlib import Path

import pytest
from editions import assert_found_whole, assert_whole, edition, meanwhile
from folders import counts, write
from nodes import three_node_cluster, wait_for_green

from retriever import Retriever
from retriever.errors import ClusterError

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def nodes():
    with three_node_cluster() as nodes:
        yield nodes


def connect(nodes, collection):
    access = {"url": [node.url for node in nodes], "user": nodes[0].user, "password": nodes[0].password}
    return closing(Retriever(collection, shards=3, replicas=1, intents="without_intents", **access))


def test_a_writer_reads_its_own_writes_though_replicas_lag(nodes):
    lagging = {"index_patterns": ["retriever-lagging.*"], "template": {"settings": {"replication.type": "SEGMENT"}}}
    nodes[0].request("PUT", "/_index_template/lagging", lagging)
    with connect(nodes, "lagging") as retriever:
        retriever.add([])
        wait_for_green(nodes[0], 3)
        for number in range(6):
            retriever.add([edition(str(number % 3), number)])
            assert assert_whole(retriever, str(number % 3)) == number
        retriever.drop()


def test_three_workers_share_one_corpus(nodes, tmp_path):
    root = write(tmp_path / "corpus", {f"{n}.txt": f"Bulletin number b{n} is out." for n in range(45)})
    access = {"RETRIEVER_USER": nodes[0].user, "RETRIEVER_PASSWORD": nodes[0].password, "RETRIEVER_SHARDS": "3"}
    command = [Path(sys.executable).with_name("retriever"), "ingest", root, "-c", "shared", "--json"]
    workers = [
        subprocess.Popen(
            [*command, "--url", node.url, "--part", f"{n}/3"], env=os.environ | access, stdout=subprocess.PIPE
        )
        for n, node in enumerate(nodes, 1)
    ]
    added = [json.loads(worker.communicate()[0])["added"] for worker in workers]
    assert sum(added) == 45 and min(added) > 0
    with connect(nodes, "shared") as retriever:
        assert counts(retriever.sync(root)) == {"unchanged": 45}
        assert retriever.search("b17").hits[0].document_id == "corpus/17.txt"
        retriever.drop()


def test_acknowledged_documents_outlive_a_node(nodes):
    acknowledged, searches = {}, Counter()

    def write(round):
        editions = {f"{round}-{n}": round for n in range(9)} | {"changing": round}
        failed = {failure.name for failure in writer.add(edition(*pair) for pair in editions.items()).failed}
        acknowledged.update({name: number for name, number in editions.items() if name not in failed})

    def search(round):
        try:
            assert_found_whole(reader, "changing" if round % 2 else f"0-{round % 9}")
            searches["right"] += 1
        except ClusterError:
            searches["error"] += 1

    with connect(nodes, "loss") as writer, connect(nodes, "loss") as reader:
        write(0)
        wait_for_green(nodes[0], 3)
        holder = next(
            row["node"] for row in nodes[0].request("GET", "/_cat/shards/*loss*?format=json") if row["prirep"] == "p"
        )
        victim = next(node for node in nodes if node.name == holder)
        survivor = next(node for node in nodes if node is not victim)
        with meanwhile(lambda round: write(round + 1), search):
            for round in range(100, 106):
                if round == 102:
                    victim.kill()
                assert not writer.add([edition(f"beside-{round}", round)]).failed
                acknowledged[f"beside-{round}"] = round
        victim.restart()
        wait_for_green(survivor, 3)

        manager = survivor.request("GET", "/_cat/cluster_manager?format=json")[0]["node"]
        with meanwhile(search, search):
            next(node for node in nodes if node.name == manager).kill()
            write(200)
        assert {info.id: assert_whole(reader, info.id) for info in writer.documents()} == acknowledged
        assert_found_whole(reader, "changing")
    print(f"{len(acknowledged)} documents acknowledged and whole; searches: {dict(searches)}")
