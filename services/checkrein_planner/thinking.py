"""A run's dealings with its model: one ask at a time, tried again while the model is merely away."""

from checkrein.config.schema import Agent, Config
from checkrein.messages import call_id
from checkrein.resources import Usage
from checkrein.shell.brakes import Brakes, Hold
from checkrein.shell.step import Step
from checkrein_planner import fallbacks, limits, transcript
from checkrein_planner.messages import Answered, Ask, Failure
from checkrein_planner.state import Standing, StoredRun

QUEUED_RETRY_SECONDS = 1.0
# A run that has a fallback waits no longer than this for a server's Retry-After.
PATIENCE_SECONDS = 30


def ask(config: Config, brakes: Brakes, run: StoredRun, agent: Agent, newest: list[bytes]) -> None:
    step, subject = brakes.step, run.subject
    fallbacks.pass_open_breakers(config, brakes, run)
    if not step.has_room:
        run.wake_at = step.now + QUEUED_RETRY_SECONDS
    elif hold := _hold(brakes, run):
        run.brake = hold
    else:
        run.asks += 1
        run.worker = step.worker
        limits.spend(config, step, run, Usage(rounds=1))
        seconds, round = limits.limit(run, agent, "time") - run.usage.seconds, run.usage.rounds + 1
        model = run.model, run.model_name
        work = Ask(
            subject,
            run.mandate.roles,
            run.asks,
            round,
            *model,
            run.entries,
            newest,
            seconds,
            run.streamed,
            bool(run.own_model),
        )
        step.start(run, work)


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
    brakes.note(
        f"model:{answered.model or run.model}",
        run.subject.tenant,
        answered=not isinstance(outcome, Failure) or outcome.reason != "model_unavailable",
    )
    if isinstance(outcome, Failure):
        if awaited:
            fail(config, step, run, outcome)
        return
    ids = (call_id(run.id, run.turns + 1, index) if awaited else None for index in range(len(outcome.calls)))
    calls = [
        {"call_id": id, "tool": call.tool, "arguments": call.arguments}
        for id, call in zip(ids, outcome.calls, strict=True)
    ]
    spent = {
        "model": answered.model,
        "model_name": answered.model_name,
        "tokens": answered.spent.tokens,
        "prompt_tokens": answered.prompt_tokens,
        "completion_tokens": answered.completion_tokens,
        "seconds": answered.spent.seconds,
        "cost": answered.spent.cost,
    }
    kind = "model.replied" if awaited else "model.replied_late"
    step.record(run, kind, round=run.usage.rounds + 1, content=outcome.content, calls=calls, **spent)
    if not awaited:
        return
    run.failures = 0
    run.usage.rounds += 1
    if outcome.calls:
        run.reply, run.unsent, run.says = outcome.message, outcome.calls, transcript.excerpt(outcome.content)
    else:
        transcript.extend(step, run, [outcome.message.encode()])
        run.output, run.rest = outcome.content, Standing("completed")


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
    """A run counts against its requester's rate once, when it first moves."""
    tenant, requester = run.subject.tenant, f"principal:{run.subject.tenant}:{run.subject.requester}"
    return brakes.enter([requester], run.principal_slots, run.id, tenant, rated=not (run.asks or run.turns))


def _hold(brakes: Brakes, run: StoredRun) -> Hold | None:
    return admit(brakes, run) or brakes.enter([f"model:{run.model}"], run.model_slots, run.id, run.subject.tenant)
