"""The section that has an agent's model offered only the best matches from its whitelist."""

from checkrein.config.fields import Count, Seconds, Section


class Routing(Section):
    """`embeddings` names an entry of `models`. A run waits `timeout` for it, and then goes by words alone."""

    top: Count = 5
    embeddings: str | None = None
    timeout: Seconds = 2
