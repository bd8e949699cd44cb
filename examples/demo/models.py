"""Where the replies come from. Each source says what it is, so that nobody takes a replay for a live model."""

import os
from collections.abc import Generator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
from aiohttp import web

from checkrein.errors import ConfigError
from examples.demo.replay import read_recording, replaying
from examples.serving import in_background

VARIABLES = ("LLM_BASE_URL", "LLM_MODEL", "LLM_API_KEY")


@dataclass(frozen=True)
class Model:
    base_url: str
    name: str
    notice: str = ""
    api_key: str = field(default="", repr=False)

    @property
    def env(self) -> dict[str, str]:
        return dict(zip(VARIABLES, (self.base_url, self.name, self.api_key), strict=True))


def configured_or_replayed() -> AbstractContextManager[Model]:
    """The model that the environment names, else the recording. Raises ConfigError if it names only part of one."""
    base_url, name, api_key = (os.environ.get(variable, "") for variable in VARIABLES)
    if base_url and name:
        return nullcontext(Model(base_url, name, f"The model is {name}, live at LLM_BASE_URL.", api_key))
    if given := [variable for variable in VARIABLES if os.environ.get(variable)]:
        raise ConfigError(
            f"A model needs both LLM_BASE_URL and LLM_MODEL. Set them, or unset {' and '.join(given)} "
            "to replay recorded replies."
        )
    return replayed()


@contextmanager
def replayed() -> Generator[Model]:
    recording = read_recording()
    notice = f"The model's replies are replayed from a recording of {recording.weights}. All else is real."
    with in_background(replaying(recording)) as url:
        yield Model(url, recording.model, notice)


@contextmanager
def local() -> Generator[Model]:
    """A live model on this machine. Raises ConfigError if it cannot be installed or started."""
    try:  # These need the development tools, and the rest of the demo does not.
        from deploy.local import LocalError
        from deploy.local.model import WEIGHTS, LocalModel
    except ModuleNotFoundError as error:
        raise ConfigError(f"The local model needs the module {error.name}. Run: make demo MODEL=local") from None
    try:
        with (
            TemporaryDirectory(prefix="checkrein-model-") as folder,
            LocalModel(Path(folder)) as server,
            in_background(_at_temperature_zero(server.base_url)) as url,
        ):
            notice = f"The model is {WEIGHTS}, live on this machine. A reply can take a minute."
            yield Model(url, server.model, notice)
    except LocalError as error:
        raise ConfigError(str(error)) from None


def _at_temperature_zero(base_url: str) -> web.Application:
    """Ollama samples unless the request itself says not to, and so small a model then gets amounts wrong."""

    async def complete(request: web.Request) -> web.Response:
        async with httpx.AsyncClient(base_url=base_url, timeout=None, trust_env=False) as http:
            response = await http.post("/chat/completions", json=await request.json() | {"temperature": 0})
        return web.Response(body=response.content, status=response.status_code, content_type="application/json")

    app = web.Application()
    app.router.add_post("/chat/completions", complete)
    return app
