"""The agent loop: think, act, observe.

Each message changes a few facts about a run. `_proceed` then makes the one move that the facts call for, and derives
the run's status from them, so that no order of messages can leave a run stuck or its status untrue.
"""

from checkrein.config.schema import Agent, Config
from checkrein.errors import Refusal, not_found
from checkrein.messages import RUNS_TOPIC, HaltRequested, Mandate, Reported, Subject, TurnProposed, call_id
from checkrein.resources import FINAL_STATUSES, Reason, Run, Usage
from checkrein.shell.step import Due, Event, Orphaned, Step
from checkrein_planner import limits, transcript
from checkrein_planner.messages import Answered, Ask, Cancel, Failure, Reply, Resume, Start
from checkrein_planner.state import Intake, Standing, StoredRun
from checkrein_planner.tables import TRANSCRIPTS

QUEUED_RETRY_SECONDS = 1.0
MAX_EXCERPT_CHARACTERS = 1000

_RUNNING = Standing("running")
_AGENT_REMOVED = Standing("failed", "agent_removed", "The run's agent or model is no longer in the config.")
_CONTRADICTED = Standing(
    "needs_attention",
    "resolution_contradicted",
    "A late outcome contradicts how a call was resolved. Check the effects, then resume or roll back.",
)
_HOLDS: dict[Reason | None, Standing] = {
    standing.reason: standing
    for standing in (
        Standing("waiting", "approval", "A call waits for approval."),
        Standing("waiting", "permit_refused", "A permit had a bad signature. Check CHECKREIN_PERMIT_PUBLIC_KEY."),
        Standing("waiting", "other_run", "Another run is making a call with the same business key."),
        Standing(
            "needs_attention", "unknown_outcome", "A call may have taken effect. Check its target and resolve it."
        ),
        Standing("needs_attention", "undo_failed", "An undo did not happen. Roll back again, or cancel to leave it."),
        Standing("needs_attention", "undo_missing", "An effect has no undo. Reverse it by hand, then cancel the run."),
    )
}

Incoming = Start | Cancel | Resume | Answered | Reported | Due | Orphaned


def decide(config: Config, step: Step, message: Incoming) -> Run | Refusal | None:
    if isinstance(message, Start):
        return _start(config, step, message)
    run = step.get(StoredRun, _run_id(message))
    if run is None or (isinstance(message, Cancel | Resume) and not message.caller.sees(run.subject)):
        return not_found("run")
    refusal, newest = None, []
    match message:
        case Answered(ask=ask) if ask != run.last_heard:  # It comes again if its commit only seemed to fail.
            run.last_heard = ask
            _hear(config, step, run, message)
        case Reported():
            newest = _observe(step, run, message)
        case Cancel():
            refusal = _cancel(step, run, message)
        case Resume():
            refusal = _resume(config, step, run, message)
        case Orphaned(worker=worker) if worker == run.worker:
            _fail(config, step, run, Failure("model_unavailable", "The planner stopped while it waited for the model."))
    _proceed(config, step, run, newest)
    return refusal or (run.public() if isinstance(message, Cancel | Resume) else None)


def _run_id(message: Cancel | Resume | Answered | Reported | Due | Orphaned) -> str:
    if isinstance(message, Reported):
        return message.subject.run_id
    return message.id if isinstance(message, Due | Orphaned) else message.run_id


def _start(config: Config, step: Step, start: Start) -> Run | Refusal:
    if start.key and (intake := step.get(Intake, start.key)):
        if intake.request != start.request:
            return Refusal(422, "key_reused", "This Idempotency-Key was used for a different request. Use a new one.")
        first = step.get(StoredRun, intake.run_id)
        return first.public() if first else not_found("run")
    agent, run_id = config.agents[start.agent], step.new_id("run")
    run = StoredRun(
        id=run_id,
        subject=Subject(
            run_id, start.caller.tenant, start.caller.name, start.agent, start.trace_id or step.new_trace_id()
        ),
        records=0,
        created_at=step.now,
        mandate=Mandate(
            tuple(sorted(start.caller.roles)), start.context, _excerpt(start.input), start.caller.signed_in
        ),
        cause=start.cause,
        model=agent.model,
        model_name=config.models[agent.model].model,
        limits=dict(vars(agent.limits)),
        usage=Usage(),
        standing=_RUNNING,
    )
    step.add(run)
    if start.key:
        step.add(Intake(start.key, run_id, start.request))
    asked = {"agent": start.agent, "input": start.input, "context": start.context, "requester": start.caller.name}
    step.record(run, "run.started", **asked, cause=start.cause)
    _proceed(config, step, run, _extend(step, run, transcript.opening(agent.instructions, start.input)))
    return run.public()


