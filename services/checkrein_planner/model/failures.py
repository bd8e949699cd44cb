"""Tells the errors of a model's server apart: those that pass, those that need money, and those that are for good."""

import re
from typing import Any

from checkrein.config.models import Model
from checkrein.text.cuts import start_of
from checkrein.values import as_text, repaired
from checkrein_planner.messages import Failure

MAX_QUOTE_CHARACTERS = 300
MIN_SECRET_CHARACTERS = 6

_PASSING = (408, 409, 425, 429, 498)  # The last is Groq's, for a lack of capacity.
# Groq answers 400 if the model writes a call that it cannot parse. The next try may do better.
_BAD_LUCK = ("tool_use_failed", "output_parse_failed")
_TOO_LONG = re.compile(
    r"context[ _](length|size|window)|maximum model length|prompt (is )?too long"
    r"|input token count|range of input length",
    re.IGNORECASE,
)
_REMEDIES = {
    **dict.fromkeys((401, 403), "Check its api_key."),
    **dict.fromkeys((404, 405), "Check its model, and its base_url, which usually ends in /v1."),
    **dict.fromkeys((301, 302, 307, 308), "Redirects are not followed, so correct its base_url."),
}


def failure(model: Model, status: int, answer: Any, retry_after_seconds: float = 0) -> Failure:
    """With a `status` of 200, the error came inside a reply or a stream, and may state a status of its own."""
    error = answer[0] if isinstance(answer, list) and answer else answer
    if isinstance(error, dict):
        error = error.get("error") or error
    fields = error if isinstance(error, dict) else {}
    said = fields.get("message") or fields.get("detail") or error
    said = as_text(said)
    codes = [str(fields.get(name)) for name in ("status_code", "code", "type")]
    if status == 200:
        stated = (int(code) for code in codes if re.fullmatch("[45][0-9][0-9]", code))
        status = next(stated, 400 if "invalid_request_error" in codes else 500)
    detail = f"The model's server answered {status}: {_quote(model, said)}."
    unpaid = status == 429 and not retry_after_seconds and not set(codes).isdisjoint(model.profile.billing_errors)
    if unpaid or status == 402:
        return Failure("model_unavailable", f"{detail} Check the account's balance.", passing=False)
    if status not in _PASSING and (status == 413 or _TOO_LONG.search(" ".join((*codes, said)))):
        return Failure("context_overflow", f"{detail} Set the model's window to what its server allows.")
    if status in _PASSING or status >= 500 or not set(codes).isdisjoint(_BAD_LUCK):
        return Failure("model_unavailable", detail, retry_after_seconds)
    return Failure("model_refused", f"{detail} {_REMEDIES.get(status, '')}".strip())


def _quote(model: Model, said: str) -> str:
    """A server may repeat the credentials that it was sent."""
    words = [word for value in model.headers.values() for word in value.get_secret_value().split()]
    secrets = [model.api_key.get_secret_value(), *(word for word in words if len(word) >= MIN_SECRET_CHARACTERS)]
    for secret in filter(None, secrets):
        said = said.replace(secret, "***")
    return " ".join(repaired(start_of(said, MAX_QUOTE_CHARACTERS)).split()).rstrip(".") or "no reason given"
