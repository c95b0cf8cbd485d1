"""Each security group has its port group, with one ACL for each rule."""

from __future__ import annotations

from typing import Collection, Iterator

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.actions.ovn.placing import Part
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import rules
from neutron_consistency.checks.ovn import snapshot as snapshots
from neutron_consistency.checks.ovn import writes
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.drafter import Subject
from neutron_consistency.common import kinds
from neutron_consistency.db import paging
from neutron_consistency.db import rows as sql_rows
from neutron_consistency.db.neutron import security_groups
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.security_groups import SecurityGroup

_ACL_COLUMNS = 'direction match action priority external_ids'
_DROPS = {
    'from-lport': f'inport == @{ovn.DROP_GROUP} && ip',
    'to-lport': f'outport == @{ovn.DROP_GROUP} && ip',
}


def faults(
    snapshot: Snapshot, only: Collection[str] | None
) -> Iterator[Fault]:
    if not snapshot.has_security_groups:
        return
    if only is None or ovn.DROP_GROUP in only:
        yield from _of_drop_group(snapshot)
    names = None if only is None else set(map(ovn.group_name, only))
    rows = {
        row.external_ids[ovn.GROUP_ID]: row
        for row in snapshot.north.named(
            ovn.GROUP, 'name acls external_ids', names
        )
        if row.name != ovn.DROP_GROUP and snapshots.is_neutrons(row)
    }
    ids = snapshot.ids(t.security_groups.c.id, only) | rows.keys()
    for batch in paging.batches(sorted(ids), 200):
        uuids = [u for id in batch if id in rows for u in rows[id].all('acls')]
        found = {
            r.uuid: r for r in snapshot.north.get(ovn.ACL, _ACL_COLUMNS, uuids)
        }
        groups = snapshot.db.ask(security_groups.by_id, batch)
        for id in batch:
            row, group = rows.get(id), groups.get(id)
            project_id = group.project_id if group else None
            resource = fault.Resource(
                kinds.SECURITY_GROUP, id, None, project_id
            )
            if group and row:
                own = [found[u] for u in sorted(row.all('acls')) if u in found]
                found_here = rules.faults(snapshot, resource, group, own)
                yield from resource.isolated(found_here)
            elif row:
                what = 'is gone, but OVN still has its port group'
                yield resource.leftover(row, what)
            elif group:
                yield _missing(snapshot, resource, group)


def _missing(
    snapshot: Snapshot, resource: fault.Resource, group: SecurityGroup
) -> Fault:
    subjects = writes.whole(kinds.SECURITY_GROUP, group.id)
    subjects += [
        Subject(kinds.SECURITY_GROUP_RULE, rule.id, group.id)
        for rule in group.rules
    ]
    found = resource.fault(
        fault.MISSING,
        ovn.GROUP,
        'has no port group in OVN, so its rules have no effect',
        actions.Rebuild(
            actions.Stage.HOLDER, subjects, Part(ovn.GROUP), Part(ovn.ACL)
        ),
    )
    for rule in group.rules:
        if rules.ignores_address_group(snapshot, rule):
            why = f'this Neutron would open rule {rule.id} to every address'
            return found._replace(warning=why)
    return found


def _of_drop_group(snapshot: Snapshot) -> Iterator[Fault]:
    group = snapshot.row(ovn.GROUP, 'acls', ovn.DROP_GROUP)
    is_needed = sql_rows.exists(t.port_security, port_security_enabled=True)
    if not (group or snapshot.db.ask(sql_rows.holds, is_needed)):
        return  # Neutron 16 makes it with the first such port.
    uuids = group.all('acls') if group else ()
    rows = list(snapshot.north.get(ovn.ACL, _ACL_COLUMNS, uuids))
    drops = {
        row.one('direction'): row
        for row in rows
        if row.one('action') == 'drop'
        and row.one('match') == _DROPS[row.one('direction')]
    }
    resource = fault.Resource(fault.PORT_GROUP, ovn.DROP_GROUP)
    subjects = writes.whole(kinds.SECURITY_GROUP, ovn.DROP_GROUP)
    if lacking := sorted(_DROPS.keys() - drops.keys()):
        # A row that has such a match is a damaged one, so it is written over.
        damaged = {row.one('match'): row for row in rows}
        parts = [
            Part(ovn.ACL, {'direction': each}, damaged.get(_DROPS[each]))
            for each in lacking
        ]
        what = (
            f'lacks its ACL {" and ".join(lacking)}'
            if group
            else 'is not in OVN'
        )
        yield resource.fault(
            fault.UNFILTERED,
            ovn.ACL,
            f'{what}, so no port is filtered by its security groups',
            actions.Rebuild(
                actions.Stage.HOLDER, subjects, Part(ovn.GROUP), *parts
            ),
        )
    for direction, row in sorted(drops.items()):
        if row.one('priority') >= rules.PRIORITY:
            part = Part(ovn.ACL, {'direction': direction}, row, ['priority'])
            yield resource.fault(
                fault.DIFFERENT,
                direction,
                f'drops what the rules allow, since its ACL {direction} has '
                f'the priority {row.one("priority")}',
                actions.Rewrite(actions.Stage.CONTENT, subjects, part),
            )
