"""The names that stand in the code as plain strings, with no table to import."""

import ast
import re

from tests.docs.pages import ROOT

_FILES = [path for folder in ("shared", "services") for path in (ROOT / folder).rglob("*.py")]
_NODES = [(path, node) for path in _FILES for node in ast.walk(ast.parse(path.read_text("utf-8")))]
_CALLS = [(path, node) for path, node in _NODES if isinstance(node, ast.Call)]

STRINGS = {node.value for _, node in _NODES if isinstance(node, ast.Constant) and isinstance(node.value, str)}


def arguments(*functions, outside="-"):
    """For each call of these functions outside that folder, the constants that each positional argument may be."""
    return [
        [_constants(argument) for argument in call.args]
        for path, call in _CALLS
        if getattr(call.func, "id", getattr(call.func, "attr", None)) in functions and outside not in path.parts
    ]


def values(function, position):
    return {value for call in arguments(function) if len(call) > position for value in call[position]}


def words(pattern):
    return {word for text in STRINGS for word in re.findall(pattern, text)}


def _constants(node):
    if isinstance(node, ast.IfExp):
        return _constants(node.body) | _constants(node.orelse)
    return {node.value} if isinstance(node, ast.Constant) else set()
