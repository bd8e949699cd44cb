"""What the runtimes of one executor share."""

from collections.abc import Callable, Hashable
from typing import Any, cast

from checkrein.config.schema import Config
from checkrein.config.tools.web import Credentials
from checkrein.protocols.outbound import Outbound
from checkrein_executor.sandbox.site import Site
from checkrein_executor.tools.credentials import Identity, Login
from checkrein_executor.tools.runtime import Clock


class Means:
    def __init__(self, config: Config, outbound: Outbound, clock: Clock) -> None:
        self.site, self.outbound, self.clock = Site(config), outbound, clock
        self._shared: dict[Hashable, Any] = {}

    def shared[T](self, make: Callable[..., T], *arguments: Hashable) -> T:
        """One of these for all the tools that ask with the same arguments."""
        if (key := (make, arguments)) not in self._shared:
            self._shared[key] = make(*arguments)
        return cast("T", self._shared[key])

    def identity(self, credentials: Credentials) -> Identity:
        """Tools that name the same OAuth client share its token."""
        oauth = credentials.oauth
        return Identity(credentials, self.shared(Login, oauth, self.outbound, self.clock) if oauth else None)
