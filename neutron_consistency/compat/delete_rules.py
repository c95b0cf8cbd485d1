"""Where releases of Neutron differ in the deletes that they refuse.

Each difference has been backported, so a version number cannot tell. The
command line must not import Neutron, so this asks Python's parser which names
a definition uses. Layout and comments do not change that.
"""

from __future__ import annotations

import ast
import functools
from importlib import util
import pathlib
from typing import NamedTuple

from neutron_consistency.common import exceptions
from neutron_consistency.common import terms

_OWNERS = {
    'DEVICE_OWNER_AGENT_GW': terms.AGENT_GATEWAY,
    'DEVICE_OWNER_DHCP': terms.DHCP,
    'DEVICE_OWNER_DISTRIBUTED': terms.OVN_METADATA,
}


class Rules(NamedTuple):
    # The ports of these owners keep no network or subnet in use.
    auto_deleted_owners: frozenset[str]
    # Whether a segment's delete takes such ports with it.
    segment_deletes_ports: bool
    # Whether a router's port may be deleted once it has no address.
    frees_addressless_ports: bool
    # Whether a port's delete fails if IPAM has not reserved its address.
    needs_reservation: bool
    has_extra_gateways: bool


@functools.lru_cache(maxsize=None)
def installed() -> Rules:
    spec = util.find_spec('neutron')
    if not (spec and spec.origin):
        raise exceptions.Unknown(
            'Neutron is not installed here, so its rules for deletes are '
            "unknown. Run this where Neutron's server is installed."
        )
    return of(pathlib.Path(spec.origin).parent)


def of(root: pathlib.Path) -> Rules:
    owners = _names(
        'AUTO_DELETE_PORT_OWNERS',
        root / 'common/_constants.py',
        root / 'db/db_base_plugin_v2.py',
    )
    segment = _names(
        '_prevent_segment_delete_with_port_bound', root / 'plugins/ml2/db.py'
    )
    l3 = _names('prevent_l3_port_deletion', root / 'db/l3_db.py')
    ipam = _names('deallocate', root / 'ipam/drivers/neutrondb_ipam/driver.py')
    return Rules(
        frozenset(value for key, value in _OWNERS.items() if key in owners),
        'delete_port' in segment,
        'fixed_ips' in l3,
        'IpAddressAllocationNotFound' in ipam,
        (root / 'db/l3_extra_gws_db.py').exists(),
    )


def _names(definition: str, *paths: pathlib.Path) -> set[object]:
    """The attributes and keys that a function or a constant uses."""
    for path in filter(pathlib.Path.exists, paths):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if _defined_name(node) == definition:
                parts = list(ast.walk(node))
                return {
                    *(p.attr for p in parts if isinstance(p, ast.Attribute)),
                    *(p.value for p in parts if isinstance(p, ast.Constant)),
                }
    raise exceptions.Unknown(
        f'This Neutron has no {definition}, so its rules for deletes are '
        'unknown. Upgrade neutron-consistency.'
    )


def _defined_name(node: ast.AST) -> str | None:
    if isinstance(node, ast.Assign):
        return getattr(node.targets[0], 'id', None)
    return node.name if isinstance(node, ast.FunctionDef) else None
