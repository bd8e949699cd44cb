import pytest

from checkrein.errors import ConfigError

ERRORS = [
    {"status": 404, "message": "No such order.", "as": "no_such_order"},
    {"status": 500, "when": 'body.code == "LOCKED"', "message": "Locked.", "nothing_happened": True},
    {"status": 422, "message": "Partly paid.", "nothing_happened": False},
    {"status": 503, "message": "Closed."},
    {"when": "body.declined", "message": "Declined.", "nothing_happened": True},
    {"when": "!body.ok", "message": "Trouble."},
]


def paying(errors, effect="write"):
    return {"http": {"method": "POST", "url": "${API_URL}/pay"}, "effect": effect, "errors": errors}


@pytest.mark.parametrize(
    ("effect", "answer", "expected"),
    [
        ("write", (404, {}), ("failed", "no_such_order", "No such order.")),
        ("write", (500, {"code": "LOCKED"}), ("failed", "http_500", "Locked.")),
        ("write", (500, "other"), ("unknown", "http_500", 'The service answered 500. "other"')),
        ("write", (422, {}), ("unknown", "http_422", "Partly paid.")),
        ("write", (503, {}), ("unknown", "http_503", "Closed.")),
        ("write", (200, {"declined": True}), ("failed", "tool_error", "Declined.")),
        ("write", (200, {"ok": False}), ("unknown", "tool_error", "Trouble.")),
        ("read", (200, {"ok": False}), ("failed", "tool_error", "Trouble.")),
        ("write", (200, {"id": 1}), ("done", "", '{"id":1}')),
    ],
)
async def test_an_answer_means_what_the_config_says(project, service, effect, answer, expected):
    project.define(it=paying(ERRORS, effect))
    service.plans["/pay"] = [answer]
    outcome = await project.call()
    assert (outcome.kind, outcome.code, outcome.text) == expected


async def test_the_code_of_a_python_tool_is_matched_too(project, monkeypatch):
    source = "from checkrein import ToolError\ndef pay() -> None:\n    raise ToolError('E', code=4711)\n"
    (project.folder / "refusing_tools.py").write_text(source)
    monkeypatch.syspath_prepend(project.folder)
    project.define(it={"python": "refusing_tools:pay", "errors": {4711: "The account is closed."}})
    outcome = await project.call()
    assert (outcome.kind, outcome.code, outcome.text) == ("failed", "4711", "The account is closed.")


@pytest.mark.parametrize(
    ("errors", "said"),
    [
        ({"timeout": {"message": "Slow.", "nothing_happened": True}}, "proves nothing"),
        ({"404": {"mesage": "Gone."}}, 'Did you mean "message"'),
        ([{"message": "Always."}], "Give it status, code or when"),
        ([{"when": "result.ok", "message": "No."}], '"result" is not known here'),
    ],
)
def test_a_mistake_in_errors_is_named(project, errors, said):
    with pytest.raises(ConfigError, match=said):
        project.define(it=paying(errors))
