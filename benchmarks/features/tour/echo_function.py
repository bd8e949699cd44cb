"""The tour's Python tool."""


def echo(text: str) -> str:
    """Give a text back."""
    return text
