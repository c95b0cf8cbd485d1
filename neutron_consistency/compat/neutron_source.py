"""This module finds features of Neutron by parsing its installed source.

Features are backported, so a version number cannot tell, and the command line
must not import Neutron. Layout and comments do not change the answers.
"""

from __future__ import annotations

import ast
from importlib import util
import pathlib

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


def names_in(definition: str, *paths: pathlib.Path) -> set[object]:
    """Return the attributes and keys that a function or a constant uses."""
    for path in filter(pathlib.Path.exists, paths):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if _defined_name(node) == definition:
                parts = list(ast.walk(node))
                return {
                    *(p.attr for p in parts if isinstance(p, ast.Attribute)),
                    *(p.value for p in parts if isinstance(p, ast.Constant)),
                }
    raise exceptions.Unknown(
        f'This Neutron has no {definition}, so its rules are unknown. Upgrade '
        'neutron-consistency.'
    )


def _defined_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Assign):
        return getattr(node.targets[0], 'id', None)
    return node.name if isinstance(node, ast.FunctionDef) else None
