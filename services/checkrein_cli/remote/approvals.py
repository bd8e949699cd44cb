"""Commands for approvers. Arguments are always shown whole, because what is shown is what runs."""

from argparse import Namespace

from checkrein.resources import Approval, Vote
from checkrein.text.visible import inert, who_decides
from checkrein.values import to_json
from checkrein_cli.output.listing import local_time, separated, show_page
from checkrein_cli.output.terminal import fields, say, say_json
from checkrein_cli.remote.connection import connect


def list_approvals(options: Namespace) -> None:
    status = None if options.status == "all" else options.status
    with connect(options) as client:
        page = client.list_approvals(status=status, run_id=options.run, limit=options.limit, after=options.after)
    empty = f"No {status} approvals." if status else "No approvals."
    show_page(options, page, lambda approvals: separated(map(_describe, approvals)), empty)


def decide(options: Namespace) -> None:
    with connect(options) as client:
        shown = client.get_approval(options.approval)
        if not options.json:
            say(*_describe(shown), "")
        digest = shown.digest if options.digest is None else options.digest
        arguments = options.edit and {**shown.arguments, **options.edit}
        decided = client.decide(
            shown.id, options.decision, digest=digest, comment=options.comment, arguments=arguments or None
        )
    if options.json:
        say_json(decided)
    elif decided.status == "pending":
        say(f"Your vote is counted. It takes {who_decides(decided.level, decided.approvers)}.")
    elif decided.status == "superseded":
        say(
            f"Edited to {to_json(arguments)}.",
            f"The rules judge it again. To see if it needs more votes: checkrein approvals --run {shown.run_id}",
        )
    else:
        say(f"{decided.status.capitalize()}: {decided.tool} in run {decided.run_id}.")


def _describe(approval: Approval) -> list[str]:
    deadline = f" until {local_time(approval.expires_at)}" if approval.status == "pending" else ""
    stand_ins = f", or {' or '.join(approval.escalated_to)} in their place" if approval.escalated_to else ""
    return fields(
        {
            "approval": approval.id,
            "status": approval.status + deadline,
            "tool": approval.tool,
            "arguments": to_json(approval.arguments),
            "level": f"{approval.level}: {approval.reason}",
            "rules": inert(", ".join(approval.rules)),
            "facts": "\n".join(inert(f"{name} = {to_json(value)}") for name, value in approval.facts.items()),
            "decided by": who_decides(approval.level, approval.approvers) + stand_ins,
            "revision": f"{approval.revision}, an edit of {approval.replaces}" if approval.replaces else None,
            "run": f"{approval.run_id}, requested by {approval.requester}",
            "task": to_json(approval.task) if approval.task else None,
            "context": to_json(approval.context) if approval.context else None,
            "model says": f"{to_json(approval.model_says)} (its own words, unchecked)" if approval.model_says else None,
            "digest": approval.digest,
            "votes": "\n".join(map(_vote, approval.votes)),
        }
    )


def _vote(vote: Vote) -> str:
    return inert(f"{vote.decision} by {vote.approver}" + (f": {vote.comment}" if vote.comment else ""))
