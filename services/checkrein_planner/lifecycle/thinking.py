"""A run's dealings with its model: one ask at a time, tried again while the model is merely away."""

from msgspec import Raw

from checkrein.config.schema import Agent, Config
from checkrein.messages import call_id
from checkrein.resources import Usage
from checkrein.shell.brakes import Brakes, Hold
from checkrein.shell.step import Step
from checkrein_planner.context import transcript, upkeep
from checkrein_planner.context.room import room_for
from checkrein_planner.context.toolbox import Toolbox
from checkrein_planner.lifecycle import answers, fallbacks, limits
from checkrein_planner.messages import Answered, Ask, Chore, Failure, Reply
from checkrein_planner.state import Standing, StoredRun, agent_of, topmost

# A run that has a fallback waits no longer than this for a server's Retry-After.
PATIENCE_SECONDS = 30

_TOO_LONG = Standing(
    "failed",
    "context_overflow",
    "Instructions, tools and input alone do not fit the model's window. Shorten them, or raise the model's window.",
)
_TOO_LONG_FOR_FALLBACK = 'The run\'s own model has failed, and the window of its fallback "{}" is too small.'


def ask(config: Config, toolbox: Toolbox, brakes: Brakes, run: StoredRun, agent: Agent) -> None:
    """Ask the model for its next move, unless a chore must first make the prompt ready."""
    fallbacks.pass_open_breakers(config, brakes, run)
    step, offered = brakes.step, toolbox.offered(run, agent)
    tools = toolbox.definitions(offered)
    room = room_for(agent, config.models[run.model], tool_bytes=len(tools), refused_bytes=run.refused_bytes)
    chore = upkeep.next_chore(run, agent, room)
    needs_model = chore is None or chore.needs_model
    is_too_long = chore is None and run.seen_bytes > room.most
    if is_too_long and run.own_model:
        fail(config, step, run, Failure("model_unavailable", _TOO_LONG_FOR_FALLBACK.format(run.model), passing=False))
        if not run.rest:
            ask(config, toolbox, brakes, run, agent)
    elif is_too_long:
        run.rest = _TOO_LONG
    elif not step.has_room:
        run.wake_at = step.place_in_line()
    elif hold := _hold(brakes, run) if needs_model else admit(brakes, run):
        run.brake = hold
    else:
        run.asks += 1
        run.worker, run.asked_bytes = step.worker, 0 if chore else run.seen_bytes + len(tools)
        if chore is None:
            limits.spend(config, step, run, Usage(rounds=1))
            if run.note_tools(offered):
                step.record(run, "prompt.tools_changed", tools=offered)
        step.start(run, _work(config, step, run, tools, chore))


def _work(config: Config, step: Step, run: StoredRun, tools: bytes, chore: Chore | None) -> Ask:
    return Ask(
        subject=run.subject,
        roles=run.mandate.roles,
        number=run.asks,
        round=run.earlier_rounds + run.usage.rounds + 1,
        model=run.model,
        model_name=run.model_name,
        entries=run.entries,
        newest=transcript.newest(step, run),
        max_seconds=limits.seconds_left(config, step, run),
        stream=run.streamed and chore is None,
        fallback=bool(run.own_model),
        start=run.start,
        goal=run.goal,
        seen_bytes=run.seen_bytes,
        tools=tools,
        chore=chore,
    )


