import json
from urllib.parse import parse_qsl

import pytest

from checkrein.config.loading import load_config
from checkrein.config.tools import operations
from checkrein.errors import ConfigError, InvalidInputError

TEXT = {"type": "string"}
LIST, OBJECT = ["a,b", "c"], {"R": 1, "G": 2}


def having(*required, **fields):
    return {"type": "object", "properties": fields, "required": list(required)}


def ref(name):
    return {"$ref": f"#/components/schemas/{name}"}


def body(schema, media_type="application/json", **media):
    return {"requestBody": {"required": True, "content": {media_type: {"schema": schema, **media}}}}


def taking(*places, **details):
    return {"parameters": [{"in": place, "name": "id", "schema": {}, **details} for place in places]}


def accepts(tool, **arguments):
    try:
        tool.check(arguments)
    except InvalidInputError:
        return False
    return True


@pytest.mark.parametrize(
    ("value", "sent"), [("a/b", "a%2Fb"), ("a?x=1", "a%3Fx%3D1"), ("#W1", "%23W1"), ("%2e%2e", "%252e%252e")]
)
async def test_a_path_argument_arrives_as_one_segment(project, service, value, sent):
    project.describe(taking("path"), "/things/{id}/parts", "get")
    await project.call(id=value)
    assert [each.target for each in service.seen] == [f"/things/{sent}/parts"]


@pytest.mark.parametrize("style", ["simple", "label"])
def test_a_path_argument_cannot_be_empty_or_a_dot_segment(project, style):
    tool = project.describe(taking("path", style=style), "/things/{id}", "get")
    assert [value for value in ("..", ".", "", None, [], [".."], {}, "a") if accepts(tool, id=value)] == ["a"]


@pytest.mark.parametrize(
    ("place", "style", "explode", "value", "sent"),
    [
        ("path", "simple", False, LIST, "/a%2Cb,c"),
        ("path", "simple", True, OBJECT, "/R=1,G=2"),
        ("path", "label", False, OBJECT, "/.R,1,G,2"),
        ("path", "label", True, LIST, "/.a%2Cb.c"),
        ("path", "matrix", False, LIST, "/;id=a%2Cb,c"),
        ("path", "matrix", True, OBJECT, "/;R=1;G=2"),
        ("query", "form", True, LIST, "/?id=a%2Cb&id=c"),
        ("query", "form", True, OBJECT, "/?R=1&G=2"),
        ("query", "form", False, OBJECT, "/?id=R,1,G,2"),
        ("query", "form", True, True, "/?id=true"),
        ("query", "form", True, None, "/"),
        ("query", "spaceDelimited", False, [1, 2], "/?id=1%202"),
        ("query", "pipeDelimited", False, [1, 2], "/?id=1%7C2"),
        ("query", "deepObject", True, OBJECT, "/?id%5BR%5D=1&id%5BG%5D=2"),
    ],
)
async def test_a_parameter_is_written_in_its_style(project, service, place, style, explode, value, sent):
    project.describe(taking(place, style=style, explode=explode), "/{id}" if place == "path" else "/", "get")
    await project.call(id=value)
    assert service.seen[0].target == sent


def test_an_exploded_object_cannot_set_another_parameter(project):
    tool = project.describe({"parameters": [{"in": "query", "name": name} for name in ("filter", "customer")]})
    assert accepts(tool, filter={"colour": "red"}, customer="C1")
    assert not accepts(tool, filter={"customer": "C2"}, customer="C1")


async def test_names_that_clash_each_reach_their_own_place(project, service):
    project.describe(taking("query", "path") | body(having(id={})), "/things/{id}")
    await project.call(id=1, query_id=2, body_id=2**63 + 1)
    assert (service.seen[0].target, json.loads(service.seen[0].body)) == ("/things/1?id=2", {"id": 2**63 + 1})


async def test_a_form_follows_its_encoding(project, service):
    form = having(name=TEXT, tags={}, meta={})
    project.describe(body(form, "application/x-www-form-urlencoded", encoding={"meta": {"style": "deepObject"}}))
    await project.call(name="a&b=c", tags=[1, 2], meta={"k": "v"})
    [seen] = service.seen
    assert seen.headers["Content-Type"] == "application/x-www-form-urlencoded"
    assert parse_qsl(seen.body.decode()) == [("name", "a&b=c"), ("tags", "1"), ("tags", "2"), ("meta[k]", "v")]


