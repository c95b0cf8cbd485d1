"""Find who has, in Neutron, what an undo would give back to OVN's rows.

A row claims addresses, MACs, VLANs and prefixes. The repair journals their
owners, and the undo is refused if one has got a new owner since.
"""

from __future__ import annotations

import datetime
from typing import Iterable, Iterator, NamedTuple, Sequence

import sqlalchemy as sa

from neutron_consistency.actions.ovn import edits
from neutron_consistency.actions.ovn import holders
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.clients.ovn import addresses
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import ips
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import tables as t

_TABLES = (ovn.PORT, *ovn.ROUTER_COLUMNS)


class Owner(NamedTuple):
    claim: str
    # This is the kind and the id of a resource, such as "port ID".
    resource: str
    changed_at: datetime.datetime | None


def owners(cloud: Cloud, undo: Sequence[edits.Edit]) -> list[Owner]:
    """Return the owners of all that the rows would claim after these edits."""
    found: list[Owner] = []
    for row in _restored(cloud, undo):
        router_ids = set(_router_ids(cloud.ovn.north, row, undo))
        with cloud.db.read() as db:
            if row.table == ovn.PORT:
                found += _of_switch_port(db, row)
            else:
                found += _of_router_row(db, row, router_ids)
    return found


def _restored(cloud: Cloud, undo: Sequence[edits.Edit]) -> Iterator[Row]:
    """Yield each row, whole, that the edits add, change or link again."""
    values = {
        (edit.table, edit.uuid): edit.after
        for edit in undo
        if isinstance(edit, edits.Change) and edit.after
    }
    for edit in undo:
        # Only a load balancer lives on when its last link is taken out.
        if _is_link(edit, ovn.BALANCER):
            assert isinstance(edit, edits.Link)
            values.setdefault((ovn.BALANCER, edit.member), {})
    for (table, uuid), after in values.items():
        if table not in _TABLES:
            continue
        now = next(cloud.ovn.north.get(table, '', [uuid]), None)
        columns = {**(now.columns if now else {}), **after}
        # A row that has gone since has only its changed columns, and the
        # undo fails on it anyway.
        if 'external_ids' in columns:
            yield Row(table, uuid, columns)


def _is_link(edit: edits.Edit, table: str) -> bool:
    return (
        isinstance(edit, edits.Link)
        and edit.adds
        and (edit.table, edit.column)
        == (ovn.ROUTER, ovn.ROUTER_COLUMNS[table])
    )


def _router_ids(
    north: ovsdb.Database, row: Row, undo: Sequence[edits.Edit]
) -> Iterator[str]:
    """Yield the ids of the routers that would hold the row."""
    if row.table not in ovn.ROUTER_COLUMNS:
        return
    column = ovn.ROUTER_COLUMNS[row.table]
    routers = north.holders(ovn.ROUTER, column, row)
    for edit in undo:
        if isinstance(edit, edits.Link):
            if _is_link(edit, row.table) and edit.member == row.uuid:
                routers += north.get(ovn.ROUTER, 'name', [edit.uuid])
        elif edit.table == ovn.ROUTER and edit.after and not edit.before:
            router = Row(edit.table, edit.uuid, edit.after)
            routers += [router] if row.uuid in router.all(column) else []
    yield from filter(None, (ovn.id_in(each.name) for each in routers))


def _of_switch_port(db: sql.Connection, row: Row) -> Iterator[Owner]:
    if row.one('type') == 'localnet':
        segment = holders.segment_of(row)
        same = rows.matching(t.segments, **segment._asdict())
        yield from _owners(db, str(segment), 'segment', t.segments, same)
    entries = [*row.all('addresses'), *row.all('port_security')]
    entries.append(row.map('options').get('virtual-ip', ''))
    words = ' '.join(entries).split()
    yield from _ports(db, words, _labelled_network(row))
    if parent := row.one('parent_name'):
        is_there = sql.exists(
            t.subports,
            t.subports.c.trunk_id == t.trunks.c.id,
            t.subports.c.segmentation_id == ovn.tag(row),
            t.subports.c.port_id != row.name,
        )
        claim = f'VLAN {ovn.tag(row)} of port {parent}'
        is_its = t.trunks.c.port_id == parent
        yield from _owners(db, claim, 'trunk', t.trunks, is_its, is_there)


