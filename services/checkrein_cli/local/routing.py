"""`checkrein route`: the tools that a model would be offered for each line of input. It needs no server."""

import asyncio
import io
import sys
from argparse import Namespace
from collections.abc import Iterator
from functools import partial
from itertools import islice

from checkrein.config.excerpt import routing_excerpt
from checkrein.config.loading import load_config
from checkrein.errors import InvalidInputError, suggest
from checkrein.protocols.outbound import Outbound
from checkrein_cli.output.terminal import say_json, warn
from checkrein_planner.routing.embeddings import BATCH_TEXTS
from checkrein_planner.routing.router import Router


def route(options: Namespace) -> None:
    config = load_config(options.config, (), excerpt=partial(routing_excerpt, options.agent))
    if (agent := config.agents.get(options.agent)) is None:
        raise InvalidInputError(f'There is no agent "{options.agent}". {suggest(options.agent, config.agents)}')
    roles = ["requester", *(options.roles or ())]
    if options.roles is None and (hidden := [name for name in agent.tools if not config.tools[name].is_for(roles)]):
        warn(f'Tools that need a role, such as "{hidden[0]}", are left out. Give the requester roles with --roles.')
    is_batched = agent.routing and agent.routing.embeddings and not sys.stdin.isatty()
    outbound, lines = Outbound(), _lines()
    router = Router(config, outbound, patient=True)
    with asyncio.Runner() as runner:
        try:
            while texts := list(islice(lines, BATCH_TEXTS if is_batched else 1)):
                for names in runner.run(router.choose_each(options.agent, roles, texts)):
                    say_json(names)
        finally:
            runner.run(outbound.close())


def _lines() -> Iterator[str]:
    text = io.TextIOWrapper(sys.stdin.buffer, encoding="utf-8-sig", errors="surrogateescape")
    for number, line in enumerate(text, 1):
        try:
            line.encode()
        except UnicodeError:
            raise InvalidInputError(f"Line {number} of the input is not UTF-8 text. Save it as UTF-8.") from None
        yield line.removesuffix("\n")
