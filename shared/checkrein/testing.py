"""Test an agent with no server, model or tool: a scripted model, and the platform in this process."""

from checkrein_eval.models import ScriptedModel, call
from checkrein_eval.stage import Trial
from checkrein_eval.testing import Platform
from checkrein_eval.world import OffScriptError

__all__ = ["OffScriptError", "Platform", "ScriptedModel", "Trial", "call"]
