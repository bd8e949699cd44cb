"""The model servers that agents think with."""

from typing import Annotated, Any

from pydantic import Field, SecretStr

from checkrein.config.brakes import Guarded, Prices
from checkrein.config.fields import Count, HeaderValue, Seconds, WebAddress


class Model(Guarded):
    """`window` holds prompt and reply together, and `max_output` bounds the reply. Both are in tokens."""

    base_url: WebAddress
    model: Annotated[str, Field(min_length=1)]
    api_key: HeaderValue = SecretStr("")
    window: Count = 128_000
    max_output: Count | None = None
    prices: Prices | None = None
    extra_body: dict[str, Any] = {}
    timeout: Seconds = 120
    attempts: Count = 5
