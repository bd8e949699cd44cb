"""One process under bubblewrap. It has what was granted and nothing else, and it dies with the executor."""

import math
import os
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryFile

from checkrein.config.schema import Sandbox
from checkrein.config.tools.sandboxes import real
from checkrein_executor.sandbox import mounts
from checkrein_executor.sandbox.mounts import Mount
from checkrein_executor.sandbox.processes import Process
from checkrein_executor.sandbox.site import Site

NOBODY = 65534
MAX_OPEN_FILES = 1024
SCRATCH = "/scratch"
SEARCH_PATH = "/usr/local/bin:/usr/bin:/bin"
# Each malloc arena reserves 64 MB, which would count against the memory limit once for every thread.
ENVIRONMENT = {"PATH": SEARCH_PATH, "HOME": SCRATCH, "TMPDIR": SCRATCH, "LANG": "C.UTF-8", "MALLOC_ARENA_MAX": "1"}


class Sandboxed(Process):
    def __init__(self, words: Sequence[str], settings: Sandbox, site: Site, files: list[Mount]) -> None:
        self.files = files
        as_root = os.geteuid() == 0
        options = [*_isolation(settings, as_root), *_filesystem(settings, site.folder, files), *_variables(settings)]
        command = [_bubblewrap(), "--args"]
        # The options go by a file, since anyone on the machine can read a command line.
        with TemporaryFile(buffering=0) as options_file:
            options_file.write(b"".join(os.fsencode(option) + b"\0" for option in options))
            options_file.seek(0)
            self._report = TemporaryFile(buffering=0)  # noqa: SIM115 - `end` closes it.
            fds = [options_file.fileno(), self._report.fileno()]
            command += [str(fds[0]), "--json-status-fd", str(fds[1]), "--", *_confinement(settings, as_root), *words]
            try:
                super().__init__(command, Path("/"), settings.output, {}, fds)
            except OSError:
                self._report.close()
                raise

    @property
    def never_began(self) -> bool:
        # Bubblewrap fails with status 1, and reports an exit code only for a program that it started.
        return self.status == 1 and b'"exit-code"' not in os.pread(self._report.fileno(), 4096, 0)

    async def end(self) -> None:
        self._report.close()
        await super().end()


def visible_files(settings: Sandbox, site: Site, code: Sequence[Path]) -> list[Mount]:
    """Raises OSError."""
    readable = [*mounts.SYSTEM, *(mounts.NETWORK if settings.network else ()), *code, *map(real, code)]
    readable += [site.folder / path for path in settings.read]
    return mounts.plan(readable, [site.folder / path for path in settings.write], site.private)


def _bubblewrap() -> str:
    if program := shutil.which("bwrap"):
        return program
    remedy = "Install it: apt-get install bubblewrap" if sys.platform == "linux" else "It runs only on Linux"
    raise FileNotFoundError(f"bubblewrap (bwrap) is not on the PATH. {remedy}")


def _isolation(settings: Sandbox, as_root: bool) -> list[str]:
    options = ["--die-with-parent", "--unshare-pid", "--unshare-ipc", "--unshare-uts", "--unshare-cgroup-try"]
    options += ["--hostname", "sandbox", *([] if settings.network else ["--unshare-net"])]
    if not as_root:
        return [*options, "--unshare-user", "--disable-userns"]
    # Root does the mounting, since Python may lie where only root can reach it. These then serve to become nobody.
    return [*options, "--cap-drop", "ALL", "--cap-add", "CAP_SETUID", "--cap-add", "CAP_SETGID"]


def _filesystem(settings: Sandbox, folder: Path, files: list[Mount]) -> list[str]:
    options = ["--proc", "/proc", "--dev", "/dev", "--perms", "1777", "--size", str(int(settings.scratch))]
    options += ["--tmpfs", SCRATCH]
    # The folders that bubblewrap makes by itself on the way to a mount are closed to all but their owner.
    ways = {str(folder), *(mount.place.rpartition("/")[0] or "/" for mount in files)}
    options += [word for way in sorted(ways) for word in ("--dir", way)]
    options += [word for mount in files for word in (mount.option, mount.source, mount.place)]
    return [*options, "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", str(folder)]


def _variables(settings: Sandbox) -> list[str]:
    granted = {name: value.get_secret_value() for name, value in settings.env.items()}
    return [word for pair in (ENVIRONMENT | granted).items() for word in ("--setenv", *pair)]


def _confinement(settings: Sandbox, as_root: bool) -> list[str]:
    """The programs of util-linux that run in turn, each replacing itself with the next, before the tool does."""
    words = []
    if as_root:
        words += ["/usr/bin/setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "--inh-caps=-all"]
        # In a user namespace its processes are counted apart. With no user mapped there, it can make no further one.
        words += ["--", "/usr/bin/unshare", "--user", "--"]
    processes = settings.processes + (not as_root)  # Otherwise bubblewrap's own first process counts too.
    limits = {"as": int(settings.memory), "cpu": math.ceil(settings.cpu), "nproc": processes}
    limits |= {"nofile": MAX_OPEN_FILES, "core": 0}
    return [*words, "/usr/bin/prlimit", *(f"--{name}={value}" for name, value in limits.items()), "--"]
