"""How results, lists and times are shown."""

from argparse import Namespace
from collections.abc import Callable, Iterable
from datetime import datetime

from checkrein.resources import Page
from checkrein_cli.output.terminal import say, say_json


def report(options: Namespace, value: object, *lines: str) -> None:
    """Print the value with --json, and otherwise the lines."""
    if options.json:
        say_json(value)
    else:
        say(*lines)


def show_page[Item](
    options: Namespace, page: Page[Item], lines: Callable[[list[Item]], Iterable[str]], empty: str
) -> None:
    if options.json:
        say_json(page)
        return
    say(*(lines(page.items) if page.items else [empty]))
    if page.next:
        say(f"There are more. Add: --after {page.next}")


def separated(blocks: Iterable[list[str]]) -> list[str]:
    """Join groups of lines with an empty line between them."""
    return [line for block in blocks for line in ("", *block)][1:]


def local_time(moment: datetime) -> str:
    return f"{moment.astimezone():%Y-%m-%d %H:%M:%S %Z}"
