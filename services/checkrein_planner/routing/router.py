"""Ranks an agent's tools for a text. Only a whitelisted tool that the requester may use is ever named."""

from collections.abc import Collection, Mapping, Sequence

from checkrein.config.routing import Routing
from checkrein.config.schema import Config, Tool
from checkrein.protocols.outbound import Outbound
from checkrein_planner.routing.embeddings import Embeddings
from checkrein_planner.routing.lexical import Index, highest
from checkrein_planner.routing.profiles import profile


class _Whitelist:
    """An agent's tools, less the built-in ones, which are always offered."""

    def __init__(self, config: Config, agent: str) -> None:
        listed = {name: config.tools[name] for name in config.agents[agent].tools}
        self.tools: dict[str, Tool] = {name: tool for name, tool in listed.items() if not tool.builtin}
        self.routing = config.agents[agent].routing or Routing(top=len(self.tools) or 1)
        profiles = {name: profile(name, tool) for name, tool in self.tools.items()}
        self.texts = {name: "\n".join(fields) for name, fields in profiles.items()}
        self._index = Index(profiles)
        self._reserved = {name: tool for name, tool in self.tools.items() if tool.roles}

    def scores(self, roles: Collection[str], text: str) -> dict[str, float]:
        scores = self._index.scores(text)
        for name, tool in self._reserved.items():
            if not tool.is_for(roles):
                del scores[name]
        return scores


class Router:
    """A `patient` one waits for embeddings as long as their model's `timeout` allows, and not `routing.timeout`."""

    def __init__(self, config: Config, outbound: Outbound, *, patient: bool = False) -> None:
        self._config, self._patient = config, patient
        self._embeddings = {name: Embeddings(name, model, outbound) for name, model in config.models.items()}
        self._whitelists = {name: _Whitelist(config, name) for name, agent in config.agents.items() if agent.routing}

    async def choose(self, agent: str, roles: Collection[str], text: str) -> list[str]:
        """The agent's `top` tools, best first, even if none matches. An agent without `routing` has all of them."""
        return (await self.choose_each(agent, roles, [text]))[0]

    async def choose_each(self, agent: str, roles: Collection[str], texts: Sequence[str]) -> list[list[str]]:
        """As `choose`, with one request for the embeddings of all the texts."""
        whitelist = self._whitelist(agent)
        routing, scores = whitelist.routing, {text: whitelist.scores(roles, text) for text in texts}
        if routing.embeddings and (worded := [text for text in scores if text.strip() and scores[text]]):
            seconds = None if self._patient else routing.timeout
            if nearness := await self._embeddings[routing.embeddings].nearness(whitelist.texts, worded, seconds):
                scores |= {text: _blend(scores[text], near) for text, near in zip(worded, nearness, strict=True)}
        return [highest(scores[text], routing.top) for text in texts]

    def search(self, agent: str, roles: Collection[str], query: str) -> list[str]:
        """Up to `top` tools that share a word with the query, best first. One that it names exactly leads. No I/O."""
        whitelist = self._whitelist(agent)
        scores = whitelist.scores(roles, query)
        if (named := query.strip()) in scores:
            scores[named] = float("inf")
        return [name for name in highest(scores, whitelist.routing.top) if scores[name]]

    def _whitelist(self, agent: str) -> _Whitelist:
        if agent not in self._whitelists:
            self._whitelists[agent] = _Whitelist(self._config, agent)
        return self._whitelists[agent]


def _blend(lexical: Mapping[str, float], nearness: Mapping[str, float]) -> dict[str, float]:
    """Words and meaning count alike, once each is spread from 0 to 1."""
    words, meaning = _spread(lexical), _spread({name: nearness[name] for name in lexical})
    return {name: words[name] + meaning[name] for name in lexical}


def _spread(scores: Mapping[str, float]) -> dict[str, float]:
    low = min(scores.values())
    span = max(scores.values()) - low or 1
    return {name: (score - low) / span for name, score in scores.items()}