def _hear(config: Config, step: Step, run: StoredRun, answered: Answered) -> None:
    """An answer that comes after a cancel or a takeover is paid for and recorded, but not acted on."""
    outcome, awaited = answered.outcome, run.worker is not None and answered.ask == run.asks
    run.usage.tokens += answered.tokens
    run.usage.seconds += answered.seconds
    if isinstance(outcome, Failure):
        if awaited:
            _fail(config, step, run, outcome)
        return
    calls = [
        {
            "call_id": call_id(run.id, run.turns + 1, index) if awaited else None,
            "tool": call.tool,
            "arguments": call.arguments,
        }
        for index, call in enumerate(outcome.calls)
    ]
    cost = {"tokens": answered.tokens, "seconds": answered.seconds}
    kind = "model.replied" if awaited else "model.replied_late"
    step.record(run, kind, round=run.usage.rounds + 1, content=outcome.content, calls=calls, **cost)
    if awaited:
        _accept(step, run, outcome)


def _accept(step: Step, run: StoredRun, reply: Reply) -> None:
    run.worker, run.failures = None, 0
    run.usage.rounds += 1
    if reply.calls:
        run.reply, run.unsent, run.says = reply.message, reply.calls, _excerpt(reply.content)
    else:
        _extend(step, run, [reply.message.encode()])
        run.output, run.rest = reply.content, Standing("completed")


def _fail(config: Config, step: Step, run: StoredRun, failure: Failure) -> None:
    run.worker = None
    run.failures += 1
    step.record(run, "model.failed", error=failure.detail, attempt=run.failures)
    if failure.reason != "model_unavailable":
        run.rest = Standing("failed", failure.reason, failure.detail)
    elif (model := config.models.get(run.model)) and run.failures >= model.attempts:
        run.rest = Standing(
            "needs_attention", failure.reason, f"{failure.detail} Resume the run once the model is back."
        )
    else:
        run.wake_at = max(step.backoff(run.failures), step.now + failure.retry_after_seconds)


def _observe(step: Step, run: StoredRun, arrived: Reported) -> list[bytes]:
    """Apply the executor's reports in their own order, each once. Returns what they add to the transcript."""
    newest: list[bytes] = []
    if arrived.number > run.reports:
        run.early_reports[arrived.number] = arrived
    while report := run.early_reports.pop(run.reports + 1, None):
        run.reports += 1
        run.usage.seconds += report.seconds
        run.effects |= {effect.call_id: effect for effect in report.effects}
        run.hold = report.hold
        run.contradicted |= report.contradicted
        if report.results is not None and run.reply is not None:
            newest = _extend(step, run, transcript.turn(run.usage.rounds, run.reply, report.results))
            run.reply = None
        if report.halted == run.halts_requested > 0:
            run.halts_finished = report.halted
            run.rest = _HOLDS.get(report.hold) or Standing("rolled_back" if run.rollback else "cancelled")
    return newest


def _cancel(step: Step, run: StoredRun, cancel: Cancel) -> Refusal | None:
    status, halting = run.standing.status, run.halts_requested > run.halts_finished
    if status == ("rolled_back" if cancel.rollback else "cancelled") or (halting and run.rollback >= cancel.rollback):
        return None
    if not cancel.rollback and status in FINAL_STATUSES:
        return Refusal(409, "run_ended", f"The run is already {status}. To take its effects back, roll it back.")
    if not cancel.rollback and run.rollback and "operator" not in cancel.caller.roles:
        return Refusal(403, "forbidden", "Only an operator may close a rollback that did not finish.")
    run.halts_requested += 1
    run.rollback = cancel.rollback
    run.contradicted &= not cancel.rollback
    run.worker = run.wake_at = run.rest = None
    if run.hold in ("undo_failed", "undo_missing"):
        run.hold = None
    if run.unsent:
        run.reply, run.unsent = None, []
    step.record(run, "run.rollback_requested" if cancel.rollback else "run.cancel_requested", by=cancel.caller.name)
    step.send("executor", HaltRequested(run.subject, run.halts_requested, run.turns, cancel.rollback))
    return None


