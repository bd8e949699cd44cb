import os
import sys
from unittest.mock import patch

import pytest


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """Commands read .env and import tools from here, and none of that outlasts the test."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    ours = ("CHECKREIN_", "LLM_", "OTEL_")
    kept = {name: value for name, value in os.environ.items() if not (name.startswith(ours) or name.endswith("_TOKEN"))}
    with patch.dict(os.environ, kept, clear=True):
        for module in ("tools", "rooms"):
            monkeypatch.delitem(sys.modules, module, raising=False)
        yield
        for module in ("tools", "rooms"):
            sys.modules.pop(module, None)
