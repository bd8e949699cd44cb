"""The agent's tools. A signature is the schema that the model sees, and a docstring is its description."""

import os

import httpx

from checkrein import ToolContext, ToolError, tool

office = httpx.Client(
    base_url=os.environ["WEATHER_URL"], headers={"X-Api-Key": os.environ["WEATHER_KEY"]}, trust_env=False
)


@tool
def get_temperature(city: str) -> object:
    """Read the current temperature of a city."""
    return _answer(office.get("/temperature", params={"city": city}))


@tool
def send_email(city: str, text: str, call: ToolContext) -> object:
    """Email a warning to the residents of a city."""
    return _answer(office.post("/outbox", json={"city": city, "text": text, "asked_by": call.principal}))


def _answer(response: httpx.Response) -> object:
    if response.is_client_error:
        raise ToolError(response.text)  # This says that nothing was changed. Any other exception leaves that open.
    return response.raise_for_status().json()
