"""An address group has a set for each IP version, with its addresses."""

from __future__ import annotations

import ipaddress
from typing import Any, Collection, Iterator

from neutron_consistency.actions.ovn import edits
from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.look import Look
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import ovn_revisions
from neutron_consistency.db.neutron import whole_rows

_VERSIONS = (4, 6)


def faults(look: Look, only: Collection[str] | None) -> Iterator[Fault]:
    names = None
    if only is not None:
        names = {ovn.set_name(id, v) for id in only for v in _VERSIONS}
    uuids = {
        (id, row.name): row.uuid
        for row in look.named(ovn.SET, 'name', names)
        if (id := ovn.id_in(row.name[:-4].replace('_', '-'), 'ag-'))
    }
    # Old releases have groups, but give none to OVN.
    given = look.db.ask(ovn_revisions.given, 'address_groups', only)
    for batch in paging.batches(sorted({*given, *(i for i, _ in uuids)}), 50):
        keys = ((i, ovn.set_name(i, v)) for i in batch for v in _VERSIONS)
        found = look.north.get(ovn.SET, '', filter(None, map(uuids.get, keys)))
        rows = {row.name: row for row in found}
        with look.db.read() as db:
            groups = whole_rows.grouped(db, x.address_groups.c.id, batch)
            key = x.group_addresses.c.address_group_id
            members = whole_rows.grouped(db, key, batch)
        for id in batch:
            group = next(iter(groups[id]), None)
            yield from _of_group(id, group, members[id], rows, given.get(id))


def _of_group(
    id: str,
    group: Any,
    members: list[Any],
    rows: dict[str, Row],
    revision: int | None,
) -> Iterator[Fault]:
    resource = fault.Resource(
        'address-group', id, None, group and group.project_id
    )
    ranges = [ipaddress.ip_network(each.address, False) for each in members]
    for version in _VERSIONS:
        name = ovn.set_name(id, version)
        row = rows.get(name)
        wanted = {str(each) for each in ranges if each.version == version}
        addresses = ovsdb.set_of(sorted(wanted))
        if not group:
            if row and row.external_ids.get(ovn.ADDRESS_GROUP_ID) == id:
                yield resource.leftover(row, 'is gone, but OVN has its set')
        elif row:
            has = set(row.all('addresses'))
            if wrong := fault.differences(('its list', has, wanted)):
                yield resource.fault(
                    fault.DIFFERENT,
                    name,
                    f'lets the wrong addresses pass: in OVN {wrong}',
                    actions.Correct(edits.update(row, addresses=addresses)),
                )
        elif revision is not None:
            labels = ovsdb.map_of(
                {ovn.ADDRESS_GROUP_ID: id, ovn.REVISION: str(revision)}
            )
            added = edits.new(
                ovn.SET, name=name, addresses=addresses, external_ids=labels
            )
            yield resource.fault(
                fault.MISSING,
                name,
                f'has no IPv{version} set in OVN, so rules that name it let '
                'nothing pass',
                actions.Correct(added),
            )
