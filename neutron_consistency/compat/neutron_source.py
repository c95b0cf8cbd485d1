"""This module finds features of Neutron by parsing its installed source.

Features are backported, so a version number cannot tell, and the command line
must not import Neutron. Layout and comments do not change the answers.
"""

from __future__ import annotations

import ast
import functools
from importlib import util
import pathlib
from typing import Any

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


def names_in(name: str, *paths: pathlib.Path) -> set[object]:
    """Return the attributes and keys that a function or a constant uses."""
    for node in filter(None, (definition(name, path) for path in paths)):
        return names_under(node)
    raise exceptions.Unknown(
        f'This Neutron has no {name}, so its rules are unknown. Upgrade '
        'neutron-consistency.'
    )


def names_under(node: ast.AST) -> set[object]:
    parts = list(ast.walk(node))
    return {
        *(p.attr for p in parts if isinstance(p, ast.Attribute)),
        *(p.value for p in parts if isinstance(p, ast.Constant)),
    }


def literal(name: str, path: pathlib.Path) -> Any:
    """Return the value of a constant, or None if the file lacks it."""
    node = definition(name, path)
    return (
        ast.literal_eval(node.value) if isinstance(node, ast.Assign) else None
    )


def definition(name: str, path: pathlib.Path) -> ast.AST | None:
    return _definitions(path.read_bytes()).get(name) if path.exists() else None


@functools.lru_cache(maxsize=4)
def _definitions(source: bytes) -> dict[str | None, ast.AST]:
    """Return the first definition of each name."""
    nodes = reversed(list(ast.walk(ast.parse(source))))
    return {_defined_name(node): node for node in nodes}


def _defined_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Assign):
        return getattr(node.targets[0], 'id', None)
    return node.name if isinstance(node, ast.FunctionDef) else None
