"""The agent loop: think, act, observe.

Each message changes a few facts about a run. `_proceed` then makes the one move that the facts call for, and derives
the run's status from them, so that no order of messages can leave a run stuck or its status untrue.
"""

from functools import partial

from checkrein.config.brakes import Throttled
from checkrein.config.schema import Config
from checkrein.errors import Refusal, not_found
from checkrein.messages import Purge, Reported, Subject, SubjectSought
from checkrein.resources import DirectCall
from checkrein.shell.brakes import Brakes, Nudged, Ticket
from checkrein.shell.step import Due, Orphaned, Step
from checkrein_planner.abilities import memory, questions, sub_agents
from checkrein_planner.context import upkeep
from checkrein_planner.context.toolbox import Toolbox
from checkrein_planner.lifecycle import acting, fallbacks, limits, standing, starting, steering, thinking
from checkrein_planner.messages import Answer, Answered, Cancel, Failure, Resume, Start, Stirred, Wrote
from checkrein_planner.privacy import erasure, retention
from checkrein_planner.rollout import canaries, comparison, versions
from checkrein_planner.state import BUSY_STATUSES, Search, Standing, StoredRun, agent_of, lineage

_AGENT_REMOVED = Standing("failed", "agent_removed", "The run's agent or model is no longer in the config.")
_ORPHANED = Failure("model_unavailable", "The planner stopped while it waited for the model.")

Incoming = (
    Start
    | Cancel
    | Resume
    | Answer
    | Answered
    | Wrote
    | Reported
    | Stirred
    | memory.Forget
    | canaries.Ruled
    | canaries.Reviewed
    | Nudged
    | Due
    | Orphaned
    | retention.Aged
    | Purge
    | SubjectSought
    | erasure.Searched
)


def decide(config: Config, toolbox: Toolbox, step: Step, incoming: Incoming) -> object:
    brakes = Brakes(step, partial(_throttle, config))
    match message := brakes.resolve(incoming):
        case Start():
            if answer := starting.first_answer(step, message):
                return answer
            if message.agent not in config.agents:
                return Refusal(422, "unknown_agent", "The agent has just left the config. Name another.")
            run = starting.begin(config, toolbox, step, message)
            _proceed(config, toolbox, brakes, run)
            return DirectCall(run.public(), repeat=False) if message.call else run.public()
        case Cancel() | Resume() | Answer():
            return _steer(config, toolbox, brakes, message)
        case canaries.Ruled() | canaries.Reviewed() | Due(kind=versions.Rollout):
            canaries.decide(config, step, message)
        case memory.Forget():
            return memory.delete(step, message)
        case Due(kind=memory.Shelf):
            memory.expire(step, message.id)
        case retention.Aged():
            retention.expire(step, message, config.privacy.keep_runs)
        case Purge():
            retention.finish_purge(step, message)
        case SubjectSought() | erasure.Searched():
            erasure.decide(step, message)
        case Orphaned(kind) if kind is Search:
            erasure.decide(step, message)
        case _:
            _hear(config, toolbox, brakes, message)
    return None


def _hear(config: Config, toolbox: Toolbox, brakes: Brakes, message: object) -> None:
    step = brakes.step
    if (run := _run_for(step, message)) is None:
        return
    match message:
        case Answered(ask=ask) if ask != run.last_heard:  # It comes again if its commit only seemed to fail.
            run.last_heard = ask
            thinking.hear(config, brakes, run, message)
        case Wrote(ask=ask, text=text) if ask == run.asks and run.worker:
            run.draft = text
        case Reported():
            acting.observe(config, toolbox, step, run, message)
        case Stirred():  # On another replica, it may just now begin to wait for the run that has moved.
            step.rely_on(run)
        case Ticket(id=id) if run.brake and run.brake.ticket == id:
            run.brake = None
        case Orphaned(worker=worker) if worker == run.worker:
            run.worker, run.draft = None, ""
            if not run.halts_requested:
                thinking.fail(config, step, run, _ORPHANED)
    _proceed(config, toolbox, brakes, run)


def _steer(config: Config, toolbox: Toolbox, brakes: Brakes, message: Cancel | Resume | Answer) -> object:
    """A run that waits for its sub-agent shows that one's standing, so an answer or a resumption goes down to it."""
    step = brakes.step
    run = step.get(StoredRun, message.run_id)
    if run is None or run.purging or not message.caller.sees(run.subject):
        return not_found("run")
    refusal: Refusal | None
    if isinstance(message, Cancel):
        moved, refusal = run, steering.request_halt(step, run, message)
    elif isinstance(message, Answer):
        refusal = questions.answer(step, moved := sub_agents.at_work(step, run), message)
    else:
        refusal = steering.let_go_on(config, step, moved := sub_agents.held_up(step, run), message)
    for member in lineage(step, moved):
        _proceed(config, toolbox, brakes, member)
    return refusal or run.public()


def _run_for(step: Step, message: object) -> StoredRun | None:
    match message:
        case (
            Answered(run_id=id)
            | Wrote(run_id=id)
            | Reported(subject=Subject(run_id=id))
            | Stirred(run_id=id)
            | Ticket(waiter=id)
            | Due(id=id)
            | Orphaned(id=id)
        ):
            return step.get(StoredRun, id)
    return None


def _throttle(config: Config, subject: str) -> Throttled | None:
    kind, _, name = subject.partition(":")
    return config.models.get(name) if kind == "model" else config.principals.get(name.partition(":")[2], config.oidc)


def _proceed(config: Config, toolbox: Toolbox, brakes: Brakes, run: StoredRun) -> None:
    step = brakes.step
    if run.wake_at is not None and run.wake_at <= step.now:
        run.wake_at = None
    questions.give_up_if_due(step, run)
    sub_agents.follow(step, run)
    if run.results is not None and not run.to_summarise:
        upkeep.close_turn(step, run)
    stopped = run.rest or run.halts_requested or run.contradicted
    is_acting = (run.reply or run.mandate.direct) and not run.unsent and run.results is None
    if not (stopped or is_acting or run.worker or run.wake_at or run.brake):
        _move(config, toolbox, brakes, run)
    if run.results is not None and (run.rest or run.halts_requested):
        upkeep.close_turn(step, run)
    if run.model_slots and not (run.worker or run.brake):
        brakes.leave(run.model_slots)
    before = run.standing
    standing.announce(step, run)
    if run.version and run.standing != before and run.standing.status in comparison.AT_REST:
        canaries.note_rest(config, step, run)
    # A run that waits for people gives its place up, and takes its turn again before its next ask.
    if run.principal_slots and run.standing.status not in BUSY_STATUSES and not run.brake:
        brakes.leave(run.principal_slots)
    if run.mandate.ancestors:
        step.send("planner", Stirred(run.mandate.ancestors[-1].run_id))
    retention.purge_if_wanted(step, run)


def _move(config: Config, toolbox: Toolbox, brakes: Brakes, run: StoredRun) -> None:
    step, agent = brakes.step, agent_of(config, run)
    if run.model not in config.models:
        fallbacks.start_over(run)
    if agent is None or not (run.mandate.direct or run.model in config.models):
        run.rest = _AGENT_REMOVED
    elif obstacle := limits.obstacle(config, step, run):
        run.rest = obstacle
    elif run.mandate.direct and (hold := thinking.admit(brakes, run)):
        run.brake = hold
    elif run.unsent:
        acting.propose(config, step, run, agent)
    else:
        thinking.ask(config, toolbox, brakes, run, agent)
