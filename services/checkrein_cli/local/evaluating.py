"""`checkrein eval`: a golden set or a hostile model, against the config and with no server."""

import asyncio
from argparse import Namespace
from collections.abc import Callable
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from checkrein.errors import InvalidInputError, suggest
from checkrein.protocols.outbound import Outbound
from checkrein_cli.exits import Exit
from checkrein_cli.output.terminal import say, say_json, warn
from checkrein_eval.adversarial import assail
from checkrein_eval.cases import Case
from checkrein_eval.exposure import exposure
from checkrein_eval.golden import load_cases
from checkrein_eval.junit import junit
from checkrein_eval.models import LiveModel, Model
from checkrein_eval.page import page
from checkrein_eval.project import load_project
from checkrein_eval.recordings import Recorder, Recording, Replayer, read_recording, sources_in
from checkrein_eval.results import CaseResult, Report, differences, read_report
from checkrein_eval.suite import Suite

DEFAULT_JOBS = 4

_MARKS = {"passed": "ok  ", "failed": "FAIL", "skipped": "skip"}

Say = Callable[..., None]


def evaluate(options: Namespace) -> Exit:
    _check_usage(options)
    baseline = read_report(options.baseline) if options.baseline else None
    tell = warn if options.json else say
    report = asyncio.run((_run_attacks if options.adversarial else _run_cases)(options, tell))
    if baseline:
        report.sections["Against the baseline"] = list(differences(baseline, report)) or ["No difference."]
    for heading, lines in report.sections.items():
        tell("", f"{heading}:", *(f"  {line}" for line in lines))
    tell("", f"{report.summary()} {report.source}")
    for path, render in ((options.junit, junit), (options.html, page)):
        if path:
            _write(path, render(report))
    if options.json:
        say_json(report)
    return Exit.FAILED if report.count("failed") else Exit.OK


def _check_usage(options: Namespace) -> None:
    if options.adversarial == (options.golden is not None):
        options.usage_error("give either a golden set, as the first word, or --adversarial")
    for name in ("record", "replay"):
        if getattr(options, name) is True and options.golden:
            setattr(options, name, options.golden.parent / f"{options.golden.stem}.recording.json")
    inputs = {path.resolve() for path in (options.golden, options.config, options.replay, options.baseline) if path}
    for path in (options.record, options.junit, options.html):
        if path and path.resolve() in inputs:
            options.usage_error(f"{path} is read, and would be overwritten. Name another file")


async def _run_attacks(options: Namespace, tell: Say) -> Report:
    config = load_project(options.config, offline=True, version=options.agent_version)
    if not config.agents:
        raise InvalidInputError(f"{options.config} has no agents, so there is nothing to attack. Add one.")
    for name in options.allow:
        if name not in config.tools:
            raise InvalidInputError(f'--allow: the config has no tool "{name}". {suggest(name, config.tools)}')
    results = await assail(config, options.allow, lambda result: _show(tell, "", result, all_verdicts=False))
    return Report(f"{options.config} under attack", "The model was a hostile script.", results, exposure(config))


async def _run_cases(options: Namespace, tell: Say) -> Report:
    config = load_project(options.config, offline=bool(options.replay), version=options.agent_version)
    cases = load_cases(options.golden, config)
    if not (cases := [case for case in cases if (options.only or "").casefold() in case.name.casefold()]):
        raise InvalidInputError(f'--only: no case has "{options.only}" in its name.')
    recording, outbound = Recording(datetime.now(UTC).replace(microsecond=0), {}), Outbound()
    live = LiveModel(outbound)
    if options.replay or (options.record and options.only and options.record.exists()):
        recording = read_recording(options.replay or options.record)
    if options.replay:
        config = recording.named_in(config)
        _warn_of_reuse(recording, cases, options.repeat)
    else:
        recording.models = sources_in(config)
        recording.cases |= {case.name: [[] for _ in range(options.repeat)] for case in cases}

    def model_for(case: Case, take: int) -> Model:
        if options.replay:
            return Replayer(recording, case.name, take)
        return Recorder(live, recording, recording.cases[case.name][take]) if options.record else live

    suite = Suite(config, cases, model_for, recording.time, options.repeat, options.pass_rate / 100)
    jobs = options.jobs or min(min(DEFAULT_JOBS, model.concurrency or DEFAULT_JOBS) for model in config.models.values())
    places = (f"[{number:>{len(str(len(cases)))}}/{len(cases)}] " for number in count(1))
    try:
        results = await suite.run(jobs, lambda result: _show(tell, next(places), result, all_verdicts=True))
    finally:
        await outbound.close()
    if options.record:
        _keep(options.record, recording, cases)
    used = ", ".join(sorted({config.models[config.agents[case.agent].model].model for case in cases}))
    source = f"Replies of {used} were replayed from {options.replay}." if options.replay else f"The model was {used}."
    return Report(str(options.golden), source, results)


def _warn_of_reuse(recording: Recording, cases: list[Case], repeat: int) -> None:
    """One run that is replayed ten times would pass for ten that the model got right."""
    if 0 < (fewest := min(len(recording.cases.get(case.name, ())) for case in cases)) < repeat:
        warn(f"The recording has only {fewest} of {repeat} runs of a case, so the pass rates count some again.")


def _keep(path: Path, recording: Recording, cases: list[Case]) -> None:
    if any(each.status == 200 for case in cases for take in recording.cases[case.name] for each in take):
        _write(path, recording.text())
    else:
        warn(f"The model never replied, so {path} is left as it was.")


def _show(tell: Say, place: str, result: CaseResult, *, all_verdicts: bool) -> None:
    if all_verdicts or result.verdict != "passed":
        score = f"  ({result.score})" if len(result.takes) > 1 else ""
        details = filter(None, (*result.faults(), result.note))
        tell(f"{place}{_MARKS[result.verdict]} {result.name}{score}", *(f"    {line}" for line in details))


def _write(path: Path, content: bytes) -> None:
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    except OSError as error:
        raise InvalidInputError(f"cannot write {path}: {error.strerror}. Name another file.") from None
