"""Real documents: what is imported loads, and openapi-core accepts the requests that reach the service."""

import json
import os
import random
import re
from pathlib import Path
from urllib.parse import parse_qsl

import pytest
from openapi_core import Config, OpenAPI
from openapi_core.testing import MockRequest
from ruamel.yaml import YAML

from checkrein.errors import InvalidInputError

FOLDER = Path(os.environ.get("CHECKREIN_TEST_DATA", "absent")) / "openapi"
REQUESTS_EACH = int(os.environ.get("CHECKREIN_TEST_REQUESTS", "3"))
TEXTS = ["plain", "two words & more", "\N{SNOWMAN}=1+1", "09:30", "payTo", "YWJj"]
FORMATS = {
    "date": "2027-01-04",
    "date-time": "2027-01-04T12:00:00Z",
    "email": "someone@example.com",
    "uuid": "3f2c1a9e-8d4b-4c6a-9e1f-7b5d3a2c1e0f",
}

pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="CHECKREIN_TEST_DATA has no folder of OpenAPI documents")


def invent(schema, chance, rng):
    """A value that probably fits. Each optional field is there with this chance."""
    if "enum" in schema:
        return rng.choice(schema["enum"])
    if variants := schema.get("oneOf") or schema.get("anyOf"):
        return invent(rng.choice(variants), chance, rng)
    kind = schema.get("type", "object")
    match rng.choice(kind) if isinstance(kind, list) else kind:
        case "object":
            fields = schema.get("properties", {})
            names = [name for name in fields if name in schema.get("required", ()) or rng.random() < chance]
            return {name: invent(fields[name], chance / 2, rng) for name in names}
        case "array":
            return [invent(schema["items"], chance, rng) for _ in range(min(2, schema.get("maxItems", 2)))]
        case "integer" | "number":
            return rng.choice([schema.get("minimum", 0), schema.get("maximum", 7)])
        case "boolean":
            return rng.random() < 0.5
        case "string":
            text = rng.choice([each for each in TEXTS if re.search(schema.get("pattern", ""), each)])
            fitted = text.ljust(schema.get("minLength", 0), "x")[: schema.get("maxLength")]
            return FORMATS.get(schema.get("format"), fitted)
    return None


def arguments_for(tool, chance, rng):
    for _ in range(50):
        try:
            tool.check(arguments := invent(tool.settings.parameters, chance, rng))
        except InvalidInputError as error:
            refusal = error
        else:
            return arguments
    raise refusal


@pytest.mark.filterwarnings("ignore:Unsupported scheme type")  # It does not check OAuth.
@pytest.mark.parametrize(
    ("name", "count", "left_out"),
    [
        ("adyen/CheckoutService-v71.json", 28, []),
        ("museum/openapi.yaml", 8, []),
        ("petstore/openapi.yaml", 18, ["uploadFile: its body is application/octet-stream"]),
        ("ynab/open_api_spec.yaml", 44, []),
    ],
)
async def test_each_operation_makes_valid_requests(
    project, service, import_openapi, monkeypatch, name, count, left_out
):
    file, rng = FOLDER.absolute() / name, random.Random(name)
    code, entries, remarks = import_openapi(file)
    for variable in set(re.findall(r"\$\{(\w+)\}", entries)) - {"API_URL"}:
        monkeypatch.setenv(variable, "a-credential")
    project.load(entries)
    assert (code, len(project.tools), re.findall("Left out ([^,]*)", remarks)) == (0, count, left_out)

    text = file.read_text(encoding="utf-8")
    document = json.loads(text if file.suffix == ".json" else json.dumps(YAML(typ="safe").load(text), default=str))
    validator = OpenAPI.from_dict(document | {"servers": [{"url": service.url}]}, Config(spec_validator_cls=None))
    for tool in project.tools.values():
        for number in range(REQUESTS_EACH):
            await project.call(tool.name, **arguments_for(tool, number / (REQUESTS_EACH - 1), rng))
            seen = service.seen[-1]
            path, _, query = seen.target.partition("?")
            request = MockRequest(
                service.url,
                seen.method.lower(),
                path,
                args=parse_qsl(query),
                headers=dict(seen.headers),
                data=seen.body or None,
                content_type=seen.headers.get("Content-Type", ""),
            )
            validator.validate_request(request)
    assert len(service.seen) == count * REQUESTS_EACH