def hear(config: Config, brakes: Brakes, run: StoredRun, answered: Answered) -> None:
    """An answer that comes after a cancel or a takeover is paid for and recorded, but not acted on."""
    step, outcome, awaited = brakes.step, answered.outcome, False
    if answered.ask == run.asks:
        awaited, run.worker = run.worker is not None and not run.halts_requested, None
        run.draft = ""
        brakes.leave(run.model_slots)
    if answered.truncated:
        step.record(run, "model.truncated", model=answered.model, detail=answered.truncated)
    limits.spend(config, step, run, answered.spent)
    if answered.model or isinstance(outcome, Failure):
        is_away = isinstance(outcome, Failure) and outcome.reason == "model_unavailable"
        brakes.note(f"model:{answered.model or run.model}", run.subject.tenant, answered=not is_away)
    agent = agent_of(config, run)
    if isinstance(outcome, Reply):
        _record_reply(step, run, answered, outcome, awaited=awaited)
    if not (awaited and agent):
        return
    if isinstance(outcome, Failure) and outcome.reason == "context_overflow" and run.asked_bytes:
        step.record(run, "model.failed", model=run.model, error=outcome.detail, attempt=run.failures + 1)
        run.refused_bytes, run.is_compact = run.asked_bytes, False
    elif isinstance(outcome, Failure):
        fail(config, step, run, outcome)
    elif isinstance(outcome, Reply):
        run.failures, run.is_compact = 0, False
        limits.count_round(step, run)
        if outcome.calls:
            run.reply, run.unsent, run.says = outcome.message, outcome.calls, transcript.excerpt(outcome.content)
        else:
            answers.conclude(step, run, agent, outcome)
    else:
        run.failures = 0 if answered.model else run.failures
        upkeep.take_in(step, run, agent, outcome, **(_spent(answered) if answered.model else {}))


def _record_reply(step: Step, run: StoredRun, answered: Answered, reply: Reply, *, awaited: bool) -> None:
    ids = (call_id(run.id, run.turns + 1, index) if awaited else None for index in range(len(reply.calls)))
    calls = [
        {"call_id": id, "tool": call.tool, "arguments": call.arguments}
        for id, call in zip(ids, reply.calls, strict=True)
    ]
    kind = "model.replied" if awaited else "model.replied_late"
    whole = {} if reply.is_plain else {"message": Raw(reply.message.encode())}
    step.record(run, kind, round=run.usage.rounds + 1, content=reply.content, calls=calls, **whole, **_spent(answered))


def _spent(answered: Answered) -> dict[str, object]:
    return {
        "model": answered.model,
        "model_name": answered.model_name,
        "tokens": answered.spent.tokens,
        "prompt_tokens": answered.prompt_tokens,
        "completion_tokens": answered.completion_tokens,
        "seconds": answered.spent.seconds,
        "cost": answered.spent.cost,
    }


def fail(config: Config, step: Step, run: StoredRun, failure: Failure) -> None:
    """Try again, try a fallback, or stop. A reply that was cut off or filtered is not sought from another model."""
    run.failures += 1
    step.record(run, "model.failed", model=run.model, error=failure.detail, attempt=run.failures)
    away, model = failure.reason == "model_unavailable", config.models.get(run.model)
    retry = away and failure.passing and not (model and run.failures >= model.attempts)
    gives_way = not retry or failure.retry_after_seconds > PATIENCE_SECONDS
    if (
        gives_way
        and (away or failure.reason == "model_refused")
        and fallbacks.fall_back(config, step, run, failure.detail)
    ):
        return
    if retry:
        run.wake_at = max(step.backoff(run.failures), step.now + failure.retry_after_seconds)
    elif away or (run.own_model and failure.reason == "model_refused"):
        fallbacks.start_over(run)
        run.rest = Standing(
            "needs_attention", "model_unavailable", f"{failure.detail} Resume the run once the model is back."
        )
    else:
        run.rest = Standing("failed", failure.reason, failure.detail)


def admit(brakes: Brakes, run: StoredRun) -> Hold | None:
    """A run counts against its requester's rate once, when it first moves. A sub-agent has its parent's place."""
    top = topmost(brakes.step, run)
    tenant, requester = run.subject.tenant, f"principal:{run.subject.tenant}:{run.subject.requester}"
    return brakes.enter([requester], top.principal_slots, run.id, tenant, rated=not (top.asks or top.turns))


def _hold(brakes: Brakes, run: StoredRun) -> Hold | None:
    return admit(brakes, run) or brakes.enter([f"model:{run.model}"], run.model_slots, run.id, run.subject.tenant)
