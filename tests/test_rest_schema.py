"""Requests made up from the OpenAPI description, valid and not, never bring a server error."""

import pytest
from hypothesis import HealthCheck, Phase, given, settings
from pdfs import make_pdf
from servers import serving

EXAMPLES = 12


@pytest.mark.slow
def test_no_request_brings_a_server_error(make_retriever, tmp_path):
    import schemathesis
    from schemathesis.specs.openapi.checks import response_schema_conformance

    retriever = make_retriever(tool_set="all")
    retriever.upload("a.pdf", make_pdf("The notice is three months, says Halden Drives."), labels={"team": "legal"})
    checks, statuses = [schemathesis.checks.not_a_server_error, response_schema_conformance], set()

    def try_out(operation, mode):
        @settings(max_examples=EXAMPLES, suppress_health_check=list(HealthCheck), phases=[Phase.generate])
        @given(operation.as_strategy(generation_mode=mode))
        def call(case):
            statuses.add(case.call_and_validate(headers=headers, checks=checks).status_code)

        call()

    with serving(retriever, tmp_path) as served:
        headers = {"authorization": f"Bearer {served.key(write=True)}"}
        # /ready answers 503 by design while the models load.
        description = schemathesis.openapi.from_url(f"{served.url}/openapi.json").exclude(path="/ready")
        for operation in (found.ok() for found in description.get_all_operations()):
            try_out(operation, schemathesis.GenerationMode.POSITIVE)
            if operation.body or operation.query:
                try_out(operation, schemathesis.GenerationMode.NEGATIVE)
    assert statuses >= {200, 404, 422}
