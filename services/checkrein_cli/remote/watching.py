"""Prints a run's steps as they happen, and its answer as it is written."""

from collections.abc import Callable, Iterable

from checkrein.resources import Run, RunEvent
from checkrein_cli.output.terminal import say, say_json, say_part
from checkrein_cli.output.timeline import brief

# Whatever the model writes stands behind this, so it cannot pass for a line of the platform's.
_MARGIN = "| "


def print_events(events: Iterable[RunEvent], waiting: Callable[[Run], list[str]], *, as_json: bool) -> Run | None:
    """`waiting` says what a run waits for. Returns the run as the last event about its status had it."""
    run, writing = None, False
    tools: dict[str, str] = {}
    for event in events:
        run = event.run or run
        if as_json:
            say_json(event)
        elif event.type == "text":
            for number, line in enumerate(event.text.split("\n")):
                if number:
                    say("")
                say_part(line if writing and not number else _MARGIN + line)
            writing = True
        else:
            tools |= {call.id: call.tool for call in event.calls}
            is_waiting = event.run and event.run.status == "waiting"
            say(*[""] * writing, *(waiting(run) if run and is_waiting else _lines(event, tools)))
            writing = False
    return run


def _lines(event: RunEvent, tools: dict[str, str]) -> list[str]:
    if event.type == "retract":
        return ["The text above is withdrawn."]
    if event.call:
        return [f"result   {tools.get(event.call, event.call)} {brief(event.result)}"]
    return [f"proposes {call.tool} {brief(call.arguments)}" for call in event.calls]