def _of_router_row(
    db: sql.Connection, row: Row, router_ids: set[str]
) -> Iterator[Owner]:
    is_attached = t.ports.c.id.in_(
        sql.select(t.router_ports.c.port_id).where(
            t.router_ports.c.router_id.in_(sorted(router_ids))
        )
    )
    query = sql.select(t.ports.c.network_id).where(is_attached)
    attached = [port.network_id for port in db.execute(query)]
    # The router sends packets to these, or has routes for them.
    targets: list[str] = []
    answered = sorted(addresses.of_row(row))
    if row.table == ovn.ROUTER_PORT:
        answered.append(row.one('mac'))
        yield from _subnets(db, row.all('networks'), is_attached)
    elif row.table == ovn.ROUTE:
        prefix = row.one('ip_prefix')
        targets = [row.one('nexthop')]
        yield from _subnets(db, [prefix], is_attached)
        yield from _routes(db, prefix, router_ids)
    elif row.table == ovn.NAT and row.one('type') == 'snat':
        yield from _subnets(db, [row.one('logical_ip')], is_attached)
    else:
        targets = _inner_addresses(row)
        yield from _floating_ips(db, answered, _labelled_network(row))
    yield from _ports(db, answered, _labelled_network(row))
    yield from _ports(db, targets, attached)


def _inner_addresses(row: Row) -> list[str]:
    if row.table == ovn.NAT:
        return [row.one('logical_ip')]
    backends = ','.join(row.map('vips').values()).split(',')
    return [each.rpartition(':')[0].strip('[]') for each in backends]


def _labelled_network(row: Row) -> list[str] | None:
    """Return the row's network, or None if it could be on any."""
    labels = row.external_ids
    name = labels.get(ovn.NETWORK, '')
    id = labels.get(ovn.FLOATING_NETWORK) or ovn.id_in(name)
    return [id] if id else None


def _ports(
    db: sql.Connection, words: Iterable[str], network_ids: list[str] | None
) -> Iterator[Owner]:
    """Yield the ports that have one of these addresses or MACs."""
    conditions: list[sql.Condition]
    for word in set(words):
        if address := addresses.canonical(word.split('/')[0]):
            has = t.addresses.c.ip_address == address
            holding = sql.select(t.addresses.c.port_id).where(has)
            conditions = [t.ports.c.id.in_(holding)]
        elif ':' in word:
            conditions = [t.ports.c.mac_address == word.lower()]
        else:
            continue
        if network_ids is not None:
            # A VLAN segment may have a switch of its own, named after it.
            of_segments = sql.select(t.segments.c.network_id).where(
                t.segments.c.id.in_(network_ids)
            )
            network = t.ports.c.network_id
            conditions.append(
                sa.or_(network.in_(network_ids), network.in_(of_segments))
            )
        yield from _owners(db, address or word, 'port', t.ports, *conditions)


def _floating_ips(
    db: sql.Connection, addresses: list[str], network_ids: list[str] | None
) -> Iterator[Owner]:
    """Yield what these public addresses lead to."""
    floating, forwardings = t.floating_ips, t.port_forwardings
    for address in addresses:
        is_it = [floating.c.floating_ip_address == address]
        if network_ids:
            is_it.append(floating.c.floating_network_id.in_(network_ids))
        yield from _owners(
            db, address, 'port', floating, *is_it, id=floating.c.fixed_port_id
        )
        ids = sql.select(floating.c.id).where(*is_it)
        is_its = forwardings.c.floatingip_id.in_(ids)
        yield from _owners(db, address, 'port forwarding', forwardings, is_its)


def _subnets(
    db: sql.Connection, prefixes: list[str], is_attached: sql.Condition
) -> Iterator[Owner]:
    """Yield the router's ports whose subnet contains one of the prefixes."""
    query = sql.select(t.ports.c.id, t.subnets.c.cidr).where(
        is_attached,
        t.addresses.c.port_id == t.ports.c.id,
        t.subnets.c.id == t.addresses.c.subnet_id,
    )
    for id, cidr in db.execute(query).fetchall():
        for prefix in prefixes:
            if ips.contains(cidr, prefix):
                is_it = t.ports.c.id == id
                yield from _owners(db, prefix, 'router port', t.ports, is_it)


def _routes(
    db: sql.Connection, prefix: str, router_ids: set[str]
) -> Iterator[Owner]:
    yield from _owners(
        db,
        prefix,
        'the route via',
        t.routers,
        t.routers.c.id.in_(sorted(router_ids)),
        t.routes.c.router_id == t.routers.c.id,
        t.routes.c.destination == prefix,
        id=t.routes.c.nexthop,
    )


def _owners(
    db: sql.Connection,
    claim: str,
    kind: str,
    table: sql.Table,
    *conditions: sql.Condition,
    id: sql.Column | None = None,
) -> list[Owner]:
    """Return the table's rows that meet the conditions, as owners.

    :param id: This column names each owner. The default is the row's id.
    """
    times = t.attributes.c
    query = sql.select(
        table.c.id if id is None else id, times.updated_at, times.created_at
    ).where(times.id == table.c.standard_attr_id, *conditions)
    return [
        Owner(claim, f'{kind} {name}', updated_at or created_at)
        for name, updated_at, created_at in db.execute(query)
        if name
    ]
