"""After the story, the demo stays up so that its runs can be seen in the console."""

from contextlib import suppress

from checkrein_cli.output.terminal import say
from examples.demo.scenes import SCENES, SHOP, Scene
from examples.demo.stage import APPROVER, OPERATOR, Stage
from examples.demo.story import heading, line


def open_console(told: Scene, stage: Stage) -> None:
    """Return once the person has seen enough."""
    for scene in SCENES.values():
        if scene.example == told.example and scene != told:
            stage.requester.start(scene.agent, scene.input)
    if told.example == SHOP:  # With no model in it, this one can be edited too: no recording has to know what follows.
        stage.requester.call_tool("refund_order", {"order_id": "A1003", "amount": 640}, wait=10)

    heading("See it in the console")
    say("Each link signs you in as another person.")
    uses = {APPROVER: "decides what waits", OPERATOR: "stops and rolls back", told.example.requester: "starts runs"}
    for name, use in uses.items():
        line(name, f"{stage.links[name]}  ({use})")
    with suppress(EOFError, KeyboardInterrupt):
        input("\nPress Enter to end the demo. ")
