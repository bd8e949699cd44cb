"""Retake the README's pictures of the console, or with --all those of every page."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.console import scenery, stage
from tests.e2e.api import Api
from tests.world import World

IMAGES = Path(__file__).parents[2] / "docs/images"
LOOKS = {
    "desktop": {"viewport": stage.DESKTOP},
    "phone": {"viewport": stage.PHONE},
    "desktop-dark-zh": {"viewport": stage.DESKTOP, "color_scheme": "dark", "locale": "zh-CN"},
    "phone-dark-zh": {"viewport": stage.PHONE, "color_scheme": "dark", "locale": "zh-CN"},
}


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.console.screenshots", description=__doc__)
    parser.add_argument("--all", type=Path, metavar="FOLDER", help="every page, at two widths and in two looks")
    options = parser.parse_args()
    with (
        TemporaryDirectory() as folder,
        World() as world,
        stage.running(Path(folder), world) as platform,
        Api(platform.url, None) as api,
        stage.chromium() as browser,
    ):
        pages = scenery.fill(api, world, pace=0.8)
        for look in LOOKS if options.all else ["desktop"]:
            page = stage.new_page(browser, platform.url, **LOOKS[look])
            stage.sign_in(page, "dana")
            for name in pages if options.all else ["inbox", "replay"]:
                page.goto(pages[name])
                path = options.all / f"{name}-{look}.png" if options.all else IMAGES / f"{name}.png"
                page.screenshot(path=path, full_page=bool(options.all))
                print(path)


if __name__ == "__main__":
    main()
