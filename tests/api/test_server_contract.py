"""The OpenAPI and AsyncAPI documents: that they are current, and that the real server keeps to them."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from fastapi.routing import APIRoute

from mien import MienError
from mien.api import examples, problems, routes, spec
from support import ROOT
from support.media import encoded
from support.serving import ask, framed, serving, validate


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("server"), "--token=operator") as running:
        yield running


@pytest.mark.parametrize("name", ["openapi.json", "asyncapi.json"])
def test_the_committed_document_is_the_one_that_is_served(server, name):
    committed = json.loads((ROOT / "openapi" / name).read_bytes())
    assert committed == server.request("GET", f"/{name}").json(), "run: python -m mien.api.spec openapi"


def test_every_route_is_described():
    described = {operation["operationId"] for path in spec.openapi()["paths"].values() for operation in path.values()}
    assert described == {
        route.name for route in routes.router.routes if isinstance(route, APIRoute) and route.include_in_schema
    }


@pytest.mark.parametrize("name", examples.BY_SCHEMA)
def test_each_example_fits_its_schema(name):
    document = spec.openapi() if name in spec.openapi()["components"]["schemas"] else spec.asyncapi()
    validate(document, name, examples.BY_SCHEMA[name])


def test_every_option_and_parameter_is_described():
    options = spec.openapi()["components"]["schemas"]["Options"]["properties"]
    operations = [operation for path in spec.openapi()["paths"].values() for operation in path.values()]
    parameters = {each["name"]: each for one in operations for each in one["parameters"] if each["in"] == "query"}
    assert [name for name, each in (*options.items(), *parameters.items()) if not each.get("description")] == []


def test_each_error_response_shows_an_example_of_its_own_status():
    responses = [each["responses"] for path in spec.openapi()["paths"].values() for each in path.values()]
    errors = [(int(status), response) for each in responses for status, response in each.items() if int(status) >= 400]
    assert len(errors) > 50
    for status, response in errors:
        example = response["content"][problems.MEDIA_TYPE]["example"]
        validate(spec.openapi(), "Problem", example)
        assert example["status"] == problems.status_of(MienError(example["code"], "")) == status


def test_the_stream_takes_the_documents_examples_and_its_replies_fit_the_schemas(server, portrait):
    examples_of = examples.BY_SCHEMA
    with server.stream(additional_headers={"authorization": "Bearer operator"}) as stream:
        for name in ("AuthCommand", "ResetCommand", "RulesCommand", "BaselineCommand", "CalibrateCommand"):
            stream.send(json.dumps(examples_of[name]))
        validate(spec.asyncapi(), "PongReply", ask(stream, examples_of["PingCommand"]))
        for index in range(40):
            validate(spec.asyncapi(), "FrameResult", ask(stream, framed(encoded(portrait), index, index / 25)))
        validate(spec.asyncapi(), "BaselineReply", ask(stream, {"type": "baseline"}))
        validate(spec.asyncapi(), "ErrorReply", ask(stream, b"words"))


def test_schemathesis_finds_no_fault(server, tmp_path):
    checks = [
        "not_a_server_error",
        "status_code_conformance",
        "content_type_conformance",
        "response_schema_conformance",
        "unsupported_method",
        "use_after_free",
        "ensure_resource_availability",
    ]
    command = [
        Path(sys.executable).with_name("schemathesis"),
        "run",
        f"{server.url}/openapi.json",
        "--header=Authorization: Bearer operator",
        f"--checks={','.join(checks)}",
        "--exclude-path=/v1/videos",  # Each of its requests starts a process.
        "--max-examples=15",
        "--seed=1",
        "--suppress-health-check=all",
        "--request-timeout=100",
    ]
    environment = os.environ | {"no_proxy": "127.0.0.1"}
    ended = subprocess.run(command, cwd=tmp_path, env=environment, capture_output=True, text=True, check=False)
    assert ended.returncode == 0, ended.stdout + ended.stderr
    assert (
        server.request("GET", "/metrics", headers={"authorization": "Bearer operator"}).text.count('status="201"') == 2
    )
