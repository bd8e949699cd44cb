"""Takes a call that the gate has passed to whichever ability serves it."""

from checkrein.config.schema import Config
from checkrein.messages import Handover
from checkrein.shell.step import Step
from checkrein_planner.abilities import memory, plans, questions, sub_agents
from checkrein_planner.abilities.results import decline_removed, give
from checkrein_planner.context.toolbox import Toolbox
from checkrein_planner.state import StoredRun, agent_of


def serve(config: Config, toolbox: Toolbox, step: Step, run: StoredRun, call: Handover) -> None:
    agent = agent_of(config, run)
    if call.child:
        sub_agents.delegate(config, step, run, call)
    elif call.tool == "delete_memory":
        memory.forget(step, run, agent.memory if agent else None, call)
    elif call.tool == "save_memory" and agent and agent.memory:
        memory.remember(step, run, agent.memory, call)
    elif call.tool == "search_memory" and agent and agent.memory:
        memory.recall(step, run, agent.memory, call)
    elif call.tool == "ask_requester" and agent and agent.questions:
        questions.ask(step, run, agent.questions, call)
    elif call.tool == "make_plan" and agent:
        for text in call.arguments["steps"]:
            toolbox.search(run, agent, text)
        plans.adopt(step, run, call)
    elif call.tool == "search_tools" and agent:
        found = toolbox.search(run, agent, call.arguments["query"])
        give(step, run, call.call_id, [{"name": name, "description": toolbox.description(name)} for name in found])
    else:
        decline_removed(step, run, call)
