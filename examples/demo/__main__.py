"""Follow one run from the model's proposal to the record, on an embedded Checkrein that leaves nothing behind."""

import argparse
import signal
import sys

from checkrein import CheckreinError
from checkrein_cli.exits import Exit
from checkrein_cli.output.terminal import say, warn
from examples.demo import models
from examples.demo.console import open_console
from examples.demo.scenes import SCENES, Scene
from examples.demo.stage import APPROVER, staged
from examples.demo.story import Story, ask_person, decide_unasked, heading

NO_TERMINAL = f"There is no terminal to ask on, so the demo decides as {APPROVER}."


def show(scene: Scene, model: models.Model) -> Exit:
    has_terminal = sys.stdin.isatty() and sys.stdout.isatty()
    decide = ask_person if has_terminal else decide_unasked("approve", NO_TERMINAL)
    heading(f"Checkrein: {scene.title}")
    say(model.notice)
    with staged(scene.example, model.env) as stage:
        run = Story(scene, stage, decide).tell()
        if has_terminal:
            open_console(scene, stage)
    return Exit.OK if run.status == "completed" else Exit.FAILED


def main() -> Exit:
    parser = argparse.ArgumentParser(prog="python -m examples.demo", description=__doc__)
    parser.add_argument("scene", nargs="?", choices=SCENES, default="refund", help="default: %(default)s")
    parser.add_argument("--local-model", action="store_true", help="use a live model on this machine (3.4 GB)")
    options = parser.parse_args()
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        with models.local() if options.local_model else models.configured_or_replayed() as model:
            return show(SCENES[options.scene], model)
    except CheckreinError as error:
        warn(*str(error).split("\n"))
        return Exit.FAILED
    except KeyboardInterrupt, EOFError:
        warn("", "Stopped. Nothing is left behind.")
        return Exit.INTERRUPTED
    except BrokenPipeError:
        signal.signal(signal.SIGPIPE, signal.SIG_DFL)  # Python flushes as it exits, and would report the pipe then.
        return Exit.BROKEN_PIPE


if __name__ == "__main__":
    sys.exit(main())
