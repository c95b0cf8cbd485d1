"""DHCP must stop naming a metadata address before that address is freed.

No request makes Neutron do that: a subnet's update would give the metadata
port a new address. So we take the route out of OVN's DHCP options ourselves.
"""

from __future__ import annotations

import contextlib
from typing import Iterator, Sequence

from neutron_consistency.actions.ovn import edits
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.common import exceptions
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.reservations import Address

_ROUTES = 'classless_static_route'


@contextlib.contextmanager
def withdrawn(cloud: Cloud, addresses: Sequence[Address]) -> Iterator[None]:
    """Let the caller free the addresses while DHCP does not name them."""
    if not cloud.ovn.is_enabled:
        yield
        return
    made = _withdraw(cloud.ovn.north, addresses)
    try:
        yield
    except exceptions.NoAnswer:
        raise  # Neutron may yet free the addresses.
    except exceptions.ConsistencyError:
        held = (rows.exists(t.addresses, **a._asdict()) for a in addresses)
        if made and all(cloud.db.ask(rows.holds, each) for each in held):
            back = [edit.inverse() for edit in made]
            cloud.ovn.north.write(edits.transaction(back))
        raise
    # An update of the subnet may have written the route again meanwhile.
    _withdraw(cloud.ovn.north, addresses)


def _withdraw(
    north: ovsdb.Database, addresses: Sequence[Address]
) -> list[edits.Edit]:
    changes: list[edits.Edit] = []
    for subnet_id, address in addresses:
        # A port with DHCP options of its own has a copy of the subnet's row.
        is_its = ovn.has_external_id('subnet_id', subnet_id)
        for row in north.select(ovn.DHCP, 'options', is_its):
            options = row.map('options')
            if options.get('server_id') == address:
                raise exceptions.Refused(
                    f'Subnet {subnet_id} has no gateway, so its DHCP answers '
                    f'from {address}.'
                )
            routes = options.pop(_ROUTES, '').strip('{}').split(', ')
            rest = [r for r in routes if r != f'169.254.169.254/32,{address}']
            if rest != routes:
                if rest:
                    options[_ROUTES] = f'{{{", ".join(rest)}}}'
                changes.append(
                    edits.update(row, options=ovsdb.map_of(options))
                )
    if changes:
        north.write(edits.transaction(changes))
    return changes
