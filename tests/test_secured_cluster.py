"""Over TLS, as the two least-privilege users, and under document-level security."""

import io
import json
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import chained
import pytest
from editions import assert_found_whole, assert_whole, edition
from nodes import assert_exact_scores_equal_approximate, run_portable_tests, tls_node
from reportlab.pdfgen.canvas import Canvas

from retriever import Document, DocumentTools, Retriever
from retriever.errors import ClusterError, NotFoundError
from retriever.operations.doctor import examine
from retriever.operations.install import install
from retriever.operations.reindex import reindex
from retriever.operations.roles import restricted_example, roles

pytestmark = pytest.mark.slow
API = "/_plugins/_security/api"
PASSWORD = "Plain-Tëst-Phrase-81"
HR = {"team": "hr"}


@pytest.fixture(scope="module")
def secured():
    """Installed by an administrator, with the users reader and writer."""
    with tls_node() as (node, authority):
        reach = {"url": node.url, "ca_file": authority.ca_file}

        def user(name, *granted):
            body = {"password": PASSWORD, "opendistro_security_roles": granted}
            node.request("PUT", f"{API}/internalusers/{name}", body)
            return reach | {"user": name, "password": PASSWORD}

        admin = reach | {"user": node.user, "password": node.password}
        with Retriever(**admin) as retriever:
            list(install(retriever.backend, all_collections=True))
        reader, writer = user("reader", "retriever-reader"), user("writer", "retriever-writer")
        yield SimpleNamespace(node=node, authority=authority, user=user, admin=admin, reader=reader, writer=writer)


@pytest.fixture(scope="module")
def cluster(secured):
    return secured.writer


@pytest.fixture(scope="module")
def vault(secured, make_shared_retriever):
    """2,000 paragraphs. The 10 that team hr may see are the farthest from the question."""
    admin = make_shared_retriever("vault", keep_originals_mb=1, **secured.admin)
    admin.add(
        Document(f"secret-{n}", f"Secret pump repair manual {n % 40}.", labels={"team": "it"}) for n in range(1989)
    )
    admin.add(Document(f"open-{n}", f"Lemon cake recipe {n}, and no repair.", labels=HR) for n in range(9))
    for name, labels in (("open", HR), ("secret", {"team": "it"})):
        pdf = Canvas(io.BytesIO())
        pdf.drawString(72, 700, f"The {name} leaflet on repair.")
        assert admin.upload(f"{name}.pdf", pdf.getpdfdata(), labels=labels).added == 1
    name, role = restricted_example(admin.settings)
    secured.node.request("PUT", f"{API}/roles/{name}", role)
    return SimpleNamespace(admin=admin, role=name, open={f"open-{n}" for n in range(9)} | {"uploads/open.pdf"})


def found(retriever, **options):
    result = retriever.search("pump repair", min_similarity="off", top_k=50, **options)
    return {hit.document_id for hit in result.hits} | {section.document_id for section in result.sections}


def test_the_writer_does_all_its_work_and_the_reader_only_reads(secured, make_retriever):
    writer = make_retriever()
    reader = make_retriever(writer.collection, **secured.reader)
    assert writer.add([edition("a", 1), edition("b", 1)]).added == 2
    assert reindex(make_retriever(writer.collection, shards=2)).documents == 2
    assert (writer.add([edition("a", 2)]).updated, writer.delete(["b"]).removed) == (1, 1)
    assert_found_whole(reader, "a")
    for write in (lambda: reader.add([edition("a", 3)]), lambda: reader.delete(["a"]), reader.drop):
        with pytest.raises(ClusterError, match="no permissions"):
            write()
    assert assert_whole(reader, "a") == 2
    for user, rights in ((reader, "read only"), (writer, "read and write")):
        findings = {finding.subject: finding for finding in examine(user.backend)}
        assert all(finding.ok for finding in findings.values()) and findings["rights"].text.startswith(rights)
    with pytest.raises(ClusterError, match="administrator"):
        list(install(writer.backend))


def test_a_writer_takes_a_collection_back_from_a_killed_reindex(secured, retriever):
    retriever.add([edition("a", 1)])
    script = "from retriever import Retriever; from retriever.cluster import handover; import os, sys, json\n"
    script += "from retriever.operations.reindex import reindex; handover.switch = lambda *_: os._exit(9)\n"
    script += "reindex(Retriever(**json.loads(sys.argv[1])))"
    settings = json.dumps(secured.writer | {"collection": retriever.collection}, default=str)
    assert subprocess.run([sys.executable, "-c", script, settings]).returncode == 9
    assert retriever.add([edition("a", 2)]).updated == 1


def test_roles_cover_their_own_names_and_no_longer_ones(secured, make_retriever):
    own, longer = make_retriever("team"), make_retriever("team-b")
    longer.add([edition("a", 1)])
    name, role = list(roles(own.settings).items())[1]
    secured.node.request("PUT", f"{API}/roles/{name}", role)
    narrow = secured.user("narrow", name)
    assert make_retriever("team", **narrow).add([edition("a", 1)]).added == 1
    for collection, user, prefix in (("team-b", narrow, "retriever"), ("team", secured.writer, "retriever_b")):
        with Retriever(collection, prefix=prefix, **user) as outsider, pytest.raises(ClusterError, match="permissions"):
            outsider.text("a")


