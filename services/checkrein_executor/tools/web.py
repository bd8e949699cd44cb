"""Puts `http` and `openapi` tools together. Those that name the same OAuth client share its token."""

from functools import cache

from checkrein.config.schema import Http, Tool
from checkrein.protocols.outbound import Outbound
from checkrein_executor.tools.credentials import Identity, Login
from checkrein_executor.tools.http import HttpRuntime, UrlTemplate
from checkrein_executor.tools.openapi import OperationWording
from checkrein_executor.tools.runtime import Clock


class Web:
    def __init__(self, outbound: Outbound, clock: Clock) -> None:
        self._outbound, self._clock = outbound, clock
        self._login = cache(lambda oauth: Login(oauth, outbound, clock))

    def runtime(self, tool: Tool) -> HttpRuntime | None:
        if (section := tool.http or tool.openapi) is None:
            return None
        wording = UrlTemplate(section) if isinstance(section, Http) else OperationWording(section)
        identity = Identity(section, self._login(section.oauth) if section.oauth else None)
        return HttpRuntime(wording, identity, tool.effect, self._outbound, self._clock)
