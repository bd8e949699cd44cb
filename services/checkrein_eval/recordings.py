"""A model's answers, kept with the requests that they were given to. An answer is replayed only to an equal request.

Requests repeat each other's tools and messages, so each part of one is stored once, under its digest.
"""

from collections.abc import Iterator
from datetime import datetime
from itertools import takewhile
from operator import eq
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct, field, json

from checkrein.config.providers import PROVIDERS, provider_at
from checkrein.config.schema import Config
from checkrein.errors import InvalidInputError
from checkrein.values import digest, parse_leniently, to_json
from checkrein_eval.models import Answer, Model, Request
from checkrein_eval.project import STAND_IN
from checkrein_eval.world import OffScriptError

MAX_CHANGES_SHOWN = 3

_LISTS = ("tools", "messages")
# How an answer travels is no part of what was asked.
_TRANSPORT = ("stream", "stream_options")


class Exchange(Struct, omit_defaults=True):
    """`request` is the digests of its parts, with spaces between: the settings, each tool, and each message."""

    request: str
    response: Any
    status: int = 200
    media_type: str = "application/json"


class Source(Struct):
    model: str
    provider: str

    def __post_init__(self) -> None:
        if self.provider not in PROVIDERS:
            raise ValueError("the provider is unknown")


class Recording(Struct, omit_defaults=True):
    """`cases` has a list of exchanges for each time that a case was run. They were run as if it were `time`."""

    time: datetime
    models: dict[str, Source]
    cases: dict[str, list[list[Exchange]]] = field(default_factory=dict)
    parts: dict[str, Any] = field(default_factory=dict)
    embeddings: dict[str, str] = field(default_factory=dict)

    def named_in(self, config: Config) -> Config:
        """The config, with the recorded name and provider wherever no variable gives a model's own."""
        models = dict(config.models)
        for name in models.keys() & self.models.keys():
            model, recorded = models[name], self.models[name]
            named = {"model": recorded.model} if STAND_IN in model.model else {}
            named |= {"provider": model.provider or recorded.provider} if STAND_IN in model.base_url else {}
            models[name] = model.model_copy(update=named)
        return config.model_copy(update={"models": models})

    def text(self) -> bytes:
        used = {id for takes in self.cases.values() for take in takes for each in take for id in each.request.split()}
        parts = {id: part for id, part in sorted(self.parts.items()) if id in used}
        return json.format(json.encode(msgspec.structs.replace(self, parts=parts)), indent=1) + b"\n"


def sources_in(config: Config) -> dict[str, Source]:
    return {
        name: Source(model.model, model.provider or provider_at(model.base_url))
        for name, model in config.models.items()
    }


def read_recording(path: Path) -> Recording:
    try:
        return json.decode(path.read_text("utf-8-sig"), type=Recording)
    except OSError as error:
        raise InvalidInputError(f"{path}: {error.strerror}. Make the recording with --record.") from None
    except (ValueError, RecursionError) as error:
        raise InvalidInputError(f"{path}: this is not a recording ({error}). Make one with --record.") from None


def _parts_of(request: Request) -> tuple[str, dict[str, Any]]:
    body = json.decode(request.body)
    for message in body.get("messages", ()):
        if message["role"] == "tool":  # A result that has been through CEL has its keys in no fixed order.
            message["content"] = json.encode(parse_leniently(message["content"]), order="sorted").decode()
    settings = {name: value for name, value in body.items() if name not in (*_LISTS, *_TRANSPORT)}
    parts = [{"settings": settings}, *({name: item} for name in _LISTS for item in body.get(name, ()))]
    ids = [digest(part)[:16] for part in parts]
    return " ".join(ids), dict(zip(ids, parts, strict=True))


