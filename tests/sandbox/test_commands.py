import pytest

from checkrein.errors import ConfigError, InvalidInputError
from tests.sandbox.conftest import taking


@pytest.mark.parametrize("sandbox", [True, False])
async def test_an_argument_is_one_word_that_no_shell_reads(project, sandbox):
    project.load(
        command=["printf", "<%s>", "{text}", "n={n}", "{{n}}"], parameters=taking("text", "n"), sandbox=sandbox
    )
    text = "a b; $(id) `id` * '\" {n}\n"

    assert await project.result(text=text, n=2**63) == f"<{text}><n={2**63}><{{n}}>"


async def test_other_arguments_come_as_json_on_stdin_and_json_output_is_the_result(project):
    project.load(command=["cat"], parameters=taking("items"))

    assert await project.result(items=["x" * 200_000, 1]) == {"items": ["x" * 200_000, 1]}


async def test_a_program_beside_the_config_needs_no_grant(project):
    (project.folder / "hello").write_text("#!/bin/sh\nuname -n\n")
    (project.folder / "hello").chmod(0o755)
    await project.open(command=["./hello"])

    assert await project.result() == "sandbox\n"


@pytest.mark.parametrize(
    ("words", "value", "cause"),
    [
        (["{x}"], "-n", "dash"),
        (["{x}"], -5, "dash"),
        (["{x}.txt", "--"], "--help", "dash"),
        (["{empty}{x}"], "-n", "dash"),
        (["-o{x}"], "", "empty"),
        (["--", "{x}"], "a\0b", "NUL"),
        (["{x}"], "x" * 100_001, "100,000 bytes"),
    ],
    ids=range(7),
)
def test_an_argument_that_could_not_stay_a_value_is_refused(project, words, value, cause):
    tool = project.load(command=["echo", *words], parameters=taking("x", "empty"))

    with pytest.raises(InvalidInputError, match=cause):
        tool.check({"x": value, "empty": ""})


async def test_a_dash_is_allowed_inside_a_word_and_after_two_dashes(project):
    project.load(command=["printf", "%s ", "--name={x}", "./{x}", "--", "{x}"], parameters=taking("x"))

    assert await project.result(x="-n") == "--name=-n ./-n -- -n "


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (["/usr/bin/{x}"], "cannot choose the program"),
        (["ls", "--{x}"], "cannot name an option"),
        (["ls", "-{x}"], "cannot name an option"),
        (["sh", "-c", "echo {x}"], "part of a script"),
        (["ls", "{y}"], 'required parameter named "y"'),
        ("ls {x}", "valid list"),
    ],
)
def test_a_command_that_gives_an_argument_too_much_say_is_a_mistake(project, command, cause):
    with pytest.raises(ConfigError, match=cause):
        project.load(command=command, parameters=taking("x"))
