"""An address group has a set for each IP version, with its addresses."""

from __future__ import annotations

from typing import Collection, Iterator

import netaddr

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import writes
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import kinds
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import ovn_revisions

_VERSIONS = (4, 6)


def faults(
    snapshot: Snapshot, only: Collection[str] | None
) -> Iterator[Fault]:
    names = None
    if only is not None:
        names = {ovn.set_name(id, v) for id in only for v in _VERSIONS}
    uuids = {
        (id, row.name): row.uuid
        for row in snapshot.north.named(ovn.SET, 'name', names)
        if (id := ovn.id_in(row.name[:-4].replace('_', '-'), 'ag-'))
    }
    # Old releases have groups, but give none to OVN.
    given = snapshot.db.ask(ovn_revisions.given, 'address_groups', only)
    for batch in paging.batches(sorted({*given, *(i for i, _ in uuids)}), 50):
        keys = ((i, ovn.set_name(i, v)) for i in batch for v in _VERSIONS)
        found = snapshot.north.get(
            ovn.SET, '', filter(None, map(uuids.get, keys))
        )
        rows = {row.name: row for row in found}
        with snapshot.db.read() as db:
            groups = paging.by_column(db, x.address_groups.c.id, batch)
            key = x.group_addresses.c.address_group_id
            members = paging.by_column(db, key, batch)
        for id in batch:
            project_id = groups[id][0].project_id if groups[id] else None
            resource = fault.Resource(
                kinds.ADDRESS_GROUP, id, None, project_id
            )
            prefixes = [row.address for row in members[id]]
            yield from resource.isolated(
                _of_group(resource, prefixes, rows, given.get(id))
                if groups[id]
                else _leftovers(resource, rows)
            )


def _leftovers(
    resource: fault.Resource, rows: dict[str, Row]
) -> Iterator[Fault]:
    for version in _VERSIONS:
        row = rows.get(ovn.set_name(resource.id, version))
        if row and row.external_ids.get(ovn.ADDRESS_GROUP_ID) == resource.id:
            yield resource.leftover(row, 'is gone, but OVN has its set')


def _of_group(
    resource: fault.Resource,
    prefixes: list[str],
    rows: dict[str, Row],
    revision: int | None,
) -> Iterator[Fault]:
    id, stage = resource.id, actions.Stage.HOLDER
    subjects = writes.whole(kinds.ADDRESS_GROUP, id)
    ranges = [netaddr.IPNetwork(prefix).cidr for prefix in prefixes]
    for version in _VERSIONS:
        name = ovn.set_name(id, version)
        row = rows.get(name)
        wanted = {str(each) for each in ranges if each.version == version}
        if row:
            has = set(row.all('addresses'))
            if wrong := fault.differences(('its list', has, wanted)):
                yield resource.fault(
                    fault.DIFFERENT,
                    name,
                    f'lets the wrong addresses pass: in OVN {wrong}',
                    actions.Rewrite(stage, subjects, writes.over(row)),
                )
        elif revision is not None:
            yield resource.fault(
                fault.MISSING,
                name,
                f'has no IPv{version} set in OVN, so rules that name it let '
                'nothing pass',
                actions.Rebuild(stage, subjects, writes.named(ovn.SET, name)),
            )
