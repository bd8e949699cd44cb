"""A Python tool behaves in a sandbox as it does outside."""

import json

import pytest


async def test_arguments_have_their_types_and_printing_does_no_harm(project):
    project.load(python="typed_tools:due", sandbox=True)

    assert await project.result(ordered="2030-02-20") == "2030-03-06"


async def test_code_of_the_tools_own_types_runs_only_in_the_sandbox(project):
    project.load(python="typed_tools:weigh", sandbox=True)

    assert await project.result(parcel={"grams": 5}) == [5, "sandbox"]


@pytest.mark.parametrize(("name", "arguments"), [("due", {"ordered": "soon"}), ("weigh", {"parcel": {"grams": "x"}})])
async def test_arguments_that_cannot_be_converted_are_refused(project, name, arguments):
    project.load(
        python=f"typed_tools:{name}", parameters={"type": "object", "additionalProperties": True}, sandbox=True
    )

    outcome = await project.call(**arguments)

    assert (outcome.kind, outcome.code) == ("failed", "invalid_arguments")


async def test_an_async_function_gets_its_context(project):
    project.load(python="typed_tools:whoami", sandbox=True)

    context = await project.result()

    assert (context["principal"], context["context"], context["idempotency_key"]) == (
        "shop",
        {"customer": 7},
        "run.1.0",
    )


async def test_a_tool_error_means_not_done(project):
    project.load(python="typed_tools:decline", sandbox=True)

    outcome = await project.call()

    assert (outcome.kind, outcome.text, outcome.code) == ("failed", "The order is closed.", "closed")


async def test_another_exception_is_unknown_and_only_logged(project, caplog):
    project.load(python="typed_tools:crash", sandbox=True)

    outcome = await project.call()

    assert (outcome.kind, outcome.text) == ("unknown", "The tool raised an error.")
    assert "for the log alone" in caplog.text


async def test_a_write_that_returns_too_much_is_done_and_keeps_the_start(project):
    project.load(python="trespasser:attempt", sandbox={"output": 1000})

    result = await project.result(action="say", target="400000")

    assert result["incomplete"]
    assert len(json.dumps(result)) < 1100


async def test_no_sandbox_serves_two_calls(project):
    await project.open(python="typed_tools:count", sandbox=True)

    assert [await project.result() for _ in range(4)] == [1] * 4


async def test_a_waiting_sandbox_does_not_serve_a_file_that_was_replaced(project):
    await project.open(python="trespasser:attempt", sandbox={"read": ["notes.txt"]})
    assert "got" in await project.result(action="read", target="notes.txt")
    (project.folder / "new").write_text("newer")
    (project.folder / "new").replace(project.folder / "notes.txt")

    assert await project.result(action="read", target="notes.txt") == {"got": "newer"}
