"""A run's dealings with its model: one ask at a time, tried again while the model is merely away."""

from checkrein.config.schema import Agent, Config
from checkrein.messages import call_id
from checkrein.resources import Usage
from checkrein.shell.brakes import Brakes, Hold
from checkrein.shell.step import Step
from checkrein_planner import limits, transcript
from checkrein_planner.messages import Answered, Ask, Failure
from checkrein_planner.state import Standing, StoredRun

QUEUED_RETRY_SECONDS = 1.0


def ask(config: Config, brakes: Brakes, run: StoredRun, agent: Agent, newest: list[bytes]) -> None:
    step, subject = brakes.step, run.subject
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
        step.start(run, Ask(subject, run.mandate.roles, run.asks, round, *model, run.entries, newest, seconds))


def hear(config: Config, brakes: Brakes, run: StoredRun, answered: Answered) -> None:
    """An answer that comes after a cancel or a takeover is paid for and recorded, but not acted on."""
    step, outcome, awaited = brakes.step, answered.outcome, False
    if answered.ask == run.asks:
        awaited, run.worker = run.worker is not None and not run.halts_requested, None
        brakes.leave(run.model_slots)
    limits.spend(config, step, run, answered.spent)
    brakes.note(
        f"model:{run.model}",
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


def admit(brakes: Brakes, run: StoredRun) -> Hold | None:
    """A run counts against its requester's rate once, when it first moves."""
    tenant, requester = run.subject.tenant, f"principal:{run.subject.tenant}:{run.subject.requester}"
    return brakes.enter([requester], run.principal_slots, run.id, tenant, rated=not (run.asks or run.turns))


def _hold(brakes: Brakes, run: StoredRun) -> Hold | None:
    return admit(brakes, run) or brakes.enter([f"model:{run.model}"], run.model_slots, run.id, run.subject.tenant)
