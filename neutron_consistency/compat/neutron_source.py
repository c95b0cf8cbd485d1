"""This module finds features of Neutron by parsing its installed source.

Features are backported, so a version number cannot tell, and the command line
must not import Neutron. Layout and comments do not change the answers.
"""

from __future__ import annotations

import ast
import functools
from importlib import util
import pathlib
from typing import AbstractSet, Any

from neutron_consistency.common import exceptions


def root() -> pathlib.Path:
    """Return the directory of the package `neutron`."""
    spec = util.find_spec('neutron')
    if not (spec and spec.origin):
        raise exceptions.Unknown(
            'Neutron is not installed here, so its rules are unknown. Run '
            "this where Neutron's server is installed."
        )
    return pathlib.Path(spec.origin).parent


def names_in(name: str, *paths: pathlib.Path) -> AbstractSet[object]:
    """Return the attributes and keys that a function or a constant uses."""
    for path in paths:
        if name in definitions(path):
            return definitions(path)[name]
    raise exceptions.Unknown(
        f'This Neutron has no {name}, so its rules are unknown. Upgrade '
        'neutron-consistency.'
    )


@functools.lru_cache(maxsize=None)
def definitions(path: pathlib.Path) -> dict[str, AbstractSet[object]]:
    """Return names_in() for each name. A whole tree would take megabytes."""
    return {name: _names_under(node) for name, node in _defined(path).items()}


def literal(name: str, path: pathlib.Path) -> Any:
    """Return the value of a constant, or None if the file lacks it."""
    node = _defined(path).get(name)
    return ast.literal_eval(node) if node else None


def parsed(path: pathlib.Path) -> ast.Module:
    return ast.parse(path.read_bytes() if path.exists() else b'')


def _defined(path: pathlib.Path) -> dict[str, ast.AST]:
    """Return the first function, method or constant of each name."""
    found: dict[str, ast.AST] = {}
    nodes = parsed(path).body
    for node in nodes:
        if isinstance(node, ast.ClassDef):
            nodes += node.body
        elif isinstance(node, ast.FunctionDef):
            found.setdefault(node.name, node)
        elif isinstance(node, ast.Assign):
            found.setdefault(getattr(node.targets[0], 'id', ''), node.value)
    return found


def _names_under(node: ast.AST) -> set[object]:
    return {
        part.attr if isinstance(part, ast.Attribute) else part.value
        for part in ast.walk(node)
        if isinstance(part, (ast.Attribute, ast.Constant))
    }
