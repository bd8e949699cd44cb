"""What the planner tells of itself: a span for each run and each request to a model, and what they spend."""

from checkrein.resources import FINAL_STATUSES, RESTING_STATUSES
from checkrein.shell.step import Step
from checkrein.telemetry.census import Rows, by_status
from checkrein.telemetry.metrics import WAIT_SECONDS, WORK_SECONDS, Counter, Gauge, Histogram
from checkrein.telemetry.spans import Attributes, Span, Trace
from checkrein.traces import span_id
from checkrein_planner.messages import Answered, Failure
from checkrein_planner.state import OPEN_STATUSES, StoredRun
from checkrein_planner.tables import RUNS

STARTED = Counter("checkrein_runs_started_total", "Runs that were started.", "agent")
ENDED = Counter("checkrein_runs_total", "Runs that ended or came to need attention.", "agent", "status", "reason")
DURATION = Histogram(
    "checkrein_run_duration_seconds", "From start to end, waits included.", "agent", bounds=WAIT_SECONDS
)
OPEN = Gauge("checkrein_runs_open", "Runs that have not ended, over all replicas.", "status", "reason")
ASKS = Counter("checkrein_model_requests_total", "Requests to a model.", "model", "outcome")
ASKING = Histogram("checkrein_model_duration_seconds", "How long a model took.", "model", bounds=WORK_SECONDS)
TOKENS = Counter("checkrein_tokens_total", "Tokens that models read and wrote.", "agent", "model", "direction")
COST = Counter("checkrein_cost_total", "What the tokens cost, in the currency of `prices`.", "agent", "model")
METRICS = (STARTED, ENDED, DURATION, OPEN, ASKS, ASKING, TOKENS, COST)

_STATUS_OF_RECORD = {f"run.{status}": status for status in RESTING_STATUSES}


def observe(message: object, step: Step, trace: Trace | None) -> None:
    if isinstance(message, Answered) and message.model:  # Some chores ask no model.
        asker = step.states.get((RUNS, message.run_id))
        if isinstance(asker, StoredRun):
            _answered(asker, message, step.now, trace)
    for run, type, _ in step.records:
        if type == "run.started":
            STARTED.add(run.subject.agent)
        elif (status := _STATUS_OF_RECORD.get(type)) and isinstance(run, StoredRun):
            ENDED.add(run.subject.agent, status, run.standing.reason or "")
            if status in FINAL_STATUSES:
                _ended(run, step.now, trace)


async def measure(rows: Rows) -> None:
    counts = await rows(by_status(RUNS, OPEN_STATUSES, "reason"))
    for status in OPEN_STATUSES:
        OPEN.set(status, "", to=0)
    for status, reason, count, _ in counts:
        OPEN.set(status, reason or "", to=count)


def _answered(run: StoredRun, answered: Answered, now: float, trace: Trace | None) -> None:
    agent, model, spent = run.subject.agent, answered.model, answered.spent
    error = answered.outcome.reason if isinstance(answered.outcome, Failure) else None
    ASKS.add(model, error or "replied")
    ASKING.add(model, seconds=spent.seconds)
    TOKENS.add(agent, model, "input", amount=answered.prompt_tokens)
    TOKENS.add(agent, model, "output", amount=answered.completion_tokens)
    COST.add(agent, model, amount=spent.cost)
    if trace:
        name = answered.model_name
        attributes: Attributes = {
            **_about(run, "chat"),
            "gen_ai.request.model": name,
            "gen_ai.usage.input_tokens": answered.prompt_tokens,
            "gen_ai.usage.output_tokens": answered.completion_tokens,
            "checkrein.model": model,
            "checkrein.cost": float(spent.cost),
        }
        ids = span_id(run.id, answered.ask), span_id(run.id)
        trace(Span(f"chat {name}", run.subject, *ids, now - spent.seconds, now, attributes, error, "CLIENT"))


def _ended(run: StoredRun, now: float, trace: Trace | None) -> None:
    """A run that is rolled back after its end, ends again. Its own span has been sent by then."""
    subject, standing, is_first = run.subject, run.standing, run.endings == 1
    if is_first:
        DURATION.add(subject.agent, seconds=now - run.created_at)
    if trace is None:
        return
    outcome = {"checkrein.run.status": standing.status, "checkrein.run.reason": standing.reason}
    if is_first:
        name, error = f"invoke_agent {subject.agent}", standing.reason if standing.status == "failed" else None
        attributes = {**_about(run, "invoke_agent"), **outcome}
        trace(Span(name, subject, span_id(run.id), run.parent_span, run.created_at, now, attributes, error))
    else:
        trace(Span(standing.status, subject, span_id(run.id, "end", run.endings), span_id(run.id), now, now, outcome))


def _about(run: StoredRun, operation: str) -> dict[str, str]:
    return {
        "gen_ai.operation.name": operation,
        "gen_ai.provider.name": "openai",  # The conventions name the API that is spoken, whoever serves it.
        "gen_ai.agent.name": run.subject.agent,
        "gen_ai.conversation.id": run.conversation or run.id,
    }