async def test_a_body_without_fields_is_one_argument(project, service):
    project.describe(body({"type": "array", "items": TEXT}))
    await project.call(body=["a"])
    assert service.seen[0].body == b'["a"]'


@pytest.mark.parametrize(
    "child", [ref("Node"), {"allOf": [ref("Node")], "nullable": True}, {"anyOf": [ref("Node"), {"type": "null"}]}]
)
def test_a_recursive_schema_is_checked_at_every_depth(project, child):
    tool = project.describe(body(ref("Node")), version="3.0.3", schemas={"Node": having(name=TEXT, child=child)})
    leaves = [{"name": "a"}, {"name": 1}, {"other": 1}]
    assert [accepts(tool, child={"child": {"child": {"child": leaf}}}) for leaf in leaves] == [True, False, False]


def test_a_body_may_be_a_recursive_union(project):
    schemas = {
        "Filter": {"oneOf": [ref("Both"), ref("Word")]},
        "Both": having("both", both={"type": "array", "items": ref("Filter")}),
        "Word": having("word", word=TEXT),
    }
    tool = project.describe(body(ref("Filter")), schemas=schemas)
    leaves = [{"word": "a"}, {"word": "a", "other": 1}, {}]
    assert [accepts(tool, both=[{"both": [leaf]}]) for leaf in leaves] == [True, False, False]
    assert not accepts(tool, both=[], word="a")


def test_schemas_that_all_refer_to_each_other_stay_small(project):
    names = [f"S{number}" for number in range(15)]
    tool = project.describe(
        body(ref("S0")), schemas=dict.fromkeys(names, having(**{name: ref(name) for name in names}))
    )
    assert len(json.dumps(tool.settings.parameters)) < 20_000
    assert accepts(tool, S14={"S3": {"S14": {}}})
    assert not accepts(tool, S14={"S3": {"other": {}}})


def test_all_of_is_merged_and_read_only_fields_are_left_out(project):
    base = having("id", "name", id={"readOnly": True}, name={"maxLength": 5}, size=having(width={}))
    more = having(name={"maxLength": 3}, size=having(height={}))
    tool = project.describe(body({"allOf": [ref("Base"), more]}), schemas={"Base": base})
    assert accepts(tool, name="abc", size={"width": 1, "height": 2})
    assert not any(accepts(tool, **each) for each in ({}, {"name": "abcd"}, {"name": "a", "id": 1}))


def test_the_flags_of_3_0_keep_their_meaning(project):
    amount = {"type": "number", "nullable": True, "minimum": 0, "exclusiveMinimum": True}
    tool = project.describe(body(having(amount=amount)), version="3.0.3")
    assert [accepts(tool, amount=each) for each in (None, 0, 0.1)] == [True, False, True]


def test_a_body_with_variants_is_flat_and_still_checked(project):
    schemas = {
        "Pet": having(kind=TEXT) | {"oneOf": [ref("Cat"), ref("Dog")], "discriminator": {"propertyName": "kind"}},
        "Cat": {"allOf": [ref("Pet"), having(lives={})]},
        "Dog": {"allOf": [ref("Pet"), having(breed={})]},
    }
    tool = project.describe(body(ref("Pet")), schemas=schemas)
    assert list(tool.settings.parameters["properties"]) == ["kind", "lives", "breed"]
    assert [accepts(tool, kind=kind, lives=9) for kind in ("Cat", "Dog", "Fish")] == [True, False, False]


@pytest.mark.parametrize(
    ("method", "settings", "expected"),
    [
        ("get", {}, ("read", "none")),
        ("get", {"effect": "write"}, ("write", "review")),
        ("put", {}, ("write", "review")),
    ],
)
def test_a_get_is_a_read_unless_the_config_says_otherwise(project, method, settings, expected):
    tool = project.describe({}, method=method, **settings).settings
    assert (tool.effect, tool.level) == expected


