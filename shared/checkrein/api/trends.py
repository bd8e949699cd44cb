"""Figures over time. An id begins with its time, so a period is one range of an index that holds all it needs."""

from collections.abc import Callable, Sequence
from typing import Any

from sqlalchemy import Select, bindparam

from checkrein.api.requests import Periods
from checkrein.resources import Page, Period, moment
from checkrein.shell.loop import Shell
from checkrein.shell.step import first_id_at


async def trend(
    shell: Shell,
    periods: Periods,
    prefix: str,
    statement: Select[*tuple[Any, ...]],
    figures: Callable[[Sequence[Any]], dict[str, float]],
) -> Page[Period]:
    """Run `statement` for each period, oldest first, on the rows whose id was made in it. The last is under way."""
    id = statement.get_final_froms()[0].c.id
    statement = statement.where(id >= bindparam("first"), id < bindparam("end"))
    latest, found = shell.process.clock() // periods.step * periods.step, []
    for age in reversed(range(periods.count)):
        start = latest - age * periods.step
        ids = {"first": first_id_at(prefix, start), "end": first_id_at(prefix, start + periods.step)}
        found.append(Period(moment(start), figures(await shell.store.survey(statement, ids))))
    return Page(found)
