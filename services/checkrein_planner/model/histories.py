"""Makes a history acceptable to the model that is asked. What that model wrote itself goes back unchanged.

A fallback's reply carries its author's name in the transcript. A reply without one is by the run's own model.
"""

from typing import Any

import msgspec

from checkrein.config.providers import Quirks
from checkrein.shell.step import decoder, encode
from checkrein.values import parse_leniently
from checkrein_planner.model.texts import answer_in

# Its first character is rare, and looking for one byte is fifty times as fast as looking for several.
AUTHOR = "^author"

# Inside a JSON string the quotes would be escaped, so no text can pass for this.
_SIGNED = f'"{AUTHOR}":'.encode()


def fit_history(messages: bytes, quirks: Quirks, fallback: str | None) -> bytes:
    """`fallback` names the model that is asked, unless that is the run's own."""
    if not (fallback or quirks.reply_needs or quirks.call_needs or (b"^" in messages and _SIGNED in messages)):
        return messages
    entries = decoder(list[msgspec.Raw]).decode(b"[%s]" % messages)
    return b",".join(_fit(bytes(entry), quirks, fallback) for entry in entries)


def for_another_model(entry: bytes) -> bytes:
    """An entry of a conversation that goes on with a different model of its own."""
    return encode(_plain(message)) if (message := _reply_in(entry)) else entry


def _reply_in(entry: bytes) -> dict[str, Any] | None:
    message = parse_leniently(entry.decode()) if b'"assistant"' in entry else None
    return message if message and message["role"] == "assistant" else None


def _fit(entry: bytes, quirks: Quirks, fallback: str | None) -> bytes:
    if (message := _reply_in(entry)) is None:
        return entry
    if message.pop(AUTHOR, None) != fallback:
        message = _plain(message)
    for name, stand_in in quirks.reply_needs.items():
        if message.get(name) is None:
            message[name] = stand_in
    for call in message.get("tool_calls", ())[:1]:
        call |= {name: stand_in for name, stand_in in quirks.call_needs.items() if name not in {*call, *message}}
    return encode(message)


def _plain(message: dict[str, Any]) -> dict[str, Any]:
    """Another model's reasoning and signatures would be refused, and are not this provider's to see."""
    calls = [
        {
            "id": call["id"],
            "type": "function",
            "function": {key: call["function"][key] for key in ("name", "arguments")},
        }
        for call in message.get("tool_calls", ())
    ]
    text = answer_in(message)
    return {"role": "assistant", **({"content": text or None, "tool_calls": calls} if calls else {"content": text})}
