"""Commands for operators in a hurry: the kill switch, many runs at once, and what has been spent."""

from argparse import Namespace

from checkrein.resources import Page, Stop
from checkrein_cli.output.listing import local_time, show_page
from checkrein_cli.output.terminal import say, say_json, table
from checkrein_cli.remote.connection import connect


def stop(options: Namespace) -> None:
    with connect(options) as client:
        _show_stops(options, client.stop(options.target, comment=options.comment))


def lift(options: Namespace) -> None:
    with connect(options) as client:
        _show_stops(options, client.lift_stop(options.target))


def list_stops(options: Namespace) -> None:
    with connect(options) as client:
        _show_stops(options, client.stops())


def bulk(options: Namespace) -> None:
    wanted = {name: getattr(options, name) for name in ("status", "reason", "agent", "requester", "through")}
    limits = {
        name: given for name in ("rounds", "tokens", "calls", "time", "cost") if (given := getattr(options, name))
    }
    with connect(options) as client:
        result = client.steer_runs(options.action, **wanted, limits=limits, preview=not options.yes)
    more = " More match than one request takes, so repeat it afterwards." if result.more else ""
    if options.json:
        say_json(result)
    elif options.yes:
        say(f"Asked {result.changed:,} of {result.matched:,} matching runs to {options.action}.{more}")
    elif result.matched:
        say(*result.runs, f"{result.matched:,} runs match, and nothing has changed.{more}")
        say(f"To {options.action} them, add: --yes --through {result.through}")
    else:
        say("No run matches.")


def usage(options: Namespace) -> None:
    with connect(options) as client:
        page = client.usage(by=options.by, since=options.since)
    heading = (options.by.upper(), "RUNS", "ROUNDS", "CALLS", "TOKENS", "SECONDS", "COST")
    rows = [
        (
            total.name,
            *(f"{count:,}" for count in (total.runs, spent.rounds, spent.calls, spent.tokens)),
            f"{spent.seconds:,.1f}",
            f"{spent.cost:,.4f}",
        )
        for total in page.items
        if (spent := total.usage)
    ]
    show_page(options, page, lambda _: table([heading, *rows]), f"No run has started within {options.since}.")


def _show_stops(options: Namespace, page: Page[Stop]) -> None:
    rows = [(stop.target, local_time(stop.since), stop.by, stop.comment or "") for stop in page.items]
    show_page(options, page, lambda _: table([("STOPPED", "SINCE", "BY", "COMMENT"), *rows]), "Nothing is stopped.")
