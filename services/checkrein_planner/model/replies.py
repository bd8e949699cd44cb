"""Reads a model server's answer. Nothing from a reply that was cut off is run, and nothing broken is sent back."""

import json
import re
from typing import Any

from checkrein.errors import InvalidInputError
from checkrein.messages import Proposal
from checkrein.outbound import Response
from checkrein.values import MAX_ARGUMENT_CHARACTERS, parse_arguments, parse_leniently, repaired, to_json
from checkrein_planner.messages import Failure, Reply
from checkrein_planner.transcript import chat_id

MAX_CALLS_PER_TURN = 256

_CUT_OFF = ("length", "content_filter", "insufficient_system_resource", "aborted")
_TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|prompt is too long|input token count|range of input length", re.I
)
_REMEDIES = {401: "Check its api_key.", 403: "Check its api_key.", 404: "Check its base_url and model."}


def read_response(response: Response, round: int, *, secret: str) -> tuple[Reply | Failure, tuple[int, int]]:
    """Return what the model said, or why it said nothing, and the tokens in and out that the server reports."""
    answer = parse_leniently(response.text())
    if response.status != 200:
        return _failure(response, answer, secret), (0, 0)
    try:
        usage, choice = answer.get("usage") or {}, answer["choices"][0]
        tokens = _count(usage.get("prompt_tokens")), _count(usage.get("completion_tokens"))
        if (finish := choice.get("finish_reason")) in _CUT_OFF:
            return Failure("reply_unusable", f"The model's reply was cut off ({finish}), so none of it ran."), tokens
        return _reply(choice["message"], round), tokens
    except (LookupError, TypeError, AttributeError, ValueError):
        return Failure("model_unavailable", "The model's server sent no chat completion. Check its base_url."), (0, 0)


def _count(reported: object) -> int:
    return min(max(0, int(reported)), 10**9) if isinstance(reported, int | float) else 0


def _reply(message: dict[str, Any], round: int) -> Reply | Failure:
    calls = message.get("tool_calls") or []
    if len(calls) > MAX_CALLS_PER_TURN:
        return Failure(
            "reply_unusable", f"The model made over {MAX_CALLS_PER_TURN} calls at once, so none of them ran."
        )
    proposals = [_proposal(call.get("function") or {}) for call in calls]
    # Fields that we do not know, such as reasoning and signatures, go back as they came.
    kept = {**message, "role": "assistant"}
    kept.pop("tool_calls", None)
    if calls:
        kept["tool_calls"] = [
            {**call, "id": chat_id(round, index), "type": "function", "function": _replayable(call, proposal)}
            for index, (call, proposal) in enumerate(zip(calls, proposals, strict=True))
        ]
    content = message.get("content") or message.get("refusal") or ""
    text = content if isinstance(content, str) else "".join(part.get("text") or "" for part in content)
    return Reply(to_json(kept), repaired(text), proposals)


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


def _failure(response: Response, answer: Any, secret: str) -> Failure:
    error = answer[0] if isinstance(answer, list) and answer else answer
    for key in ("error", "message"):
        error = error.get(key, error) if isinstance(error, dict) else error
    said = repaired(str(error).replace(secret, "***") if secret else str(error))
    detail = f"The model's server answered {response.status}: {' '.join(said[:300].split()).rstrip('.')}."
    if response.status in (408, 429) or response.status >= 500:
        return Failure("model_unavailable", detail, response.retry_after_seconds())
    if response.status == 413 or _TOO_LONG.search(response.text()):
        return Failure("context_overflow", f"{detail} Set the model's window to what its server allows.")
    return Failure("model_refused", f"{detail} {_REMEDIES.get(response.status, '')}".strip())
