"""What follows from a reply without calls: the next step of a plan, a repair, or the end of the run."""

from checkrein.config.schema import Agent
from checkrein.errors import InvalidInputError
from checkrein.shell.step import Step
from checkrein_planner.abilities import output, plans
from checkrein_planner.context import transcript
from checkrein_planner.messages import Reply
from checkrein_planner.state import Standing, StoredRun


def conclude(step: Step, run: StoredRun, agent: Agent, reply: Reply) -> None:
    plans.finish_step(step, run)
    if order := plans.begin_next(run):
        _go_on(step, run, reply, order)
    elif agent.output_schema is None:
        _complete(step, run, reply, reply.content)
    else:
        try:
            _complete(step, run, reply, output.checked(agent.output_schema, reply.content))
        except InvalidInputError as error:
            run.repairs += 1
            step.record(run, "output.refused", error=str(error), attempt=run.repairs)
            if run.repairs <= agent.output_repairs:
                _go_on(step, run, reply, output.repair_request(agent.output_schema, str(error)))
            else:
                run.rest = Standing("failed", "output_invalid", f"The answer does not fit output_schema: {error}.")


def _go_on(step: Step, run: StoredRun, reply: Reply, request: str) -> None:
    step.record(run, "prompt.extended", text=request)
    transcript.append(step, run, [reply.message.encode(), transcript.said("user", request)])


def _complete(step: Step, run: StoredRun, reply: Reply, answer: str) -> None:
    transcript.append(step, run, [reply.message.encode()])
    run.output, run.rest = answer, Standing("completed")
