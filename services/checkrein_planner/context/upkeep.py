"""Decides what must be done before the model can be asked, and takes in what came of it."""

from msgspec import Raw, json

from checkrein.config.schema import Agent
from checkrein.messages import call_id, whole_result_id
from checkrein.shell.step import Step, encode
from checkrein_planner.abilities import plans
from checkrein_planner.context import transcript
from checkrein_planner.context.compaction import fitting
from checkrein_planner.context.room import Room
from checkrein_planner.context.toolbox import add_found
from checkrein_planner.messages import Chore, Compact, Compacted, Route, Routed, Summarise, Summarised
from checkrein_planner.state import StoredRun
from checkrein_planner.tables import TRANSCRIPTS


def next_chore(run: StoredRun, agent: Agent, room: Room) -> Chore | None:
    if run.to_summarise:
        return Summarise(whole_result_id(call_id(run.id, run.turns, run.to_summarise[0])), room)
    if agent.routing and not run.is_routed:
        return Route()
    if run.seen_bytes > room.comfortable and not run.is_compact:
        return Compact(room, plans.reminder(run), agent.transcript.summarise)
    return None


def take_in(
    step: Step, run: StoredRun, agent: Agent, outcome: Routed | Compacted | Summarised, **spent: object
) -> None:
    match outcome:
        case Routed(tools):
            run.is_routed = True
            add_found(run, agent, tools)
        case Compacted(start, head, seen_bytes):
            run.is_compact = True
            if head:
                step.append(TRANSCRIPTS, run.id, -start, head)
                step.record(run, "prompt.compacted", left_out=start - 1, start=start, head=Raw(head), **spent)
                run.start, run.seen_bytes = start, seen_bytes
        case Summarised(summary) if run.results and run.to_summarise:
            index = run.to_summarise.pop(0)
            step.record(run, "result.summarised", call_id=call_id(run.id, run.turns, index), summary=summary, **spent)
            transcript.retell(step, run, index, _with_summary(run.results[index], summary))


def close_turn(step: Step, run: StoredRun) -> None:
    """The model's reply joins the transcript, together with a result for each of its calls."""
    if run.reply is not None and run.results is not None:
        transcript.append(step, run, transcript.turn(run.earlier_rounds + run.usage.rounds, run.reply, run.results))
    run.reply, run.results, run.to_summarise = None, None, []


def _with_summary(result: str, summary: str) -> str:
    """The summary takes the place of the result's start, and no more room than that did."""
    told = json.decode(result)
    cut = told.get("result") or told["error"]["result"]
    if summary:
        start = cut.pop("start")
        cut |= {"next_offset": 0, "summary": fitting(summary, len(start.encode()))}
    return encode(told).decode()
