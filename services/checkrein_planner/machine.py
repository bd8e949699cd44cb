"""The agent loop: think, act, observe.

Each message changes a few facts about a run. `_proceed` then makes the one move that the facts call for, and derives
the run's status from them, so that no order of messages can leave a run stuck or its status untrue.
"""

from functools import partial

from checkrein.config.brakes import Throttled
from checkrein.config.schema import Config
from checkrein.errors import Refusal, not_found
from checkrein.messages import Mandate, Reported, Subject, TurnProposed
from checkrein.resources import DirectCall, Run, Usage
from checkrein.shell.brakes import Brakes, Nudged, Ticket
from checkrein.shell.step import Due, Orphaned, Step
from checkrein_planner import direct, limits, loops, standing, steering, thinking, transcript
from checkrein_planner.messages import Answered, Cancel, Failure, Resume, Start, Wrote
from checkrein_planner.state import Intake, Standing, StoredRun

_AGENT_REMOVED = Standing("failed", "agent_removed", "The run's agent or model is no longer in the config.")
_ORPHANED = Failure("model_unavailable", "The planner stopped while it waited for the model.")

Incoming = Start | Cancel | Resume | Answered | Wrote | Reported | Nudged | Due | Orphaned


def decide(config: Config, step: Step, incoming: Incoming) -> Run | DirectCall | Refusal | None:
    brakes = Brakes(step, partial(_throttle, config))
    message = brakes.resolve(incoming)
    if isinstance(message, Start):
        return _start(config, brakes, message)
    run = _run_for(step, message)
    if run is None:
        return not_found("run")
    refusal, newest = None, []
    match message:
        case Answered(ask=ask) if ask != run.last_heard:  # It comes again if its commit only seemed to fail.
            run.last_heard = ask
            thinking.hear(config, brakes, run, message)
        case Wrote(ask=ask, text=text) if ask == run.asks and run.worker:
            run.draft = text
        case Reported():
            newest = _observe(config, step, run, message)
        case Cancel():
            refusal = steering.request_halt(step, run, message)
        case Resume():
            refusal = steering.let_go_on(config, step, run, message)
        case Ticket(id=id) if run.brake and run.brake.ticket == id:
            run.brake = None
        case Orphaned(worker=worker) if worker == run.worker:
            run.worker, run.draft = None, ""
            if not run.halts_requested:
                thinking.fail(config, step, run, _ORPHANED)
    _proceed(config, brakes, run, newest)
    return refusal or (run.public() if isinstance(message, Cancel | Resume) else None)


def _run_for(step: Step, message: object) -> StoredRun | None:
    match message:
        case (
            Answered(run_id=id)
            | Wrote(run_id=id)
            | Reported(subject=Subject(run_id=id))
            | Ticket(waiter=id)
            | Due(id=id)
            | Orphaned(id=id)
        ):
            return step.get(StoredRun, id)
        case Cancel(run_id=id, caller=caller) | Resume(run_id=id, caller=caller):
            run = step.get(StoredRun, id)
            return run if run and caller.sees(run.subject) else None
    return None


def _throttle(config: Config, subject: str) -> Throttled | None:
    kind, _, name = subject.partition(":")
    return config.models.get(name) if kind == "model" else config.principals.get(name.partition(":")[2], config.oidc)


