"""Seeded ways to spoil good input, and a judge of what a parser makes of it."""

import os
import traceback
from copy import deepcopy
from random import Random

import pytest

SEED = int(os.environ.get("SEED") or 0)

TEXTS = [
    *(
        "",
        " ",
        "\0",
        "a\0b",
        "\ud800",
        "\ufeff",
        "\u202e",
        "\u2028",
        "\x85",
        "\r\n",
        "İß",
        "٣",
        "²",
        "\U0001d7d9",
        "😀",
    ),
    *("-1", "1e999", "NaN", "inf", "1.2.3", ".", "..", "*", "%", "%00", "\\", "'", '"', "{", "}", "{}", "[", "(", "#/"),
    *("${", "${X", "{{", "{{ x", "9" * 19, "9" * 5000, "a" * 3000, "0001-01-01T00:00+23:59", "9999-12-31T23:59-23:59"),
]
NUMBERS = [0, -1, 1, 0.5, 1e-320, 1e308, 2**31, 2**63, -(2**63) - 1, 10**400, float("inf"), float("nan")]
VALUES = [*TEXTS, *NUMBERS, None, True, False, [], {}, [[]], [None], [{}], [1], ["a"], {"": None}, {"a": {"b": []}}]
_BYTES = [
    *(bytes([each]) for each in b"\0\t\n\r \"'\\:,-#&*!|>?%@`[]{}\x80\xff"),
    *(b"\\ud800", b"\\u0000", b"\xef\xbb\xbf", b"null", b"1e999", b"<<: ", b"&a ", b"*a", b"!!set ", b"!!int ", b"? "),
    *(b"!!binary ", b"!!omap ", b"!!float ", b"\n---\n", b"%YAML 1.9\n---\n", b"0x", b"0o", b"._", b"[" * 300),
]


def rolls(count):
    return (Random(f"{SEED}-{number}") for number in range(count))


def spoilt_bytes(dice, good):
    data = bytearray(good)
    for _ in range(dice.randint(1, 3)):
        at, source = dice.randint(0, len(data)), dice.randint(0, len(data))
        patch = dice.choice([b"", dice.randbytes(1), data[source : source + 20], *dice.sample(_BYTES, 3)])
        data[at : at + dice.choice([0, 0, 1, 2, 10, 100])] = patch
    return bytes(data)


def spoilt_value(dice, good):
    """Remove, rename or replace one or two parts, with an odd value or with another part."""
    root = deepcopy(good)
    for _ in range(dice.randint(1, 2)):
        if not (slots := list(_slots(root))):
            break
        (parent, key), (other, other_key) = dice.choices(slots, k=2)
        match dice.randrange(8):
            case 0:
                del parent[key]
            case 1 if isinstance(parent, dict):
                parent[dice.choice([*TEXTS, str(other_key)])] = parent.pop(key)
            case 2:
                parent[key] = deepcopy(other[other_key])
            case 3 | 4 if isinstance(text := parent[key], str):
                at = dice.randint(0, len(text))
                parent[key] = text[:at] + dice.choice(TEXTS) + text[at:]
            case _:
                parent[key] = deepcopy(dice.choice(VALUES))
    return root


def _slots(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _slots(value[key])


def withstands(read, inputs, *refusals):
    """Fail with the shortest input for each place at which `read` raised anything but one of `refusals`."""
    __tracebackhide__ = True
    faults, accepted = {}, 0
    for given in inputs:
        try:
            read(given)
            accepted += 1
        except refusals:
            pass
        except KeyboardInterrupt, pytest.fail.Exception:
            raise
        except BaseException as error:  # A panic in a Rust library is no Exception.
            frames = [each for each in traceback.extract_tb(error.__traceback__) if "-packages" not in each.filename]
            place = f"{type(error).__name__} at {frames[-1].filename}:{frames[-1].lineno}"
            report = f"{place}: {str(error)[:200]!a}\n    {given!a:.1500}"
            faults[place] = min(faults.get(place, report), report, key=len)
    if faults:
        pytest.fail("\n".join([f"With SEED={SEED}:", *faults.values()]), pytrace=False)
    assert accepted, "no input was good enough to get far"
