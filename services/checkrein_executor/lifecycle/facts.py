"""Facts: reads that the executor makes itself, so that rules need not take the model's word.

They serve one verdict. A call that has waited, for people or for a retry, has them read again.
"""

from checkrein.errors import InvalidInputError
from checkrein.expressions.cel import Scope
from checkrein_executor import results
from checkrein_executor.books import Books
from checkrein_executor.ledger import Call, Denial
from checkrein_executor.messages import Attempted

MAX_FACT_CHARACTERS = 1_000_000


def fetch(books: Books, call: Call) -> None:
    gate, wanted = books.gate, books.gate.tools[call.tool].settings.facts
    scope = Scope(gate.names(books.ledger, call.id, call.arguments))
    try:
        arguments = {name: gate.tools[fact.tool].arguments_from(fact.arguments, scope) for name, fact in wanted.items()}
    except InvalidInputError as error:
        books.refuse(call, _unavailable("facts", "invalid_arguments", str(error)))
        return
    call.move("checking")
    call.readings += 1
    call.reader, call.facts = books.step.worker, dict.fromkeys(wanted)
    for name, fact in wanted.items():
        books.start(call, call.readings, fact.tool, arguments[name], purpose="fact", fact=name)


def hear(books: Books, attempted: Attempted) -> None:
    attempt, outcome = attempted.attempt, attempted.outcome
    call = books.ledger.call(attempt.call_id)
    if call is None or call.status != "checking" or attempt.number != call.readings:
        return
    if outcome.kind != "done":
        is_refused = outcome.kind == "failed"
        denial = _unavailable(attempt.fact, outcome.code, outcome.text, " Check the arguments." if is_refused else "")
        tool = books.gate.tools.get(attempt.tool)
        attempts = tool.settings.attempts if tool and not is_refused else 1
        fall_short(books, call, denial, attempts, name=attempt.fact, code=outcome.code)
    elif len(outcome.text) > MAX_FACT_CHARACTERS:
        fall_short(books, call, _unavailable(attempt.fact, "too_large", "It is over 1,000,000 characters."), 1)
    else:
        tool = books.gate.tools.get(call.tool)
        source = tool.fact_marks.get(attempt.fact, "") if tool else ""
        books.record("fact.read", call, name=attempt.fact, source=source, result=results.bounded(outcome.text.encode()))
        call.facts[attempt.fact] = outcome.text
        if None not in call.facts.values():
            call.reader, call.failed_readings = None, 0
            call.move("ready", wake_at=books.step.now)


def fall_short(books: Books, call: Call, denial: Denial, attempts: int, **about: str) -> None:
    call.reader, call.facts = None, {}
    call.failed_readings += 1
    books.record("fact.failed", call, error=denial.cause, **about)
    if call.failed_readings < attempts:
        call.move("ready", wake_at=books.step.backoff(call.failed_readings))
    else:
        books.refuse(call, denial)


def _unavailable(name: str, code: str, cause: str, advice: str = "") -> Denial:
    return Denial(
        "denied", f"This call could not be checked, because reading {name} failed ({code}).{advice}", cause=cause
    )
