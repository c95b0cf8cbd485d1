"""This module reads which ports the chassis carry."""

from __future__ import annotations

from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.client import Ovn

_TABLE = 'Port_Binding'


def claimed(client: Ovn, name: str | None = None) -> set[str]:
    """Return the ports that a chassis has up: all, or only the named one."""
    south = client.south
    is_up: list[ovsdb.Clause] = [['chassis', '!=', ovsdb.set_of([])]]
    # Old releases of OVN call a port up as soon as a chassis claims it.
    if 'up' in south.tables[_TABLE]['columns']:
        is_up.append(['up', '==', True])
    if name:
        is_up.append(['logical_port', '==', name])
    rows = south.select(_TABLE, 'logical_port', *is_up)
    return {row.one('logical_port') for row in rows}
