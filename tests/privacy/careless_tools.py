"""The Python tool that checkrein.yaml names. It runs inside the platform."""

import logging

from checkrein import tool


@tool
def crash(note: str, nickname: str) -> None:
    """Log the arguments, and fail with them."""
    logging.getLogger("shop").warning("looking for %s, called %s", note, nickname)
    raise RuntimeError(f"nobody is called {nickname}: {note}")
