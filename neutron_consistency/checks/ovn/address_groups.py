"""An address group's sets have its addresses."""

from __future__ import annotations

import ipaddress
from typing import Collection, Iterator

from neutron_consistency.actions import ovn as actions
from neutron_consistency.actions import ovn_edits as edits
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.look import Look
from neutron_consistency.clients import ovn
from neutron_consistency.clients import ovsdb
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import whole_rows


def faults(look: Look, only: Collection[str] | None) -> Iterator[Fault]:
    """Releases differ in when they make a set, so none is missing."""
    names = None
    if only is not None:
        names = {
            f'ag-{id}-ip{v}'.replace('-', '_') for id in only for v in '46'
        }
    for found in look.named('Address_Set', 'name', names):
        id = ovn.id_in(found.name[:-4].replace('_', '-'), 'ag-')
        if not id:
            continue
        rows = list(look.north.get(found.table, 'addresses', [found.uuid]))
        with look.db.read() as db:
            groups = list(whole_rows.having(db, x.address_groups.c.id, [id]))
            members = whole_rows.grouped(
                db, x.group_addresses.c.address_group_id, [id]
            )
        ranges = (ipaddress.ip_network(m.address, False) for m in members[id])
        wanted = {str(r) for r in ranges if str(r.version) == found.name[-1]}
        for row, group in zip(rows, groups):
            has = set(row.all('addresses'))
            if wrong := fault.differences(('its list', has, wanted)):
                change = edits.update(
                    row, addresses=ovsdb.set_of(sorted(wanted))
                )
                yield fault.Resource(
                    'address-group', id, None, group.project_id
                ).fault(
                    fault.DIFFERENT,
                    found.name,
                    f'lets the wrong addresses pass: in OVN {wrong}',
                    actions.Correct(change),
                )