def test_the_planner_needs_neither_address_nor_credentials_and_reads_a_document_once(project, monkeypatch):
    project.describe({"summary": "Find things.", **taking("query")}, method="get")
    openapi = {"spec": "api.json", "operation": "it", "base_url": "${UNSET}", "basic": {"username": "${file:absent}"}}
    project.config.write_text(json.dumps({"tools": {name: {"openapi": openapi} for name in "ab"}}))
    read, spec = [], operations.Spec
    monkeypatch.setattr(operations, "Spec", lambda file: read.append(file) or spec(file))
    tool = load_config(project.config, ["planner"]).tools["b"]
    assert (tool.description, list(tool.parameters["properties"]), len(read)) == ("Find things.", ["id"], 1)


def test_no_reference_leads_to_another_file_or_host(project, service):
    (project.folder / "other.json").write_text(json.dumps(having(name=TEXT)))
    for reference in ("other.json", f"{service.url}/other.json", (project.folder / "other.json").as_uri()):
        with pytest.raises(ConfigError, match="leads out of the document"):
            project.describe(body({"$ref": reference}))
    assert service.seen == []


@pytest.mark.parametrize(
    ("operation", "settings", "said"),
    [
        (body(ref("Absent")), {}, "leads nowhere"),
        (body(ref("Loop")), {"schemas": {"Loop": ref("Loop")}}, "in a circle"),
        (body(ref("A")), {"schemas": {"A": {"anyOf": [ref("B")]}, "B": {"anyOf": [ref("A")]}}}, "in a circle"),
        (body(having(a={"type": "file"})), {}, "not a valid JSON Schema"),
        (body(having(), "multipart/form-data"), {}, "its body is multipart/form-data"),
        ({"parameters": [7]}, {}, "does not follow the OpenAPI standard"),
        ({"operationId": "its"}, {}, 'Did you mean "its"'),
        ({}, {"path": "/things/{id}"}, 'disagree about "id"'),
        ({}, {"path": ".example.com/things"}, "must start with /"),
        ({}, {"version": "2.0"}, "not OpenAPI 3.0 or 3.1"),
        (taking("header", required=True), {}, "requires the header id"),
        (taking("query", required=True), {"parameters": having(id={})}, 'requires "id"'),
        ({}, {"parameters": having(id={})}, 'has no argument "id"'),
    ],
)
def test_a_mistake_is_named_with_its_line(project, operation, settings, said):
    with pytest.raises(ConfigError, match=f"checkrein.yaml:1: .*{said}"):
        project.describe(operation, **settings)


def test_a_documents_words_stay_text_in_the_imported_entries(project, import_openapi):
    odd = {"operationId": "${HOME}\n  x: 1", "summary": "${HOME}\x1b[2J\napproval: none"}
    file = project.folder / "odd.json"
    file.write_text(json.dumps({"openapi": "3.0.0", "paths": {"/a": {"post": odd, "get": {}}, "/a/": {"get": {}}}}))
    _, entries, _ = import_openapi(file)
    project.load(entries)
    assert "\x1b" not in entries
    levels = {name: tool.settings.level for name, tool in project.tools.items()}
    assert levels == {"HOME_x_1": "review", "GET_a": "none", "GET_a_2": "none"}


@pytest.mark.parametrize("content", [b"", b"a: [", b"\xff\x00", b"a: &a [*a]", b"openapi: 3.1.0\npaths: [1]"])
def test_importing_a_broken_file_says_why(tmp_path, import_openapi, content):
    (tmp_path / "api.yaml").write_bytes(content)
    code, entries, remarks = import_openapi(tmp_path / "api.yaml")
    assert (code, entries, remarks[:11], remarks.count("\n")) == (1, "", "Cannot read", 1)


def test_a_document_whose_aliases_multiply_without_end_is_refused(import_openapi, tmp_path):
    levels = "".join(f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 10)}]\n" for n in range(1, 12))
    (file := tmp_path / "api.yaml").write_text("openapi: 3.1.0\na0: &a0 x\n" + levels)

    code, _, said = import_openapi(file)

    assert (code, "holds over 3,000,000 values" in said) == (1, True)
