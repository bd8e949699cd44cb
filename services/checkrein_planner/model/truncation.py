"""Notices a server that cuts a prompt without saying so. The only sign is the number of tokens that it reports."""

from typing import Any, NamedTuple

from checkrein.shell.recent import Recent
from checkrein.shell.step import decoder
from checkrein_planner.model.prompt import Prompt
from checkrein_planner.model.texts import answer_in

# The smallest window in use holds about this much.
SMALLEST_WINDOW_TOKENS = 2048
BYTES_PER_TOKEN = 4
SMALLEST_WINDOW_BYTES = SMALLEST_WINDOW_TOKENS * BYTES_PER_TOKEN
# Prose, JSON and Chinese all stay well below this.
MAX_BYTES_PER_TOKEN = 8
# A lower count may be made up. It is believed only of a long prompt, and only if the server does not always give it.
CREDIBLE_TOKENS = 256
MIN_GROWTH_BYTES = 256
MAX_MEMORY_BYTES = 2 * 1024 * 1024


class _Seen(NamedTuple):
    size: int
    tokens: int
    noticed: bool = False


class Truncations:
    def __init__(self) -> None:
        self._seen: Recent[tuple[str, str], _Seen] = Recent(MAX_MEMORY_BYTES)
        self._last: dict[str, tuple[int, int]] = {}

    def notice(self, run_id: str, model: str, prompt: Prompt, tokens: int) -> bool:
        """Whether `tokens` are too few for this prompt. It is true once for a run, unless the run changes process."""
        size = len(prompt.tools) + len(prompt.messages)
        last, self._last[model] = self._last.get(model), (size, tokens)
        if not tokens or size < SMALLEST_WINDOW_BYTES:
            return False
        is_fixed = last is not None and last[0] != size and last[1] == tokens
        if tokens < CREDIBLE_TOKENS and (is_fixed or len(prompt.messages) < 2 * SMALLEST_WINDOW_BYTES):
            return False
        before = self._seen.get((run_id, model))
        if before and before.noticed:
            return False
        stalled = before is not None and size >= before.size + MIN_GROWTH_BYTES and _is_stalled(before.tokens, tokens)
        fills_window = tokens >= SMALLEST_WINDOW_TOKENS and tokens.bit_count() == 1
        most = tokens * (BYTES_PER_TOKEN if fills_window else MAX_BYTES_PER_TOKEN)
        noticed = stalled or (size > most and len(prompt.tools) + _text_bytes(prompt.messages) > most)
        self._seen.put((run_id, model), _Seen(size, tokens, noticed), 0)
        return noticed


def _is_stalled(before: int, now: int) -> bool:
    """The prompt has grown and its count has not, at a size that some window could account for."""
    return now <= before and before >= SMALLEST_WINDOW_TOKENS // 2


def _text_bytes(messages: bytes) -> int:
    """Without reasoning and signatures, which a server need not count."""
    return sum(len(answer_in(each).encode()) for each in decoder(list[dict[str, Any]]).decode(b"[%s]" % messages))
