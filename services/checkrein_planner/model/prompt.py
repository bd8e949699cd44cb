"""What a model is shown in one ask."""

from msgspec import Struct


class Prompt(Struct, frozen=True):
    """`tools` and `messages` are JSON values with commas between them, ready to go between a request's brackets."""

    tools: bytes
    messages: bytes
