import logging

from checkrein import ToolContext


def chatter(text: str, context: ToolContext) -> str:
    """Log a text, and raise it if it ends in an exclamation mark."""
    logging.getLogger("shop").warning("heard %s", text)
    if text.endswith("!"):
        raise ValueError(text)
    return context.traceparent
