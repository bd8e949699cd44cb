"""How much a prompt may hold. Tokens are reckoned from bytes, since each model counts them its own way."""

from msgspec import Struct

from checkrein.config.models import Model
from checkrein.config.schema import Agent

# JSON and Chinese come to about three bytes a token, and English prose to about four.
DENSE_BYTES_PER_TOKEN = 3
SPARSE_BYTES_PER_TOKEN = 4
USUAL_REPLY_TOKENS = 4096
MIN_RESULT_BYTES = 500


class Room(Struct, frozen=True):
    """Bytes for messages. Beyond `comfortable` old rounds are compacted, and beyond `most` nothing is sent."""

    comfortable: int
    most: int


def room_for(agent: Agent, model: Model, *, tool_bytes: int = 0, refused_bytes: int | None = None) -> Room:
    """`refused_bytes` is the size of a prompt that the server found too long, whatever `window` says."""
    tokens = model.window - min(model.max_output or min(USUAL_REPLY_TOKENS, model.window // 4), model.window // 2)
    if refused_bytes:
        tokens = min(tokens, refused_bytes * 3 // 4 // SPARSE_BYTES_PER_TOKEN)
    comfortable = min(tokens, agent.transcript.tokens or tokens) * DENSE_BYTES_PER_TOKEN
    return Room(comfortable - tool_bytes, tokens * SPARSE_BYTES_PER_TOKEN - tool_bytes)


def result_bytes(agent: Agent, room: Room, calls: int) -> int:
    """The results of one turn share half the room."""
    return max(MIN_RESULT_BYTES, min(int(agent.transcript.result_size), room.comfortable // 2 // calls))
