"""Reads a chat completion. Nothing from a reply that was cut off is run, and nothing broken is sent back."""

import json
import re
from typing import Any, NamedTuple

from checkrein.config.models import Model
from checkrein.errors import InvalidInputError
from checkrein.messages import Proposal
from checkrein.values import MAX_ARGUMENT_CHARACTERS, parse_arguments, repaired, to_json
from checkrein_planner.context.transcript import chat_id
from checkrein_planner.messages import Ask, Failure, Reply
from checkrein_planner.model.failures import failure
from checkrein_planner.model.histories import AUTHOR
from checkrein_planner.model.texts import answer_in

MAX_CALLS_PER_TURN = 256

_TOO_LONG = "Raise the model's max_output, or its server's context."
CUT_OFF = {
    **dict.fromkeys(("length", "model_length", "max_tokens", "model_context_window_exceeded"), _TOO_LONG),
    **dict.fromkeys(("content_filter", "sensitive", "refusal"), "The provider's filter stopped it."),
    **dict.fromkeys(("insufficient_system_resource", "aborted", "abort", "error", "network_error"), None),
    **dict.fromkeys(("function_call_filter", "malformed_function_call"), None),
}
"""Each `finish_reason` of an unfinished reply, with advice. None stands for trouble at the server, which may pass."""

_PLAIN_FIELDS, _PLAIN_CALL = {"role", "content", "tool_calls"}, {"id", "index", "type", "function"}
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_BROKE_OFF = Failure("model_unavailable", "The model's reply broke off or outlasted its timeout, so none of it ran.")
_NO_COMPLETION = Failure("model_unavailable", "The model's server sent no chat completion. Check its base_url.")


class Reading(NamedTuple):
    """The tokens are as the server reports them. `written_bytes` is None if the model cannot have worked."""

    outcome: Reply | Failure
    prompt_tokens: int = 0
    completion_tokens: int = 0
    written_bytes: int | None = None


def read_completion(model: Model, ask: Ask, answer: Any, size: int, *, broken: bool) -> Reading:
    """`broken` says that an answer which is no completion may be the beginning of one."""
    read = written = 0
    try:
        usage = answer.get("usage") or {}
        read, written = _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
        if model.profile.thinking_in_total:
            written = max(written, _count(usage.get("total_tokens")) - read)
        outcome = _outcome(model, ask, answer)
    except LookupError, TypeError, AttributeError, ValueError:
        outcome = _BROKE_OFF if broken else _NO_COMPLETION
    return Reading(outcome, read, written, size)


def finish_of(choice: dict[str, Any]) -> str:
    """Gemini adds a cause, as in `function_call_filter: MALFORMED_FUNCTION_CALL`."""
    return str(choice.get("finish_reason") or "").partition(":")[0].lower()


def _outcome(model: Model, ask: Ask, answer: dict[str, Any]) -> Reply | Failure:
    choice = (answer.get("choices") or [{}])[0]
    finish = finish_of(choice)
    cut_off = f"The model's reply was cut off ({finish}), so none of it ran." if finish in CUT_OFF else None
    if cut_off and CUT_OFF[finish]:
        return Failure("reply_unusable", f"{cut_off} {CUT_OFF[finish]}")
    if error := answer.get("error") or choice.get("error"):
        return failure(model, 200, error)
    return Failure("model_unavailable", cut_off) if cut_off else _reply(choice["message"], ask)


def _count(reported: object) -> int:
    return min(max(0, int(reported)), 10**9) if isinstance(reported, int | float) else 0


def _reply(message: dict[str, Any], ask: Ask) -> Reply | Failure:
    calls = message.get("tool_calls") or []
    if len(calls) > MAX_CALLS_PER_TURN:
        return Failure(
            "reply_unusable", f"The model made over {MAX_CALLS_PER_TURN} calls at once, so none of them ran."
        )
    proposals = [_proposal(call.get("function") or {}) for call in calls]
    # Fields that we do not know, such as reasoning and signatures, go back as they came.
    kept = {**message, "role": "assistant"}
    kept.pop("tool_calls", None)
    if ask.fallback:
        kept[AUTHOR] = ask.model
    if calls:
        kept["tool_calls"] = [
            {**call, "id": chat_id(ask.round, index), "type": "function", "function": _replayable(call, proposal)}
            for index, (call, proposal) in enumerate(zip(calls, proposals, strict=True))
        ]
    elif not kept.get("content"):  # Servers reject a history in which a reply has neither calls nor content.
        kept["content"] = answer_in(message)
    content = answer_in(message)
    return Reply(to_json(kept), content, proposals, _is_plain(kept, content, proposals))


def _is_plain(message: dict[str, Any], content: str, proposals: list[Proposal]) -> bool:
    calls = zip(message.get("tool_calls", ()), proposals, strict=True)
    return (
        (message.get("content") or "") == content
        and not any(message[name] for name in message.keys() - _PLAIN_FIELDS)
        and all(
            call.keys() <= _PLAIN_CALL and call["function"] == {"name": each.tool, "arguments": each.arguments}
            for call, each in calls
        )
    )


def _proposal(function: dict[str, Any]) -> Proposal:
    arguments = function.get("arguments") or "{}"
    text = arguments if isinstance(arguments, str) else json.dumps(arguments)
    # As an escape, a lone surrogate can travel to the gate, which refuses it. Repaired, it would run as something else.
    text = text[: MAX_ARGUMENT_CHARACTERS + 1].encode(errors="backslashreplace").decode()
    return Proposal(repaired(str(function.get("name") or ""))[:200], text)


def _replayable(call: dict[str, Any], proposal: Proposal) -> dict[str, Any]:
    """Servers reject a history that holds a malformed name or malformed arguments."""
    arguments = proposal.arguments
    try:
        parse_arguments(arguments)
    except InvalidInputError:
        arguments = "{}"
    name = proposal.tool if _TOOL_NAME.fullmatch(proposal.tool) else "invalid_name"
    return {**(call.get("function") or {}), "name": name, "arguments": arguments}
