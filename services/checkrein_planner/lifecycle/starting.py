"""A new run. Starts that share a key make one."""

from msgspec import Raw

from checkrein.config.schema import Agent, Config
from checkrein.errors import Refusal
from checkrein.messages import Mandate, Subject
from checkrein.resources import DirectCall, Run, Usage
from checkrein.shell.step import Step
from checkrein.traces import span_id
from checkrein_planner.abilities import output, plans
from checkrein_planner.context import transcript
from checkrein_planner.context.toolbox import Toolbox
from checkrein_planner.lifecycle import direct, standing
from checkrein_planner.messages import Start
from checkrein_planner.model.histories import for_another_model
from checkrein_planner.rollout import versions
from checkrein_planner.state import Intake, StoredRun

_PURGED = Refusal(410, "run_purged", "This request has been run already, and that run is no longer kept.")


def first_answer(step: Step, start: Start) -> Run | DirectCall | Refusal | None:
    """What a start gets that repeats an earlier one."""
    if not (start.key and (intake := step.get(Intake, start.key))):
        return None
    if intake.request != start.request:
        return Refusal(422, "key_reused", "This Idempotency-Key was used for a different request. Use a new one.")
    if (first := step.get(StoredRun, intake.run_id)) is None:
        has_lapsed = start.repeat_seconds and intake.ended_at and step.now >= intake.ended_at + start.repeat_seconds
        return None if has_lapsed else _PURGED
    if direct.has_lapsed(step, first, start):
        return None
    return DirectCall(first.public(), repeat=True) if start.call else first.public()


def begin(config: Config, toolbox: Toolbox, step: Step, start: Start) -> StoredRun:
    agent, caller, parent = config.agents[start.agent], start.caller, start.parent
    run_id = parent.child_id if parent else step.new_id("run")
    version = versions.choose(step, agent, start, run_id)
    agent = agent.at(version)
    run = StoredRun(
        id=run_id,
        subject=Subject(run_id, caller.tenant, caller.name, start.agent, start.trace_id or step.new_trace_id()),
        records=0,
        created_at=step.now,
        mandate=Mandate(
            tuple(sorted(caller.roles)),
            start.context,
            transcript.excerpt(start.input),
            caller.signed_in,
            start.untrusted,
            direct=start.call is not None,
            ancestors=parent.ancestors if parent else (),
            event_at=start.event_at,
        ),
        cause=start.cause,
        parent_span=span_id(parent.call_id) if parent else start.parent_span,
        model=agent.model,
        model_name="" if start.call else config.models[agent.model].model,
        limits=dict(vars(agent.limits)),
        usage=Usage(),
        standing=standing.RUNNING,
        untrusted=start.untrusted,
        sensitive=list(start.sensitive),
        unsent=[start.call] if start.call else [],
        streamed=not start.call and (start.stream or config.models[agent.model].stream is True),
        version=version,
        version_mark=versions.mark_of(agent, version),
    )
    step.add(run)
    if start.key:
        step.add(Intake(start.key, run_id, start.request))
        run.intake = start.key if start.repeat_seconds else None
    asked: dict[str, object] = {
        "agent": start.agent,
        "input": start.input,
        "context": start.context,
        "requester": caller.name,
    }
    given = {"version": version, "signed_in": caller.signed_in, "direct": run.mandate.direct}
    asked |= {"roles": run.mandate.roles} | {name: value for name, value in given.items() if value}
    shown = {} if start.call else _open_transcript(toolbox, step, run, agent, start)
    step.record(
        run, "run.started", **asked, cause=start.cause, **shown, **({"parent_call": parent.call_id} if parent else {})
    )
    return run


def _open_transcript(toolbox: Toolbox, step: Step, run: StoredRun, agent: Agent, start: Start) -> dict[str, object]:
    """Returns what the record needs, beside the input, to tell what the model is shown."""
    shown: dict[str, object] = {}
    history: list[bytes] = []
    if earlier := start.earlier:
        history, run.earlier_rounds, run.found_tools = earlier.messages, earlier.rounds, earlier.found_tools
        if earlier.model != (run.model, run.model_name):
            history = list(map(for_another_model, history))
        run.continues, run.conversation = earlier.run_id, earlier.conversation
        shown = {"continues": earlier.run_id, "history": list(map(Raw, history))}
    run.planning, run.goal = agent.plan is not None, len(history) + 1
    parts = [agent.instructions or ""]
    if agent.plan:
        others = [name for name in toolbox.usable(run, agent) if name not in toolbox.offered(run, agent)]
        parts.append(plans.instructions({name: toolbox.description(name) for name in others}))
    if agent.output_schema is not None:
        parts.append(output.instructions(agent.output_schema))
    instructions, tools = "\n\n".join(parts), toolbox.offered(run, agent)
    transcript.append(
        step, run, [transcript.said("system", instructions), *history, transcript.said("user", start.input)]
    )
    run.note_tools(tools)
    return {"instructions": instructions, "tools": tools, **shown}