def _start(config: Config, brakes: Brakes, start: Start) -> Run | DirectCall | Refusal:
    step = brakes.step
    if start.key and (intake := step.get(Intake, start.key)):
        if intake.request != start.request:
            return Refusal(422, "key_reused", "This Idempotency-Key was used for a different request. Use a new one.")
        if (first := step.get(StoredRun, intake.run_id)) is None:
            return not_found("run")
        if not direct.has_lapsed(step, first, start):
            return DirectCall(first.public(), repeat=True) if start.call else first.public()
    agent, run_id = config.agents[start.agent], step.new_id("run")
    run = StoredRun(
        id=run_id,
        subject=Subject(
            run_id, start.caller.tenant, start.caller.name, start.agent, start.trace_id or step.new_trace_id()
        ),
        records=0,
        created_at=step.now,
        mandate=Mandate(
            tuple(sorted(start.caller.roles)),
            start.context,
            transcript.excerpt(start.input),
            start.caller.signed_in,
            start.untrusted,
            direct=start.call is not None,
        ),
        cause=start.cause,
        model=agent.model,
        model_name="" if start.call else config.models[agent.model].model,
        limits=dict(vars(agent.limits)),
        usage=Usage(),
        standing=standing.RUNNING,
        unsent=[start.call] if start.call else [],
        streamed=not start.call and (start.stream or config.models[agent.model].stream is True),
    )
    step.add(run)
    if start.key:
        step.add(Intake(start.key, run_id, start.request))
    asked = {"agent": start.agent, "input": start.input, "context": start.context, "requester": start.caller.name}
    step.record(run, "run.started", **asked, cause=start.cause)
    opening = [] if start.call else transcript.opening(agent.instructions or "", start.input)
    _proceed(config, brakes, run, transcript.extend(step, run, opening))
    return DirectCall(run.public(), repeat=False) if start.call else run.public()


def _observe(config: Config, step: Step, run: StoredRun, arrived: Reported) -> list[bytes]:
    """Apply the executor's reports in their own order, each once. Returns what they add to the transcript."""
    newest: list[bytes] = []
    if arrived.number > run.reports:
        run.early_reports[arrived.number] = arrived
    while report := run.early_reports.pop(run.reports + 1, None):
        run.reports += 1
        limits.spend(config, step, run, Usage(seconds=report.seconds))
        run.effects |= {effect.call_id: effect for effect in report.effects}
        run.hold = report.hold
        run.contradicted |= report.contradicted
        if report.results and run.mandate.direct:
            direct.finish(step, run, report.results[0])
        elif report.results is not None and run.reply is not None:
            newest = transcript.extend(step, run, transcript.turn(run.usage.rounds, run.reply, report.results))
            run.reply = None
            loops.note_results(run, report.results)
        if report.halted == run.halts_requested > 0:
            run.halts_finished = report.halted
            run.rest = standing.HOLDS.get(report.hold) or Standing("rolled_back" if run.rollback else "cancelled")
    return newest


def _proceed(config: Config, brakes: Brakes, run: StoredRun, newest: list[bytes]) -> None:
    step = brakes.step
    if run.wake_at is not None and run.wake_at <= step.now:
        run.wake_at = None
    stopped = run.rest or run.halts_requested or run.contradicted
    occupied = run.worker or run.wake_at or run.brake or ((run.reply or run.mandate.direct) and not run.unsent)
    if not (stopped or occupied):
        agent = config.agents.get(run.subject.agent)
        if agent is None or not (run.mandate.direct or run.model in config.models):
            run.rest = _AGENT_REMOVED
        elif obstacle := limits.obstacle(config, step, run, agent):
            run.rest = obstacle
        elif run.mandate.direct and (hold := thinking.admit(brakes, run)):
            run.brake = hold
        elif run.unsent:
            _act(config, step, run)
        else:
            thinking.ask(config, brakes, run, agent, newest)
    if run.model_slots and not (run.worker or run.brake):
        brakes.leave(run.model_slots)
    standing.announce(step, run)
    # A run that waits for people gives its place up, and takes its turn again before its next ask.
    if run.principal_slots and run.standing.status not in ("queued", "running") and not run.brake:
        brakes.leave(run.principal_slots)


def _act(config: Config, step: Step, run: StoredRun) -> None:
    run.turns += 1
    limits.spend(config, step, run, Usage(calls=len(run.unsent)))
    loops.note_calls(run)
    mandate = run.mandate if run.turns == 1 else None
    step.send("executor", TurnProposed(run.subject, run.turns, run.unsent, run.says, mandate, run.sensitive))
    run.unsent, run.says = [], ""