class Recorder(Model):
    """Passes requests on, and adds what comes back to `take`."""

    def __init__(self, model: Model, recording: Recording, take: list[Exchange]) -> None:
        self._model, self._recording, self._take = model, recording, take

    async def answer(self, request: Request) -> Answer:
        answer = await self._model.answer(request)
        ids, parts = _parts_of(request)
        if not request.is_chat:
            self._recording.embeddings |= {ids: answer.body} if answer.status == 200 else {}
            return answer
        self._recording.parts |= parts
        # What a server says of a failure may quote the key or the address.
        body = answer.body if answer.status == 200 else "the model failed when this was recorded"
        response = parsed if isinstance(parsed := parse_leniently(body), dict) else body
        self._take.append(Exchange(ids, response, answer.status, answer.media_type))
        return answer


class Replayer(Model):
    def __init__(self, recording: Recording, case: str, take: int) -> None:
        takes = recording.cases.get(case)
        self._embeddings = recording.embeddings
        self._parts, self._left = recording.parts, list(takes[take % len(takes)]) if takes else None

    async def answer(self, request: Request) -> Answer:
        ids, parts = _parts_of(request)
        if not request.is_chat:
            if ids not in self._embeddings:
                cause = (
                    "the recording lacks embeddings that routing needs, so a tool, a task or their model has changed"
                )
                raise OffScriptError(f"{cause}. If that is meant, record again with --record.")
            return Answer(self._embeddings[ids])
        if self._left is None:
            raise OffScriptError("the recording has no case of this name. Record it with --record.")
        if not self._left:
            raise OffScriptError("the model is asked more often than it was when recorded. Record again with --record.")
        for at, exchange in enumerate(self._left):
            if exchange.request == ids:
                response = self._left.pop(at).response
                text = response if isinstance(response, str) else to_json(response)
                return Answer(text, exchange.status, exchange.media_type)
        before = [self._parts.get(id, {}) for id in self._left[0].request.split()]
        changes = list(_changes(_by_label(before), _by_label([parts[id] for id in ids.split()])))
        cause = "; ".join(changes[:MAX_CHANGES_SHOWN]) or "the order of the tools has changed"
        raise OffScriptError(f"since the recording, {cause}. If that is meant, record again with --record.")


def _by_label(parts: list[dict[str, Any]]) -> dict[str, Any]:
    """The pieces of a request, each under the name that its author knows it by."""
    labelled: dict[str, Any] = {}
    tools_called: dict[object, str] = {}
    for part in parts:
        match part:
            case {"settings": dict(settings)}:
                labelled |= {f'the model setting "{name}"': value for name, value in settings.items()}
            case {"tools": {"function": {"name": name} as function}}:
                labelled[f"the description of {name}"] = function.get("description")
                labelled[f"the schema of {name}"] = function.get("parameters")
            case {"messages": {"role": str(role)} as message}:
                calls = message.get("tool_calls") or ()
                tools_called |= {call["id"]: call["function"]["name"] for call in calls}
                names = {"system": "the system prompt", "user": "the input", "assistant": "the model's reply"}
                label = names.get(role) or f"what {tools_called.get(message.get('tool_call_id'))} told the model"
                number = sum(each.startswith(label) for each in labelled)
                labelled[f"{label} ({number + 1})" if number else label] = calls or message.get("content")
    return labelled


def _changes(before: dict[str, Any], now: dict[str, Any]) -> Iterator[str]:
    for label in {**before, **now}:
        if label not in before or label not in now:
            yield f"{label} is {'new' if label in now else 'no longer sent'}"
        elif before[label] != now[label]:
            old, new = (each if isinstance(each, str) else to_json(each) for each in (before[label], now[label]))
            start = max(0, sum(takewhile(bool, map(eq, old, new, strict=False))) - 40)  # Before the first difference.
            yield f"{label} has changed from `{_excerpt(old, start)}` to `{_excerpt(new, start)}`"


def _excerpt(text: str, start: int) -> str:
    return f"{'...' if start else ''}{text[start : start + 200]}{'...' if len(text) > start + 200 else ''}"
