"""This module finds the rows on a path that Neutron's core has not written.

FWaaS, PVLAN and operators write such rows. No check compares them, and we do
not evaluate their matches, so we only name those that could touch the packet.
"""

from __future__ import annotations

from typing import Iterator, NamedTuple

from neutron_consistency.checks.ovn import rules
from neutron_consistency.clients.ovn import addresses
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.common import ips
from neutron_consistency.common import text
from neutron_consistency.diagnose.path import Path

_STOPPING = ('drop', 'reject')
_LONGEST_MATCH = 200


class ForeignRow(NamedTuple):
    description: str
    # If it cannot stop the packet, it may let pass what the groups refuse.
    may_stop: bool = True


def read(north: ovsdb.Database, path: Path) -> list[ForeignRow]:
    return [*_acls(north, path), *_of_router(north, path)]


def _acls(north: ovsdb.Database, path: Path) -> Iterator[ForeignRow]:
    names = ovn.row_names(port.network_id for port in path.ports)
    columns = 'name acls external_ids'
    holders = list(north.named(ovn.SWITCH, columns, names))
    for port in north.named(ovn.PORT, 'name', [p.id for p in path.ports]):
        holders += north.holders(ovn.GROUP, 'ports', port, columns)
    by_acl = {uuid: row for row in holders for uuid in row.all('acls')}
    columns = 'action priority match external_ids'
    for acl in north.get(ovn.ACL, columns, by_acl):
        holder, action = by_acl[acl.uuid], acl.one('action')
        is_neutrons_group = (
            holder.name == ovn.DROP_GROUP
            or ovn.GROUP_ID in holder.external_ids
        )
        # Below the rules' priority, Neutron drops what no rule allows.
        is_default = is_neutrons_group and acl.one('priority') < rules.PRIORITY
        if not (is_default or ovn.RULE_ID in acl.external_ids):
            words = f'{acl} of {holder.name} ({action}: {_match(acl)})'
            yield ForeignRow(words, action in _STOPPING)


def _of_router(north: ovsdb.Database, path: Path) -> Iterator[ForeignRow]:
    if not path.router:
        return
    names = ovn.row_names([path.router.id])
    for router in north.named(ovn.ROUTER, 'policies static_routes nat', names):
        for row in north.get(ovn.POLICY, '', router.all('policies')):
            if (action := row.one('action')) != 'allow':
                yield ForeignRow(f'{row} ({action}: {_match(row)})')
        for row in north.get(ovn.ROUTE, '', router.all('static_routes')):
            if _is_foreign_route(path, row):
                way = f'{row.one("ip_prefix")} via {row.one("nexthop")}'
                yield ForeignRow(f'{row} ({way})')
        columns = 'type external_ip logical_ip external_ids'
        for row in north.get(ovn.NAT, columns, router.all('nat')):
            if _is_foreign_nat(path, row):
                ends = f'{row.one("external_ip")} for {row.one("logical_ip")}'
                yield ForeignRow(f'{row} ({ends})')


def _is_foreign_route(path: Path, row: ovsdb.Row) -> bool:
    assert path.router
    prefix, hop = row.one('ip_prefix'), row.one('nexthop')
    # Old releases label no route.
    known = {addresses.respelled(str(each)) for each in path.router.routes}
    known.add(addresses.respelled(str(path.reply_route)))
    if (
        _is_labelled(row)
        or addresses.respelled(f'{prefix} via {hop}') in known
    ):
        return False
    ends = path.address, path.packet.remote
    return not path.packet.remote or any(
        ips.contains(prefix, end) for end in ends
    )


def _is_foreign_nat(path: Path, row: ovsdb.Row) -> bool:
    assert path.router
    outer = row.one('external_ip')
    own = (a for each in path.router.ports for _, a in each.port.addresses)
    if _is_labelled(row) or (row.one('type') == 'snat' and outer in own):
        return False
    return outer == path.outer_address or ips.contains(
        row.one('logical_ip'), path.address
    )


def _is_labelled(row: ovsdb.Row) -> bool:
    return any(key.startswith('neutron:') for key in row.external_ids)


def _match(row: ovsdb.Row) -> str:
    return text.shortened(row.one('match'), _LONGEST_MATCH)
