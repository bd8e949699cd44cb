"""Who must agree to a call. Several demands merge into the least that satisfies them all."""

from collections.abc import Collection, Iterable

from msgspec import Struct

from checkrein.resources import Level, Panel

ANY_APPROVER = Panel((), 1)


class Demand(Struct, frozen=True):
    """Each panel must reach its quorum. Holders of a `stand_ins` role count in all, once the approval is escalated.

    `rules` are those that the people were shown. A vote says nothing about a rule that has come to match since.
    """

    level: Level
    panels: tuple[Panel, ...] = (ANY_APPROVER,)
    stand_ins: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()

    def covers(self, other: Demand) -> bool:
        """Whether meeting this demand meets `other` too. A confirmation and an approval never stand for each other."""
        return (
            (self.level == other.level or (self.level, other.level) == ("strict", "review"))
            and all(any(_implies(ours, theirs) for ours in self.panels) for theirs in other.panels)
            and set(self.stand_ins) <= set(other.stand_ins)
            and set(other.rules) <= set(self.rules)
        )


def necessary(panels: Iterable[Panel]) -> tuple[Panel, ...]:
    """Drop each panel that another implies, so that nobody is asked whose vote would add nothing."""
    distinct = list(dict.fromkeys(panels))
    return tuple(
        panel for panel in distinct if not any(other != panel and _implies(other, panel) for other in distinct)
    )


def sits_on(panel: Panel, roles: Collection[str]) -> bool:
    return not panel.roles or any(role in roles for role in panel.roles)


def _implies(stricter: Panel, looser: Panel) -> bool:
    narrower = not looser.roles or (bool(stricter.roles) and set(stricter.roles) <= set(looser.roles))
    return narrower and stricter.quorum >= looser.quorum
