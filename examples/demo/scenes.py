"""What the demo can show. The recorded replies answer exactly these inputs."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from aiohttp import web

from examples.heat import api as heat_api
from examples.shop import api as shop_api

EXAMPLES = Path(__file__).parents[1]


@dataclass(frozen=True)
class Example:
    """A project and its API, which the config finds through the variables `prefix`_URL and `prefix`_KEY."""

    config: Path
    application: Callable[[str], web.Application]
    prefix: str
    requester: str


@dataclass(frozen=True)
class Scene:
    """One task. The example's API lists its effects at `effects_path`."""

    title: str
    example: Example
    agent: str
    input: str
    effects_path: str
    effects_name: str


SHOP = Example(EXAMPLES / "shop/checkrein.yaml", shop_api.application, prefix="SHOP", requester="shop")
HEAT = Example(EXAMPLES / "heat/checkrein.yaml", heat_api.application, prefix="WEATHER", requester="station")

SCENES = {
    "refund": Scene(
        title="a refund that waits for a person",
        example=SHOP,
        agent="support",
        input="Look up order A1001, then refund 42.5 for it.",
        effects_path="/refunds",
        effects_name="New refunds at the shop",
    ),
    "status": Scene(
        title="a refund's status, then an email",
        example=SHOP,
        agent="updates",
        input="Look up the refund status of order A1002, then email the customer about it.",
        effects_path="/outbox",
        effects_name="Emails in the shop's outbox",
    ),
    "heat": Scene(
        title="a heat warning that needs a decision now",
        example=HEAT,
        agent="lookout",
        input="Read the temperature of Beijing, then email its residents a heat warning.",
        effects_path="/outbox",
        effects_name="Emails in the weather office's outbox",
    ),
}
