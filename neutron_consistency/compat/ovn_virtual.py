"""Releases of Neutron differ in which ports can turn virtual under OVN."""

from __future__ import annotations

import ast
import functools

from neutron_consistency.compat import neutron_source

_CLIENT = 'plugins/ml2/drivers/ovn/mech_driver/ovsdb/ovn_client.py'


@functools.lru_cache(maxsize=None)
def turns_servers_ports() -> bool:
    """Return False if this Neutron first tests `not port['device_owner']`."""
    source = (neutron_source.root() / _CLIENT).read_bytes()
    return not any(
        isinstance(node, ast.UnaryOp)
        and isinstance(node.operand, ast.Subscript)
        and "'device_owner'" in ast.dump(node.operand)
        for node in ast.walk(ast.parse(source))
    )
