"""Requests made up from the OpenAPI description, valid and not, never bring a server error."""

import pytest
import schemathesis
from hypothesis import HealthCheck, settings
from pdfs import make_pdf
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance
from servers import serving


@pytest.fixture(scope="module")
def served(make_shared_retriever, tmp_path_factory):
    retriever = make_shared_retriever(tool_set="all")
    retriever.upload("a.pdf", make_pdf("The notice is three months, says Halden Drives."), labels={"team": "legal"})
    with serving(retriever, tmp_path_factory.mktemp("keys")) as served:
        yield served


@pytest.fixture(scope="module")
def headers(served):
    return {"authorization": f"Bearer {served.key(write=True)}"}


@pytest.fixture(scope="module")
def description(served):
    config = schemathesis.Config.from_dict({"seed": 1, "phases": {"coverage": {"enabled": False}}})
    return schemathesis.openapi.from_url(f"{served.url}/openapi.json", config=config)


# /ready answers 503 by design while the models load.
schema = schemathesis.pytest.from_fixture("description").exclude(path="/ready")


@pytest.mark.slow
@schema.parametrize()
@settings(max_examples=15, suppress_health_check=list(HealthCheck))
def test_no_request_brings_a_server_error(case, headers):
    case.call_and_validate(headers=headers, checks=[not_a_server_error, response_schema_conformance])
