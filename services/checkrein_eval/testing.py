"""A project's agents, for its own tests."""

import asyncio
import time
import weakref
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from checkrein.config.loading import explain_mistake
from checkrein.config.versions import BASE
from checkrein.errors import InvalidInputError
from checkrein_eval.cases import Scene
from checkrein_eval.golden import scene_mistakes
from checkrein_eval.models import Reply, ScriptedModel
from checkrein_eval.project import load_project
from checkrein_eval.stage import Company, Stage, Trial
from checkrein_eval.world import OffScriptError


class Platform:
    """The real planner, gate and approvals in this process, on a store in memory. It needs no variables.

    Its runs share the store, so a second one meets the business keys and caps of the first. Raises ConfigError.
    """

    def __init__(self, config: str | PathLike[str] = "checkrein.yaml", *, version: str = BASE) -> None:
        self._company = Company(load_project(Path(config), offline=True, version=version))
        self._stage: Stage | None = None

    def run(self, agent: str, input: str, *, model: ScriptedModel | Sequence[Reply], **scene: Any) -> Trial:
        """Run an agent until it ends or needs attention. `scene` takes the keys of a golden case, `as` as `principal`.

        One of `results` may be a function of the call's arguments, and may raise ToolError. Raises InvalidInputError
        for a wrong scene, and OffScriptError if the script runs out or a tool without a result is called.
        """
        return asyncio.run(self.run_async(agent, input, model=model, **scene))

    async def run_async(self, agent: str, input: str, *, model: ScriptedModel | Sequence[Reply], **scene: Any) -> Trial:
        """`run`, for an asynchronous test."""
        checked = self._checked({"agent": agent, "input": input, "as": scene.pop("principal", None), **scene})
        if self._stage is None:
            self._stage = Stage(self._company, checked.now.timestamp() if checked.now else time.time())
            weakref.finalize(self, self._stage.close)
        if not isinstance(model, ScriptedModel):
            model = ScriptedModel(*([model] if isinstance(model, str) else model))
        trial = await self._stage.play(checked, model)
        if trial.fault:
            raise OffScriptError(trial.fault)
        return trial

    def _checked(self, written: dict[str, Any]) -> Scene:
        try:
            scene = Scene.model_validate(written)
        except ValidationError as error:
            raise InvalidInputError(explain_mistake(error.errors()[0], Scene, "the run")) from None
        for _, complaint in scene_mistakes(self._company.config, scene):
            raise InvalidInputError(complaint)
        return scene
