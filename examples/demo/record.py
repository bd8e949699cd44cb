"""Record every scene from the live local model, with either decision, and replace the recording."""

import sys

import httpx
import msgspec
from aiohttp import web
from aiohttp.typedefs import Handler

from checkrein.resources import Decision
from deploy.local.model import WEIGHTS
from examples.demo import models
from examples.demo.replay import RECORDING, Exchange, Recording, replaying
from examples.demo.scenes import SCENES
from examples.demo.stage import staged
from examples.demo.story import Story, decide_unasked
from examples.serving import in_background

# One run for each. The third refund records what the model says when it is asked for something that has been done.
DECISIONS: dict[str, list[Decision]] = {
    "refund": ["reject", "approve", "approve"],
    "status": ["approve"],
    "heat": ["reject", "approve"],
}


def recording_from(live: models.Model, recording: Recording) -> web.Application:
    """Replay, after asking the live model if the request is new. So both decisions follow the same proposal."""

    @web.middleware
    async def record(request: web.Request, handler: Handler) -> web.StreamResponse:
        if not recording.response_to(body := await request.json()):
            async with httpx.AsyncClient(base_url=live.base_url, timeout=None, trust_env=False) as http:
                response = await http.post("/chat/completions", json=body)
            recording.exchanges.append(Exchange(body, response.raise_for_status().json()))
        return await handler(request)

    app = replaying(recording)
    app.middlewares.append(record)
    return app


def main() -> None:
    with models.local() as live:
        recording = Recording(live.name, WEIGHTS)
        with in_background(recording_from(live, recording)) as url:
            for name, scene in SCENES.items():
                with staged(scene.example, models.Model(url, live.name).env) as stage:
                    for decision in DECISIONS[name]:
                        run = Story(scene, stage, decide_unasked(decision, "This is for the recording.")).tell()
                        if run.status != "completed":
                            sys.exit(f"The scene {name} ended as {run.status}, so the recording is left as it was.")
    RECORDING.write_bytes(msgspec.json.format(msgspec.json.encode(recording)) + b"\n")


if __name__ == "__main__":
    main()