def test_a_missing_template_or_pipeline_sends_a_reader_to_the_operator(secured, vault, make_shared_retriever):
    reader = make_shared_retriever("vault", **secured.reader)
    assert reader.search("pump").stats["fusion"] == "native"
    for stored in (reader.backend.profiles.templates["expansion"], reader.backend.profiles.pipeline):
        secured.node.request("DELETE", stored.path)
        with pytest.raises(ClusterError, match="`retriever install`"):
            reader.search("pump")
        assert [finding.subject for finding in examine(reader.backend) if not finding.ok] == ["templates"]
        list(install(vault.admin.backend))
        assert reader.search("pump").hits


def test_a_client_certificate_logs_in(secured, vault):
    certificate, key = secured.authority.client_certificate("carla")
    secured.node.request("PUT", f"{API}/rolesmapping/retriever-reader", {"users": ["carla"]})
    reach = {"url": secured.node.url, "ca_file": secured.authority.ca_file}
    with Retriever("vault", client_cert=certificate, client_key=key, **reach) as retriever:
        assert retriever.search("lemon cake").hits[0].document_id in vault.open


def test_a_restricted_user_gets_all_ten_paragraphs_and_nothing_else(secured, vault, make_shared_retriever):
    user = make_shared_retriever("vault", **secured.user("hanna", vault.role))
    for options in ({}, {"mode": "keyword"}, {"mode": "semantic"}, {"strategy": "precise"}, {"filter": "team:*"}):
        assert found(user, **options) == vault.open
    assert {info.id for info in user.documents()} == {info.id for info in user.documents("repair")} == vault.open
    assert user.page_image("uploads/open.pdf", 1)
    for read in (user.text, user.paragraphs, lambda id: user.page_image(id, 1)):
        with pytest.raises(NotFoundError):
            read("uploads/secret.pdf")
    tools = DocumentTools(user)
    for reply in (
        tools.grep(pattern="repair"),
        tools.list_documents(),
        tools.list_all_documents(),
        tools.query_all_documents(question="What did Lemon say about the pump repair in 2024?"),
    ):
        assert "open-3" in reply.text and "secret" not in reply.text.lower()
    assert "1989" not in tools.list_sources().text.replace(",", "")
    assert "_msearch/template" not in user.backend.connection.forbidden
    assert len(found(vault.admin) - vault.open) > 40


def test_a_restricted_user_hops_as_a_filter_would(secured, make_retriever):
    admin = make_retriever(**secured.admin)
    admin.add(replace(one, labels={} if one.id == "ingrid" else HR) for one in chained.documents())
    secured.node.request("PUT", f"{API}/roles/hopping", restricted_example(admin.settings)[1])
    user = make_retriever(admin.collection, strategy="precise", **secured.user("hopper", "hopping"))
    assert b"Trondheim" not in user.search(chained.WHO_APPROVED, top_k=50).to_json()
    result = user.search(chained.WHERE_BASED, top_k=2, explain=True)
    assert [(hit.document_id, hit.hop) for hit in result.hits] == [("falcon", 0), ("brandvold", 1)]
    # The security plugin rewrites the query, and must not lose the named queries that score the question's words.
    filtered = admin.search(chained.WHERE_BASED, strategy="precise", filter="team:hr", top_k=2)
    assert result.relations[0].weight == pytest.approx(filtered.relations[0].weight, abs=0.02)


@pytest.mark.parametrize("options", [{}, {"fusion": "python"}, {"mode": "semantic", "intents": "without_intents"}])
@pytest.mark.parametrize("batches", [True, False])
def test_a_new_restriction_holds_from_the_next_search(secured, vault, make_shared_retriever, options, batches):
    _, role = restricted_example(vault.admin.settings)
    if not batches:  # as the plugin's built-in read-only roles have it
        role["cluster_permissions"] = ["cluster_composite_ops_ro"]
        role["index_permissions"][0]["allowed_actions"] = ["read"]
    unrestricted = role | {"index_permissions": [role["index_permissions"][0] | {"dls": ""}]}
    secured.node.request("PUT", f"{API}/roles/changing", unrestricted)
    user = make_shared_retriever("vault", **secured.user("ida", "changing"))
    assert found(user, **options) - vault.open
    secured.node.request("PUT", f"{API}/roles/changing", role)
    assert found(user, **options) == vault.open


def test_exact_scores_are_on_the_scale_of_k_nn(retriever):
    retriever.add(Document(text, text) for text in ("The car is at the garage.", "Fixing a truck.", "Lemon cake."))
    assert_exact_scores_equal_approximate(retriever)


def test_search_filters_and_ingest(secured):
    settings = {f"retriever_{name}": value for name, value in secured.writer.items()}
    run_portable_tests(test_reader=f"reader:{PASSWORD}", **settings)
