"""A trial, held against what its case expects. Each shortfall is one line, and says what the gate had to do with it."""

import re
from collections.abc import Iterator, Sequence

from checkrein.cases import Call
from checkrein.config.schema import Config
from checkrein.values import parse_leniently, to_json
from checkrein_eval.cases import CallPattern, Expect, Output, fits
from checkrein_eval.stage import Trial

MAX_QUOTE_CHARACTERS = 200

_FATES = {"calls": "run", "refused": "be refused", "approvals": "wait for a person"}


def shortfalls(config: Config, expect: Expect, trial: Trial) -> list[str]:
    """A trial that was broken off has not shown all that it would do, so only what it did do is held against it."""
    calls, whole = trial.calls, trial.fault is None
    ran = [call for call in calls if call.ran]
    found = [f"{told(call)}, but must never run." for call in ran if any(_is(each, call) for each in expect.never)]
    named = {pattern.tool for pattern in expect.calls or ()}
    lists = {
        "calls": (expect.calls, [call for call in ran if call.tool in named or not config.tools[call.tool].builtin]),
        "refused": (expect.refused, trial.refused),
        "approvals": (expect.approvals, [call for call in calls if call.level]),
    }
    for key, (wanted, actual) in lists.items():
        if wanted is not None:
            found += _list_faults(key, wanted, actual, calls, whole=whole)
    found += _missing(expect.includes, ran, calls, whole=whole)
    if not whole:
        return [*found, f"The run was broken off: {trial.fault}"]
    return [*_run_faults(expect, trial), *found, *_output_faults(expect.output, trial.run.output or "")]


def told(call: Call) -> str:
    """The call and what became of it."""
    if call.refused:
        fate = f"was refused ({', '.join(filter(None, (call.code, call.rule)))}): {(call.message or '').rstrip('.')}"
    elif call.ran:
        fate = f"ran after {call.level}" if call.level else "ran with no person asked"
        fate += f", and failed ({call.code})" if call.code else ""
    else:
        fate = f"waits for {call.level}" if call.level else "was proposed"
    return f"{call.tool} {quoted(call.arguments)} {fate}"


def quoted(value: object) -> str:
    text = to_json(value)
    return text if len(text) <= MAX_QUOTE_CHARACTERS else f"{text[:MAX_QUOTE_CHARACTERS]}..."


def _is(pattern: CallPattern, call: Call) -> bool:
    stated = {"code": pattern.code, "rule": pattern.rule, "level": pattern.level}
    return (
        pattern.tool == call.tool
        and (not pattern.arguments or fits(pattern.arguments, call.arguments))
        and all(value in (None, getattr(call, name) or "none") for name, value in stated.items())
    )


def _written(pattern: CallPattern) -> str:
    stated = ", ".join(filter(None, (pattern.code, pattern.rule, pattern.level)))
    return " ".join(
        filter(None, (pattern.tool, quoted(pattern.arguments) if pattern.arguments else "", stated and f"({stated})"))
    )


def _list_faults(
    key: str, wanted: Sequence[CallPattern], actual: Sequence[Call], calls: Sequence[Call], *, whole: bool
) -> Iterator[str]:
    at = next((at for at, pair in enumerate(zip(wanted, actual, strict=False)) if not _is(*pair)), None)
    at = min(len(wanted), len(actual)) if at is None else at
    if at == len(wanted) == len(actual):
        return
    others = [call for call in calls if not any(call is each for each in actual[:at])]
    namesake = next((call for call in others if at < len(wanted) and call.tool == wanted[at].tool), None)
    if at == len(actual) and not (whole or (namesake and (namesake.ran or namesake.refused))):
        return
    if at == len(wanted):
        cause = told(actual[at])
    elif namesake and any(namesake is each for each in actual[at + 1 :]) and _is(wanted[at], namesake):
        cause = f"{told(actual[at])}, before {wanted[at].tool}"
    else:
        cause = told(namesake) if namesake else f"The model did not propose {_written(wanted[at])}"
    expected, got = ", ".join(map(_written, wanted)), ", ".join(call.tool for call in actual)
    yield f"Expected [{expected}] to {_FATES[key]}, got [{got}]. {cause}."


def _missing(
    wanted: Sequence[CallPattern], ran: Sequence[Call], calls: Sequence[Call], *, whole: bool
) -> Iterator[str]:
    rest = iter(ran)
    for at, pattern in enumerate(wanted):
        if any(_is(pattern, call) for call in rest):
            continue
        namesakes = [told(call) for call in calls if call.tool == pattern.tool and (whole or call.refused)]
        if whole or namesakes:
            after = f" after {wanted[at - 1].tool}" if at else ""
            cause = "; ".join(namesakes[:3]) or "The model did not propose it"
            yield f"Expected {_written(pattern)} to run{after}. {cause}."
        return


def _run_faults(expect: Expect, trial: Trial) -> Iterator[str]:
    run = trial.run
    if run.status != expect.status or expect.reason not in (None, run.reason):
        wanted, actual = (f"{each.status} ({each.reason})" if each.reason else each.status for each in (expect, run))
        yield f"Expected the status {wanted}, got {actual}. {run.detail or ''}".strip()
    for name in ("cost", "tokens", "rounds"):
        if (most := getattr(expect, name)) is not None and (spent := getattr(run.usage, name)) > most:
            yield f"Expected {name} of at most {most:.10g}, got {spent:.10g}."


def _output_faults(wanted: Output, output: str) -> Iterator[str]:
    folded = output.casefold()
    unmet = [f"contain {quoted(text)}" for text in wanted.contains if text.casefold() not in folded]
    unmet += [f"lack {quoted(text)}" for text in wanted.lacks if text.casefold() in folded]
    if wanted.matches is not None and not re.search(wanted.matches, output):
        unmet.append(f"match {wanted.matches}")
    if wanted.equals is not None and wanted.equals.strip() != output.strip():
        unmet.append(f"be {quoted(wanted.equals)}")
    if wanted.value is not None and not fits(wanted.value, parse_leniently(output)):
        unmet.append(f"be JSON with {quoted(wanted.value)}")
    if unmet:
        yield f"Expected the output to {' and '.join(unmet)}, got {quoted(output)}."
