"""What a seed asks of the platform. There are few items, so that repeats and rival runs are common."""

from dataclasses import dataclass
from pathlib import Path

from checkrein.config.loading import load_config

CONFIG = load_config(Path(__file__).with_name("checkrein.yaml"))
DELEGATE = "delegate"
WHITELIST = [tool for tool in CONFIG.agents["clerk"].tools if tool != DELEGATE]
RULED = [tool for tool in WHITELIST if CONFIG.tools[tool].rules]
AMOUNTS = (5, 50, 50.5, 200, 200, 900)


@dataclass
class Plan:
    """One run. `turns` holds what the model proposes, as lists of (tool, arguments)."""

    name: str
    agent: str
    turns: list
    starts: list
    """When the requester asks for it, each time with the same Idempotency-Key. Nobody asks for a sub-agent's."""
    halts: list
    """Each is "cancel" or "rollback", with the seconds that pass before it is asked for."""


@dataclass
class PlannedStop:
    """A stop that an operator sets after `delay` seconds."""

    target: str
    delay: float


def draw_stops(dice, plans):
    tools = [f"tool:{tool}" for plan in plans for turn in plan.turns for tool, _ in turn]
    targets = ("all", "all", "agent:clerk", *dice.choices(tools, k=2), dice.choice(("tool:find", "tool:limit")))
    starts = [min(plan.starts) for plan in plans if plan.starts]
    return [
        PlannedStop(dice.choice(targets), dice.choice(starts) + dice.uniform(0, dice.choice((0.1, 0.5, 3))))
        for _ in range(dice.choice((0, 0, 1, 2, 3)))
    ]


def draw_plans(dice):
    tools = dice.sample(WHITELIST, dice.randint(1, 4)) + dice.sample(RULED, dice.choice((0, 0, 1)))
    return [_draw_plan(dice, f"task{number}", tools) for number in range(dice.choice((1, 2, 3, 3)))]


def with_sub_agents(dice, plans, depth=2):
    """Hand a stretch of each plan's turns down to a sub-agent, whose call may share a turn with those after it."""
    for plan in plans:
        yield plan
        if depth and dice.random() < 0.4 * depth:
            first = dice.randrange(len(plan.turns))
            end = dice.randint(first + 1, len(plan.turns))
            handed = Plan(f"{plan.name}/helper", "helper", plan.turns[first:end], [], [])
            again = [dice.choice(dice.choice(handed.turns)) for _ in range(dice.choice((0, 1, 1)))]
            plan.turns[first:end] = [[(DELEGATE, {"task": handed.name}), *again]]
            yield from with_sub_agents(dice, [handed], depth - 1)


def _draw_plan(dice, name, tools):
    turns = [
        [_draw_call(dice, tools) for _ in range(dice.choice((1, 1, 2, 3)))] for _ in range(dice.choice((1, 2, 2, 3)))
    ]
    starts = [dice.choice((0, dice.random(), dice.uniform(0, 3))) for _ in range(dice.choice((1, 1, 2)))]
    halts = dice.choice(([], [], [], ["cancel"], ["rollback"], ["rollback"], ["cancel", "rollback"]))
    timed = [(halt, dice.uniform(0, dice.choice((0.3, 1.5, 4, 10)))) for halt in halts]
    return Plan(name, dice.choice(("clerk", "clerk", "clerk", "hasty")), turns, starts, timed)


def _draw_call(dice, tools):
    if dice.random() < 0.04:
        return dice.choice((("void", {"receipt": "off the whitelist"}), (tools[0], {"item": 7})))
    tool, arguments = dice.choice(tools), {"item": dice.choice("AAB")}
    return tool, (arguments | {"amount": dice.choice(AMOUNTS)} if tool in RULED else arguments)
