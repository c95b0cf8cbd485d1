"""A port, a floating IP or a gateway with a QoS policy has its limits."""

from __future__ import annotations

import collections
import re
from typing import Any, Collection, Dict, Iterator, NamedTuple, Tuple

import sqlalchemy as sa

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.actions.ovn.placing import Part
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import writes
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.drafter import Subject
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import kinds
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import ovn_rows
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db import paging
from neutron_consistency.db import rows as sql_rows
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import tables as t

_LABELS = {
    ovn.FLOATING_IP: kinds.FLOATING_IP,
    ovn.ROUTER_ID: kinds.ROUTER,
    ovn.PORT_ID: kinds.PORT,
}
_DIRECTIONS = {'from-lport': 'egress', 'to-lport': 'ingress'}
_PRIORITIES = (2002, 2003)
_ONE_PORT = re.compile(r'(?:in|out)port == "([^"]+)"')
# On a physical network, new releases keep these in the port's own options.
_OPTIONS = {
    'rate': 'qos_max_rate',
    'burst': 'qos_burst',
    'least': 'qos_min_rate',
}

# These are the values of a policy, by direction and name.
Limits = Dict[str, int]
# A kind has its table, the column that binds a policy to it, the condition for
# its rows in OVN, and its further fields of _Owner.
_Reading = Tuple[
    str, 'sql.Table', 'sql.Column', 'sql.Condition', 'list[sql.Column]'
]


class _Owner(NamedTuple):
    id: str
    project_id: str | None
    policy_id: str
    # The rows are on this network's switch, and match this port.
    network_id: str
    port_id: str
    is_inherited: bool
    router_id: str | None = None
    # A floating IP has this address, and leads to that port.
    address: str | None = None
    fixed_port_id: str | None = None

    def matches(self, direction: str) -> list[str]:
        match = writes.qos_match(self.port_id, direction == 'egress')
        if not self.address:
            return [match]
        end = 'src' if direction == 'egress' else 'dst'
        return [
            f'{match} && ip4.{end} == {self.address} && '
            f'is_chassis_resident("{at}")'
            for at in (self.fixed_port_id, f'cr-lrp-{self.port_id}')
        ]


def faults(
    snapshot: Snapshot, only: Collection[str] | None
) -> Iterator[Fault]:
    if not deployment.has_plugin(snapshot.conf, 'qos'):
        return
    rows = _rows(snapshot, only)
    with snapshot.db.read() as db:
        owners = list(_owners(db, only))
        policies = _policies(db, {owner.policy_id for _, owner in owners})
    ports = {owner.id for kind, owner in owners if kind == kinds.PORT}
    found = snapshot.north.named(
        ovn.PORT, 'name type options external_ids', ports
    )
    switch_ports = {row.name: row for row in found}
    for kind, owner in owners:
        own, port = rows.pop((kind, owner.id), []), switch_ports.get(owner.id)
        # A missing port is rebuilt with its rows. An external one has none.
        if kind != kinds.PORT or (port and port.one('type') != 'external'):
            limits = policies[owner.policy_id]
            yield from _of_owner(snapshot, kind, owner, limits, own, port)
    for (kind, id), own in sorted(rows.items()):
        resource = fault.Resource(kind, id)
        for row in own:
            if not _LABELS.keys().isdisjoint(row.external_ids):
                yield resource.leftover(
                    row, 'has no QoS policy, but OVN limits it'
                )


def _rows(
    snapshot: Snapshot, only: Collection[str] | None
) -> dict[tuple[str, str], list[Row]]:
    """Return the rows by their owner. Old releases do not label a port's."""
    if only is None or len(only) > ovsdb.FEW:
        found = list(snapshot.north.walk(ovn.QOS, ''))
    else:
        clauses = [ovn.has_external_id(k, id) for id in only for k in _LABELS]
        clauses += [
            ['match', '==', writes.qos_match(id, is_egress)]
            for id in only
            for is_egress in (True, False)
        ]
        found = snapshot.north.any_of(ovn.QOS, '', clauses)
    rows = collections.defaultdict(list)
    for row in sorted(found, key=lambda row: row.uuid):
        labels, match = row.external_ids, _ONE_PORT.fullmatch(row.one('match'))
        owners = [
            (str(k), labels[n]) for n, k in _LABELS.items() if n in labels
        ]
        owners += [(kinds.PORT, match[1])] if match else []
        for kind, id in owners[:1]:
            if text.is_uuid(id) and (only is None or id in only):
                rows[kind, id].append(row)
    return rows


