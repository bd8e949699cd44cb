"""Approvals that the config's people could never give. Such a call would wait until it expires."""

from collections import Counter
from collections.abc import Iterator

from checkrein.config.schema import Approvers, Config, Tool
from checkrein.resources import Panel
from checkrein.trust.demands import sits_on


def staffing_warnings(config: Config) -> Iterator[str]:
    if config.oidc or not config.principals:  # Then the approvers are not all in the file.
        return
    for name, tool in config.tools.items():
        for asked in _approvals(tool):
            if (count := _most_approvers(config, tool, asked)) < asked.quorum:
                among = f" and {' or '.join(asked.approvers)}" if asked.approvers else ""
                yield (
                    f'a call of "{name}" can need {asked.quorum} with the role approver{among}, and the principals '
                    f"have {count}. Add them, or it will wait until it expires."
                )


def _approvals(tool: Tool) -> list[Approvers]:
    levels = [(tool, tool.level), *((rule, rule.then) for rule in tool.rules)]
    return [asked for asked, level in levels if level in ("review", "strict")]


def _most_approvers(config: Config, tool: Tool, asked: Approvers) -> int:
    """In the tenant that has the most."""
    stand_ins = tool.escalation.to if tool.escalation and asked.approvers else []
    panel = Panel((*asked.approvers, *stand_ins), asked.quorum)
    entitled = [each for each in config.principals.values() if "approver" in each.roles and sits_on(panel, each.roles)]
    return max(Counter(each.tenant for each in entitled).values(), default=0)
