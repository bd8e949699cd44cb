"""A run's dealings with the executor: it proposes a turn's calls, and observes what became of them."""

from checkrein.config.schema import Agent, Config
from checkrein.messages import Reported, TurnProposed
from checkrein.resources import Usage
from checkrein.shell.step import Step
from checkrein_planner.abilities import plans, serving, sub_agents
from checkrein_planner.context import room
from checkrein_planner.context.toolbox import Toolbox
from checkrein_planner.lifecycle import direct, limits, loops, standing
from checkrein_planner.rollout import comparison
from checkrein_planner.state import Standing, StoredRun, agent_of, lineage


def propose(config: Config, step: Step, run: StoredRun, agent: Agent) -> None:
    run.turns += 1
    limits.spend(config, step, run, Usage(calls=len(run.unsent)))
    loops.note_calls(run)
    turn = TurnProposed(
        run.subject, run.turns, run.unsent, run.says, run.mandate if run.turns == 1 else None, run.sensitive
    )
    if not run.mandate.direct:
        space = room.room_for(agent, config.models[run.model], refused_bytes=run.refused_bytes)
        turn.result_bytes = room.result_bytes(agent, space, len(run.unsent))
        turn.planning = run.planning and agent.plan is not None
    step.send("executor", turn)
    run.unsent, run.says = [], ""


def observe(config: Config, toolbox: Toolbox, step: Step, run: StoredRun, arrived: Reported) -> None:
    """Apply the executor's reports in their own order, each once."""
    if arrived.number > run.reports:
        run.early_reports[arrived.number] = arrived
    restated = arrived.number if arrived.restates else 0
    while run.early_reports and (number := min(run.early_reports)) <= max(run.reports + 1, restated):
        report, run.reports = run.early_reports.pop(number), number
        run.keep_masked(report.sensitive)
        limits.spend(config, step, run, Usage(seconds=report.seconds))
        for member in lineage(step, run) if report.effects else ():
            member.effects |= {effect.call_id: effect for effect in report.effects}
        run.hold, run.untrusted = report.hold, tuple(dict.fromkeys((*run.untrusted, *report.untrusted)))
        run.contradicted |= report.contradicted
        for call in report.handed:
            serving.serve(config, toolbox, step, run, call)
        if report.results and run.mandate.direct:
            direct.finish(step, run, report.results[0])
        elif report.results is not None and run.reply is not None:
            _take_results(config, step, run, report)
        if report.halted == run.halts_requested > 0:
            run.halts_finished = report.halted
            run.rest = standing.HOLDS.get(report.hold) or Standing("rolled_back" if run.rollback else "cancelled")
            if run.halts_requested > 1 and not run.rollback:
                sub_agents.close_rollbacks(step, run)


def _take_results(config: Config, step: Step, run: StoredRun, report: Reported) -> None:
    assert report.results is not None
    agent, run.results = agent_of(config, run), list(report.results)
    plans.check_results(step, run, run.results)
    loops.note_results(run, report.results)
    comparison.note_results(run, report.results if run.version else ())
    run.has_cut_results |= bool(report.cut)
    run.to_summarise = list(report.cut) if agent and agent.transcript.summarise else []
