"""Runs a scene and tells what happens. Every fact is read from Checkrein or from the example's API."""

import os
import sys
from collections.abc import Callable
from typing import Any

from checkrein.resources import Approval, AuditRecord, Decision, Run
from checkrein.text.visible import inert
from checkrein.values import to_json
from checkrein_cli.output.terminal import say
from checkrein_cli.output.timeline import is_news, timeline_line
from checkrein_cli.remote.following import follow, read_timeline
from examples.demo.scenes import Scene
from examples.demo.stage import APPROVER, Stage

BOLD, DIM, RED, GREEN, YELLOW, CYAN = "1", "2", "1;31", "1;32", "1;33", "1;36"


class Story:
    def __init__(self, scene: Scene, stage: Stage, decide: Callable[[Approval], Decision]) -> None:
        self._scene, self._stage, self._decide = scene, stage, decide
        self._effects_before = len(self._effects())

    def tell(self) -> Run:
        """Return the run once it has ended or needs attention."""
        scene, requester = self._scene, self._stage.requester
        heading("What happens")
        run = requester.start(scene.agent, scene.input)
        line(run.requester, f'asks the {run.agent} agent: "{scene.input}"')
        run = follow(requester, run, self._narrate)

        heading("What came of it")
        self._count()
        for effect in self._effects()[self._effects_before :]:
            line("", to_json(effect))
        outcomes = ", ".join(f"{effect.tool} {effect.outcome}" for effect in run.effects) or "none"
        line("run", f"{run.status}. Effects: {outcomes}. {run.detail or ''}")

        heading(f"The record, all under trace {run.trace_id}")
        for record in filter(is_news, read_timeline(requester, run)):
            print(painted(f"  {timeline_line(record)}", DIM))
        return run

    def _narrate(self, records: list[AuditRecord]) -> None:
        for record in records:
            match record.type, record.data:
                case "model.replied", {"calls": [_, *_] as calls}:
                    for call in calls:
                        line("model", f"proposes {call['tool']} {call['arguments']}")
                case "model.replied", {"content": content}:
                    line("model", f'says: "{content}"')
                case "model.failed", {"error": error}:
                    line("model", f"fails: {error}", RED)
                case "call.succeeded", {"tool": tool}:
                    line("checkrein", f"has run {tool}", GREEN)
                case (("call.refused" | "call.failed"), {"tool": tool, "message": message}):
                    line("checkrein", f"tells the model about {tool}: {message}", RED)
                case "approval.requested", _ if record.run_id:
                    self._settle_approvals(record.run_id)

    def _settle_approvals(self, run_id: str) -> None:
        approver = self._stage.approver
        for approval in approver.iter_approvals(status="pending", run_id=run_id):
            line("checkrein", f"holds {approval.tool} until a person decides ({approval.level})", YELLOW)
            self._count()
            approver.decide(approval.id, self._decide(approval), digest=approval.digest)

    def _count(self) -> None:
        line("counted", f"{self._scene.effects_name}: {len(self._effects()) - self._effects_before}", BOLD)

    def _effects(self) -> list[Any]:
        return list(self._stage.api.get(self._scene.effects_path).raise_for_status().json())


def ask_person(approval: Approval) -> Decision:
    question = inert(f"Approve {approval.tool} {to_json(approval.arguments)}? [y/n] ")
    while True:
        match input(f"{_speaker('you')}{painted(question, BOLD)}").strip().lower():
            case "y" | "yes":
                return "approve"
            case "n" | "no":
                return "reject"


def decide_unasked(decision: Decision, why: str) -> Callable[[Approval], Decision]:
    def decide(approval: Approval) -> Decision:
        line(APPROVER, f"{decision}s {approval.tool}. {why}")
        return decision

    return decide


def heading(text: str) -> None:
    say("")
    print(painted(inert(text), BOLD), flush=True)


def line(speaker: str, text: str, style: str = "") -> None:
    print(f"{_speaker(speaker)}{painted(inert(text.rstrip()), style)}", flush=True)


def painted(text: str, style: str) -> str:
    return f"\x1b[{style}m{text}\x1b[0m" if style and sys.stdout.isatty() and not os.environ.get("NO_COLOR") else text


def _speaker(name: str) -> str:
    return painted(f"  {name:<11}", CYAN)
