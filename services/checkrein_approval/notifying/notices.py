"""An approval in words, for chat and mail.

What a requester, a model, a tool or a voter wrote is shown as JSON on one line. Whatever in it could act is written
as a JSON escape, so the line still reads back as the exact value.
"""

import re
from bisect import bisect_right
from itertools import accumulate

from checkrein.config.console import Console
from checkrein.config.notices import Notice
from checkrein.resources import Approval
from checkrein.text.visible import inert, who_decides
from checkrein.values import to_json

CUT_NOTE_BYTES = 60

_MARKUP = re.compile(
    r"""
      [<`]                                              # a tag, a Slack link or mention, the end of a code block
    | &(?=\#?\w+;)                                      # an entity, which would turn into one of those
    | (?<![a-z0-9])@ | @(?![\w-]+\.\w) | @(?=everyone|here)  # a mention, but not a mail address
    | (?<=\])\( | :(?=//)                               # a Markdown link, a web address
    | =(?=\?)                                           # an encoded word, which a mail header would decode
    | (?<=[ ]{7})[ ]                                    # padding that would wrap into a line of its own
    """,
    re.VERBOSE | re.IGNORECASE,
)
_TITLES = {"requested": "Approval needed", "reminded": "Approval still needed", "voted": "Vote counted"}


def write_notice(approval: Approval, event: str, cut_at: int, console: Console | None = None) -> Notice:
    """Each value of unbounded length is cut to `cut_at` bytes, counted as it stands in a JSON body."""

    def quoted(value: object) -> str:
        return _cut(_defused(to_json(value)), cut_at)

    stand_ins = f", or {' or '.join(approval.escalated_to)} in their place" if approval.escalated_to else ""
    ballots = [[vote.approver, vote.decision, *filter(None, [vote.comment])] for vote in approval.votes]
    notice = Notice(
        event=event,
        title=f"{_TITLES.get(event, f'Request {event}')}: {_defused(approval.tool)}",
        summary="",
        id=approval.id,
        run_id=approval.run_id,
        digest=approval.digest,
        status=approval.status,
        tool=_defused(approval.tool),
        arguments=quoted(approval.arguments),
        facts=quoted(approval.facts),
        level=approval.level,
        rules=_cut(inert(", ".join(approval.rules) or "none"), cut_at),
        reason=_cut(inert(approval.reason), cut_at),
        requester=quoted(approval.requester),
        task=quoted(approval.task),
        context=quoted(approval.context),
        model_says=quoted(approval.model_says),
        approvers=_cut(inert(who_decides(approval.level, approval.approvers) + stand_ins), cut_at),
        votes=quoted(ballots),
        expires_at=f"{approval.expires_at:%Y-%m-%d %H:%M:%S} UTC",
        how_to_decide=_how_to_decide(approval),
        link=f"{console.url}/console/approvals/{approval.id}" if console else "",
    )
    return notice._replace(summary=_summary(approval, notice))


def _summary(approval: Approval, notice: Notice) -> str:
    lines = [
        notice.title,
        f"Arguments: {notice.arguments}",
        approval.facts and f"Facts: {notice.facts}",
        f"Why it is held ({notice.level}): {notice.reason}",
        approval.rules and f"Rules: {notice.rules}",
        f"Asked by: {notice.requester}",
        approval.task and f"Their task: {notice.task}",
        approval.context and f"Their context: {notice.context}",
        approval.model_says and f"The model's own words, unchecked: {notice.model_says}",
        f"Decided by: {notice.approvers}",
        approval.votes and f"Votes: {notice.votes}",
        f"Deadline: {notice.expires_at}",
        notice.link and f"Open it: {notice.link}",
        notice.how_to_decide,
    ]
    return "\n".join(str(line) for line in lines if line)


def _how_to_decide(approval: Approval) -> str:
    if approval.status != "pending":
        return f"There is nothing to decide: {approval.id} is {approval.status}."
    return (
        f"Read it whole with `checkrein approvals --run {approval.run_id}`, then run "
        f"`checkrein approve {approval.id} --digest {approval.digest}` or `checkrein reject {approval.id}`."
    )


def _defused(text: str) -> str:
    return _MARKUP.sub(lambda found: f"\\u{ord(found[0]):04x}", inert(text))


def _cut(text: str, limit_bytes: int) -> str:
    """The note comes first, where no value can imitate it. A number is shown whole or not at all."""
    sizes = list(accumulate(len(character.encode()) + (character in '"\\') for character in text[: limit_bytes + 1]))
    if not sizes or sizes[-1] <= limit_bytes:
        return text
    kept = text[: bisect_right(sizes, limit_bytes - CUT_NOTE_BYTES)].rstrip("0123456789.-")
    return f"(CUT: only {len(kept):,} of {len(text):,} characters) {kept}..."
