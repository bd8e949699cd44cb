"""Commands for operators: calls whose outcome is unknown, and Kafka records that were refused."""

from argparse import Namespace

from checkrein.resources import DeadLetter, UnknownCall
from checkrein.values import to_json
from checkrein_cli.output.listing import local_time, report, separated, show_page
from checkrein_cli.output.terminal import fields, table
from checkrein_cli.remote.connection import connect


def list_calls(options: Namespace) -> None:
    with connect(options) as client:
        page = client.list_calls(limit=options.limit, after=options.after)
    show_page(options, page, lambda calls: separated(map(_describe_call, calls)), "No call has an unknown outcome.")


def resolve(options: Namespace) -> None:
    with connect(options) as client:
        effect = client.resolve(options.call, options.outcome, result=options.result)
    report(options, effect, f"Recorded: {effect.tool} is {effect.outcome} (call {effect.call_id}).")


def dead_letters(options: Namespace) -> None:
    if (options.action == "list") != (options.letter is None):
        options.usage_error("show and redrive need an ID, and list takes none")
    with connect(options) as client:
        if options.action == "list":
            status = None if options.status == "all" else options.status
            page = client.list_dead_letters(status=status, limit=options.limit, after=options.after)
            show_page(options, page, _tabulate_letters, "No dead letters.")
            return
        letter = (client.redrive if options.action == "redrive" else client.get_dead_letter)(options.letter)
    report(options, letter, *_describe_letter(letter))


def _describe_call(call: UnknownCall) -> list[str]:
    return fields(
        {
            "call": call.id,
            "run": call.run_id,
            "tool": call.tool,
            "arguments": to_json(call.arguments),
            "idempotency key": call.idempotency_key,
            "sent": local_time(call.sent_at),
            "deadline": local_time(call.deadline),
            "error": call.error,
        }
    )


def _tabulate_letters(letters: list[DeadLetter]) -> list[str]:
    rows = [(letter.id, letter.status, local_time(letter.time), letter.topic, letter.reason) for letter in letters]
    return table([("DEAD LETTER", "STATUS", "TIME", "TOPIC", "REASON"), *rows])


def _describe_letter(letter: DeadLetter) -> list[str]:
    return fields(
        {
            "dead letter": letter.id,
            "status": letter.status,
            "record": f"{letter.topic}, partition {letter.partition}, offset {letter.offset}",
            "refused": f"{local_time(letter.time)} by {letter.service}",
            "reason": letter.reason,
            "headers": to_json(letter.headers) if letter.headers else None,
            "value": letter.value,
        }
    )