def _resume(config: Config, step: Step, run: StoredRun, resume: Resume) -> Refusal | None:
    paused = run.rest is not None and run.rest.status == "needs_attention" and not run.halts_requested
    if not (paused or run.contradicted):
        advice = run.standing.detail or "Only a run that is at a limit, or whose model was away, can be resumed."
        return Refusal(409, "not_resumable", f"The run is {run.standing.status}. {advice}")
    if run.contradicted:
        run.contradicted = False
    else:
        run.rest, run.failures = None, 0
        if not resume.limits and (agent := config.agents.get(run.subject.agent)):
            run.granted |= limits.renewed(run, agent)
    run.granted |= resume.limits
    step.record(run, "run.resumed", by=resume.caller.name, limits=run.granted)
    return None


def _proceed(config: Config, step: Step, run: StoredRun, newest: list[bytes]) -> None:
    if run.wake_at is not None and run.wake_at <= step.now:
        run.wake_at = None
    stopped = run.rest or run.halts_requested or run.contradicted
    occupied = run.worker or run.wake_at or (run.reply and not run.unsent)
    if not (stopped or occupied):
        agent = config.agents.get(run.subject.agent)
        if agent is None or run.model not in config.models:
            run.rest = _AGENT_REMOVED
        elif exhausted := limits.exhausted(run, agent):
            run.rest = limits.at_limit(run, agent, exhausted[0])
        elif run.unsent:
            _act(step, run)
        else:
            _think(step, run, agent, newest)
    _announce(step, run, _standing(run))


def _think(step: Step, run: StoredRun, agent: Agent, newest: list[bytes]) -> None:
    if not step.has_room:
        run.wake_at = step.now + QUEUED_RETRY_SECONDS
        return
    run.asks += 1
    run.worker = step.worker
    seconds = limits.limit(run, agent, "time") - run.usage.seconds
    step.start(
        run,
        Ask(
            run.subject,
            run.mandate.roles,
            run.asks,
            run.usage.rounds + 1,
            run.model,
            run.model_name,
            run.entries,
            newest,
            seconds,
        ),
    )


def _act(step: Step, run: StoredRun) -> None:
    run.turns += 1
    run.usage.calls += len(run.unsent)
    step.send(
        "executor", TurnProposed(run.subject, run.turns, run.unsent, run.says, run.mandate if run.turns == 1 else None)
    )
    run.unsent, run.says = [], ""


def _standing(run: StoredRun) -> Standing:
    if run.contradicted:
        return _CONTRADICTED
    if standing := run.rest or _HOLDS.get(run.hold):
        return standing
    if run.halts_requested:
        return Standing("running", "rolling_back" if run.rollback else "cancelling")
    return _RUNNING if run.asks else Standing("queued")


def _announce(step: Step, run: StoredRun, standing: Standing) -> None:
    before, run.standing = run.standing, standing
    if standing != before and (standing.status in FINAL_STATUSES or standing.status == "needs_attention"):
        kind = f"run.{standing.status}"
        step.record(run, kind, reason=standing.reason, detail=standing.detail, output=run.output)
        event_id, url = f"{run.id}.{run.records}", f"/v1/runs/{run.id}"
        step.publish(Event(RUNS_TOPIC, f"checkrein.{kind}", event_id, url, run.public(), run.subject))


def _extend(step: Step, run: StoredRun, entries: list[bytes]) -> list[bytes]:
    for entry in entries:
        step.append(TRANSCRIPTS, run.id, run.entries, entry)
        run.entries += 1
    return entries


def _excerpt(text: str) -> str:
    """As much as an approver is shown. The timeline has the whole."""
    return text if len(text) <= MAX_EXCERPT_CHARACTERS else f"{text[:MAX_EXCERPT_CHARACTERS]}… (cut)"
