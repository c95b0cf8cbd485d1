"""Each security group has its port group, with one ACL for each rule."""

from __future__ import annotations

from typing import Any, Collection, Iterator

from neutron_consistency.actions.ovn import edits
from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.actions.ovn.built_rows import BuiltRows
from neutron_consistency.checks.ovn import acls
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import look as looking
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.look import Look
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.db import paging
from neutron_consistency.db import rows as sql_rows
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron import whole_rows
from neutron_consistency.db.neutron.ovn_revisions import Mark

_ACL_COLUMNS = 'direction match action priority external_ids'
_ALLOW_PRIORITY, _DROP_PRIORITY = 1002, 1000
_DROPS = {
    'from-lport': f'inport == @{ovn.DROP_GROUP} && ip',
    'to-lport': f'outport == @{ovn.DROP_GROUP} && ip',
}


def faults(look: Look, only: Collection[str] | None) -> Iterator[Fault]:
    if not look.has_security_groups:
        return
    if only is None or ovn.DROP_GROUP in only:
        yield from _of_drop_group(look)
    names = None if only is None else set(map(ovn.group_name, only))
    rows = {
        row.external_ids[ovn.GROUP_ID]: row
        for row in look.named(ovn.GROUP, 'name acls external_ids', names)
        if row.name != ovn.DROP_GROUP and looking.is_neutrons(row)
    }
    ids = look.ids(t.security_groups.c.id, only) | rows.keys()
    for batch in paging.batches(sorted(ids), 200):
        uuids = [u for id in batch if id in rows for u in rows[id].all('acls')]
        found = {
            r.uuid: r for r in look.north.get(ovn.ACL, _ACL_COLUMNS, uuids)
        }
        with look.db.read() as db:
            groups = whole_rows.grouped(db, t.security_groups.c.id, batch)
            rules = whole_rows.grouped(
                db, t.group_rules.c.security_group_id, batch
            )
        for id in batch:
            row, group = rows.get(id), next(iter(groups[id]), None)
            resource = fault.Resource(
                'security-group', id, None, group and group.project_id
            )
            if group and row:
                own = [found[u] for u in sorted(row.all('acls')) if u in found]
                yield from _of_rules(look, resource, group, rules[id], own)
            elif row:
                what = 'is gone, but OVN still has its port group'
                yield resource.leftover(row, what)
            elif group:
                own_rules = {ovn.RULE_ID: [rule.id for rule in rules[id]]}
                built = BuiltRows.named(
                    ovn.GROUP, ovn.group_name(id), acls=own_rules
                )
                yield resource.fault(
                    fault.MISSING,
                    ovn.GROUP,
                    'has no port group in OVN, so its rules have no effect',
                    actions.Rebuild(
                        asks=[Mark('security_groups', id)], builds=built
                    ),
                )


def _of_rules(
    look: Look,
    resource: fault.Resource,
    group: Any,
    rules: list[Any],
    rows: list[Row],
) -> Iterator[Fault]:
    """Two rules that mean the same may share one ACL."""
    verdicts = ['allow-related']
    if not getattr(group, 'stateful', True):
        # Where OVN has no allow-stateless, Neutron wrote a plain allow.
        older = [] if look.writes_stateless else verdicts
        verdicts = [*older, 'allow-stateless', 'allow']
    matches = {rule.id: acls.matches(look, rule) for rule in rules}
    by_id = {rule.id: rule for rule in rules}
    wanted = {match for each in matches.values() for match in each}
    own = [
        (row.external_ids[ovn.RULE_ID], row)
        for row in rows
        if ovn.RULE_ID in row.external_ids
    ]
    own.sort(key=lambda p: p[1].one('match') not in matches.get(p[0], ()))
    served: set[str] = set()
    present: set[str] = set()
    for id, row in own:
        match = row.one('match')
        if id in served:
            what = f'has a second ACL in OVN for rule {id}: "{match}"'
            yield resource.leftover(row, what)
        elif id in by_id:
            yield from _of_acl(resource, by_id[id], row, matches[id], verdicts)
        elif match in present or match not in wanted:
            what = f'has lost rule {id}, but OVN still lets "{match}" pass'
            yield resource.leftover(row, what)
        served.add(id)
        present.add(match)
    for id in sorted(by_id.keys() - served):
        if matches[id] and present.isdisjoint(matches[id]):
            yield resource.fault(
                fault.MISSING,
                id,
                f'has no ACL in OVN for rule {id}, so "{matches[id][0]}" is '
                'blocked',
                actions.Rebuild(
                    asks=[Mark('security_group_rules', id)],
                    builds=BuiltRows.labelled(ovn.ACL, ovn.RULE_ID, id),
                ),
            )


def _of_acl(
    resource: fault.Resource,
    rule: Any,
    row: Row,
    matches: list[str],
    verdicts: list[str],
) -> Iterator[Fault]:
    accepted: dict[str, list[Any]] = {
        'match': matches,
        'direction': [acls.direction(rule)],
        'action': verdicts,
        'priority': [_ALLOW_PRIORITY],
    }
    values = {
        column: each[0]
        for column, each in accepted.items()
        if each and row.one(column) not in each
    }
    if values:  # Neutron never updates an ACL
        wrong = fault.differences(
            *((f'its {c}', row.one(c), value) for c, value in values.items())
        )
        yield resource.fault(
            fault.DIFFERENT,
            rule.id,
            f'lets the wrong traffic pass for rule {rule.id}: in OVN {wrong}',
            actions.Correct(edits.update(row, **values), relies_on=[row]),
        )


def _of_drop_group(look: Look) -> Iterator[Fault]:
    group = next(
        iter(look.named(ovn.GROUP, 'name acls', [ovn.DROP_GROUP])), None
    )
    is_needed = sql_rows.exists(t.port_security, port_security_enabled=True)
    if not (group or look.db.ask(sql_rows.holds, is_needed)):
        return  # Neutron 16 makes it with the first such port
    rows = look.north.get(
        ovn.ACL, _ACL_COLUMNS, group.all('acls') if group else ()
    )
    priorities = {
        row.one('direction'): row.one('priority')
        for row in rows
        if row.one('action') == 'drop'
        and row.one('match') == _DROPS[row.one('direction')]
    }
    lacking = sorted(_DROPS.keys() - priorities.keys())
    if not lacking:
        return
    changes: list[edits.Edit] = []
    added = [
        edits.new(
            ovn.ACL,
            direction=direction,
            match=_DROPS[direction],
            action='drop',
            priority=min(priorities.values(), default=_DROP_PRIORITY),
        )
        for direction in lacking
    ]
    if group:
        changes += [
            edits.Link(ovn.GROUP, group.uuid, 'acls', a.uuid) for a in added
        ]
    else:
        members = ovsdb.set_of(ovsdb.reference(acl.uuid) for acl in added)
        changes.append(edits.new(ovn.GROUP, name=ovn.DROP_GROUP, acls=members))
    what = (
        f'lacks its ACL {" and ".join(lacking)}' if group else 'is not in OVN'
    )
    yield fault.Resource('port-group', ovn.DROP_GROUP).fault(
        fault.UNFILTERED,
        ovn.ACL,
        f'{what}, so no port is filtered by its security groups',
        actions.Correct(*added, *changes, relies_on=[group] if group else []),
    )