def _owners(
    db: sql.Connection, only: Collection[str] | None
) -> Iterator[tuple[str, _Owner]]:
    if not sql_rows.holds(db, sql.exists(x.qos_policies)):
        return
    port, ip, router = t.ports.c, t.floating_ips.c, t.routers.c
    on_gateway = t.ports.c.id == router.gw_port_id
    readings: tuple[_Reading, ...] = (
        (
            kinds.PORT,
            t.ports,
            x.port_qos.c.port_id,
            ~sa.or_(
                *(
                    port.device_owner.like(f'{p}%')
                    for p in (terms.OF_NEUTRON, 'neutron:')
                )
            ),
            [],
        ),
        (
            kinds.ROUTER,
            t.routers,
            x.gateway_qos.c.router_id,
            on_gateway,
            [router.id],
        ),
        (
            kinds.FLOATING_IP,
            t.floating_ips,
            x.floating_ip_qos.c.fip_id,
            on_gateway & (router.id == ip.router_id),
            [router.id, ip.floating_ip_address, ip.fixed_port_id],
        ),
    )
    for kind, table, key, condition, more in readings:
        assert key.table is not None
        network = (
            ip.floating_network_id
            if table is t.floating_ips
            else port.network_id
        )
        is_own = key == table.c.id
        is_inherited = (x.network_qos.c.network_id == network) & ~sql.exists(
            key.table, is_own
        )
        for policy, is_its in (
            (key.table, is_own),
            (x.network_qos, is_inherited),
        ):
            query = sql.select(
                table.c.id,
                table.c.project_id,
                policy.c.policy_id,
                network,
                port.id.label('port_id'),
                *(column.label(f'c{n}') for n, column in enumerate(more)),
            ).where(condition, is_its)
            found = (
                db.execute(query)
                if only is None
                else paging.among(db, query, table.c.id, only)
            )
            for row in found:
                values: list[Any] = [*row]
                values.insert(5, policy is x.network_qos)
                yield kind, _Owner(*values)


def _policies(
    db: sql.Connection, ids: set[str]
) -> dict[str, dict[str, Limits]]:
    found: dict[str, dict[str, Limits]] = {
        id: {'egress': {}, 'ingress': {}} for id in ids
    }

    def rules(table: sql.Table) -> Iterator[sql.Row]:
        return paging.among(db, sql.select(table), table.c.qos_policy_id, ids)

    for rule in rules(x.bandwidth_limits):
        limits = {'rate': rule.max_kbps, 'burst': rule.max_burst_kbps}
        found[rule.qos_policy_id][rule.direction].update(limits)
    for rule in rules(x.dscp_marks):
        found[rule.qos_policy_id]['egress']['dscp'] = rule.dscp_mark
    for rule in rules(x.minimum_bandwidths):
        if rule.direction == 'egress':
            found[rule.qos_policy_id]['egress']['least'] = rule.min_kbps
    return found


def _of_owner(
    snapshot: Snapshot,
    kind: str,
    owner: _Owner,
    policy: dict[str, Limits],
    rows: list[Row],
    port: Row | None,
) -> Iterator[Fault]:
    resource = fault.Resource(kind, owner.id, project_id=owner.project_id)
    if port:
        resource = resource._replace(
            network_id=owner.network_id, port_id=owner.id
        )
    has: dict[str, Limits] = {'egress': {}, 'ingress': {}}
    for row in rows:
        direction = _DIRECTIONS[row.one('direction')]
        is_wanted = policy[direction].keys() & {'rate', 'dscp'}
        if has[direction] or not (
            is_wanted and row.one('match') in owner.matches(direction)
        ):
            yield resource.leftover(
                row, 'has a QoS rule in OVN that its policy lacks'
            )
        elif row.one('priority') in _PRIORITIES:
            pairs = (*row.map('bandwidth').items(), *row.map('action').items())
            has[direction] = {name: int(value) for name, value in pairs}
    wanted = {direction: dict(limits) for direction, limits in policy.items()}
    options = port.map('options') if port else {}
    for name, option in _OPTIONS.items():
        if options.get(option, '').isdecimal():
            has['egress'].setdefault(name, int(options[option]) // 1000)
    if 'least' in wanted['egress'] and not (
        port and _takes_minimum(snapshot, owner)
    ):
        del wanted['egress']['least']
        has['egress'].pop('least', None)
    wrong = fault.differences(
        *(
            (
                f'its {direction} {name}',
                has[direction].get(name) or None,
                limits.get(name) or None,
            )
            for direction, limits in wanted.items()
            for name in ('rate', 'burst', 'dscp', 'least')
        )
    )
    if wrong and _is_written(kind, owner):
        check = fault.DIFFERENT if any(has.values()) else fault.MISSING
        policy_id = owner.policy_id
        what = f'is not limited as QoS policy {policy_id} says: in OVN {wrong}'
        yield resource.fault(check, ovn.QOS, what, _repair(kind, owner, port))


def _takes_minimum(snapshot: Snapshot, owner: _Owner) -> bool:
    types = [s.network_type for s in snapshot.segments_of(owner.network_id)]
    return types in (['vlan'], ['flat']) and ovn_rows.has(
        ovn_rows.MINIMUM_RATE
    )


def _is_written(kind: str, owner: _Owner) -> bool:
    """Return whether this release of Neutron gives OVN such a policy."""
    if kind == kinds.ROUTER:
        own, inherited = ovn_rows.GATEWAY_QOS, ovn_rows.GATEWAY_INHERITS
    else:
        own, inherited = (
            ovn_rows.FLOATING_IP_QOS,
            ovn_rows.FLOATING_IP_INHERITS,
        )
    return kind == kinds.PORT or ovn_rows.has(
        inherited if owner.is_inherited else own
    )


def _repair(kind: str, owner: _Owner, port: Row | None) -> actions.Rewrite:
    if port:
        parts = [*writes.qos_of_port(owner.id), writes.over(port, 'options')]
    else:
        label = ovn.ROUTER_ID if kind == kinds.ROUTER else ovn.FLOATING_IP
        parts = [Part(ovn.QOS, {label: owner.id})]
    subject = Subject(kind, owner.id, owner.router_id or owner.network_id)
    return actions.Rewrite(actions.Stage.ROUTING, [subject], *parts)
