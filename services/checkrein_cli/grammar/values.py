"""What an option's text must look like. Each raises ArgumentTypeError, which becomes a usage error."""

from argparse import ArgumentTypeError

from checkrein.errors import InvalidInputError


def service_name(text: str) -> str:
    from checkrein.settings import SERVICES

    if text not in SERVICES:
        raise ArgumentTypeError(f'"{text}" is not one of {", ".join(SERVICES)}')
    return text


def role_names(text: str) -> list[str]:
    """As the config reads them, whatever their case."""
    return [role.strip().lower() for role in text.split(",")]


def count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f'"{text}" is not a whole number above 0')
    return int(text)


def percent(text: str) -> int:
    if not (number := text.removesuffix("%")).isdecimal() or not 1 <= int(number) <= 100:
        raise ArgumentTypeError(f'"{text}" is not a percentage from 1 to 100')
    return int(number)


def port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise ArgumentTypeError(f'"{text}" is not a port from 0 to 65535')
    return int(text)


def json_value(text: str) -> object:
    from checkrein.values import parse_exact

    try:
        return parse_exact(text)
    except InvalidInputError as error:
        raise ArgumentTypeError(str(error)) from None


def json_list(text: str) -> object:
    if not isinstance(value := json_value(text), list):
        raise ArgumentTypeError('it must be a list, such as [{"tool": "get_order", "args": {}}]')
    return value


def json_object(text: str) -> object:
    if not isinstance(value := json_value(text), dict):
        raise ArgumentTypeError('it must be an object, such as {"customer": "C1"}')
    return value
