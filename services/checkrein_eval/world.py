"""Tools and people, as a scene describes them."""

import inspect
from collections.abc import Callable, Iterator, Sequence

from checkrein.api.requests import Ballot
from checkrein.api.routes import Caller
from checkrein.errors import CheckreinError, ToolError
from checkrein.resources import Approval
from checkrein.values import to_json
from checkrein_approval.votes import Voted
from checkrein_eval.cases import Fault, Response, Scene, fits
from checkrein_executor.messages import Attempt, Outcome
from checkrein_executor.tools.returns import result_json

_LOST = Outcome("unknown", "The call failed: no answer came in time.", "timeout")


class OffScriptError(CheckreinError):
    """The run asked for something that its case, script or recording does not give, so it cannot go on."""


class _InTurn[T]:
    """Each entry serves once, in order. When all that apply have served, the last of them goes on serving."""

    def __init__(self, entries: Sequence[T]) -> None:
        self._entries, self._served = entries, set[int]()

    def take(self, applies: Callable[[T], bool]) -> T | None:
        if not (places := [at for at, entry in enumerate(self._entries) if applies(entry)]):
            return None
        self._served.add(at := next((at for at in places if at not in self._served), places[-1]))
        return self._entries[at]


class World:
    def __init__(self, scene: Scene) -> None:
        self._results = scene.results
        self._responses, self._decisions = _InTurn(scene.responses), _InTurn(scene.approvals)
        self._answers = iter(scene.answers)
        self._asked: set[str] = set()

    async def outcome_of(self, attempt: Attempt) -> Outcome:
        """Raises OffScriptError."""
        tool, arguments = attempt.tool, attempt.arguments
        if response := self._responses.take(lambda each: each.tool == tool and fits(each.arguments, arguments)):
            return _outcome(response)
        if tool not in self._results:
            by = "" if attempt.purpose == "model" else f" as a {attempt.purpose}"
            raise OffScriptError(
                f"{tool} {to_json(arguments)[:200]} was called{by}, and has no result. Add one under results."
            )
        result = self._results[tool]
        try:
            result = result(**arguments) if callable(result) else result
            return Outcome("done", result_json(await result if inspect.isawaitable(result) else result))
        except ToolError as error:
            return Outcome("failed", str(error), error.code)

    def next_answer(self) -> str | None:
        """What the requester says to a question. Once the answers have run out, they are silent."""
        return next(self._answers, None)

    def votes_on(self, approval: Approval) -> Iterator[Voted]:
        """The votes of as many people as it needs. An approval is put to them once."""
        if approval.id in self._asked:
            return
        self._asked.add(approval.id)
        said = self._decisions.take(lambda each: each.tool in (None, approval.tool))
        if said is None or said.decision == "ignore":
            return
        edit = None if said.arguments is None else approval.arguments | said.arguments
        ballot = Ballot(decision=said.decision, digest=approval.digest, comment=said.comment, arguments=edit)
        roles = frozenset({"requester", "approver", *(role for panel in approval.approvers for role in panel.roles)})
        names = [f"approver {number + 1}" for number in range(approval.quorum)]
        for name in [approval.requester] if approval.level == "confirm" else names:
            yield Voted(approval.id, Caller(name, approval.tenant, roles, signed_in=True), ballot)


def _outcome(response: Response) -> Outcome:
    match response.error:
        case Fault(status=int(status), message=body, code=code):
            message = f"The service answered {status}. {body}".strip()
            return Outcome(
                "unknown" if status >= 500 else "failed", message, code or f"http_{status}", status=status, body=body
            )
        case Fault(message=message, code=code):
            return Outcome("failed", message, code or "tool_error")
    return _LOST if response.lost else Outcome("done", result_json(response.result))
