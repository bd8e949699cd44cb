"""The model servers that agents think with."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Field, SecretStr, model_validator
from yarl import URL

from checkrein.config.brakes import Guarded, Prices
from checkrein.config.document import Document
from checkrein.config.fields import AnyCase, Count, HeaderName, HeaderValue, Seconds, WebAddress
from checkrein.config.providers import PROVIDERS, Quirks, provider_at
from checkrein.errors import suggest


def _known_provider(name: str) -> str:
    if name not in PROVIDERS:
        raise ValueError(f'there is no provider "{name}". {suggest(name, PROVIDERS)} For any other, leave this out')
    return name


class Model(Guarded):
    """`window` holds prompt and reply together, and `max_output` bounds the reply. Both are in tokens.

    Without `stream`, replies are streamed for the runs that ask for it.
    """

    base_url: WebAddress
    model: Annotated[str, Field(min_length=1)]
    api_key: HeaderValue = SecretStr("")
    headers: dict[HeaderName, HeaderValue] = {}
    provider: AnyCase[Annotated[str, AfterValidator(_known_provider)]] | None = None
    quirks: Quirks = Quirks()
    window: Count = 128_000
    max_output: Count | None = None
    prices: Prices | None = None
    extra_body: dict[str, Any] = {}
    stream: bool | None = None
    timeout: Seconds = 120
    attempts: Count = 5
    fallbacks: list[str] = []

    @cached_property
    def profile(self) -> Quirks:
        """Its provider's quirks, but for those that it states itself."""
        usual = PROVIDERS[self.provider or provider_at(self.base_url)]
        return usual.model_copy(update=self.quirks.model_dump(exclude_unset=True))

    @property
    def request_headers(self) -> dict[str, str]:
        headers = {name: given for name, value in self.headers.items() if (given := value.get_secret_value())}
        headers["Content-Type"] = "application/json"
        if key := self.api_key.get_secret_value():
            headers["Authorization"] = f"Bearer {key}"
        return headers

    def url(self, endpoint: str) -> URL:
        base = URL(self.base_url)
        return base.with_path(f"{base.path.rstrip('/')}/{endpoint}", keep_query=True)

    @model_validator(mode="after")
    def _agree(self) -> Self:
        if self.max_output and self.max_output >= self.window:
            raise ValueError("max_output leaves no room in the window for a prompt. Lower it, or raise window")
        if self.api_key.get_secret_value() and "authorization" in map(str.lower, self.headers):
            raise ValueError("api_key and an Authorization header would replace each other. Keep one")
        if "stream" in self.extra_body and self.extra_body["stream"] != bool(self.stream):
            raise ValueError("stream does not belong in extra_body. Write it beside base_url")
        return self


def check_fallbacks(document: Document, models: Mapping[str, Model]) -> None:
    for name, model in models.items():
        for index, other in enumerate(model.fallbacks):
            place = ("models", name, "fallbacks", index)
            if other not in models:
                document.complain(place, f'"{name}" falls back on unknown model "{other}". {suggest(other, models)}')
            elif other in (name, *model.fallbacks[:index]):
                document.complain(place, f'"{other}" has been tried by then. Remove it, or raise its attempts')
            elif model.prices and not models[other].prices:
                document.complain(place, f'the fallback "{other}" would count as free. Give it prices, if only of 0')
