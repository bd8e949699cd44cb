"""What the runtimes of one executor share."""

from functools import cache

from checkrein.config.schema import Config
from checkrein.config.tools.web import Credentials
from checkrein.protocols.outbound import Outbound
from checkrein_executor.sandbox.site import Site
from checkrein_executor.tools.credentials import Identity, Login
from checkrein_executor.tools.runtime import Clock


class Means:
    def __init__(self, config: Config, outbound: Outbound, clock: Clock) -> None:
        self.site, self.outbound, self.clock = Site(config), outbound, clock
        self._login = cache(lambda oauth: Login(oauth, outbound, clock))

    def identity(self, credentials: Credentials) -> Identity:
        """Tools that name the same OAuth client share its token."""
        return Identity(credentials, self._login(credentials.oauth) if credentials.oauth else None)
