"""What all the tool processes of one executor have in common."""

from checkrein.config.schema import Config
from checkrein.config.tools.sandboxes import private_paths, real

MAX_SPARES = 16


class Site:
    def __init__(self, config: Config) -> None:
        self.folder = real(config._file.parent)
        self.private = private_paths(config._file, *config._secret_files)
        self._spares_left = MAX_SPARES

    def allot_spares(self, wanted: int) -> int:
        """How many sandboxes a tool may keep waiting."""
        allotted = min(wanted, self._spares_left)
        self._spares_left -= allotted
        return allotted
