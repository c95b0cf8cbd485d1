"""This module finds who holds an address, in each subnet that could."""

from __future__ import annotations

import functools
from typing import NamedTuple

import sqlalchemy as sa

from neutron_consistency.checks.engine.finding import Scope
from neutron_consistency.common import ips
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import engine
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.explain import answer
from neutron_consistency.explain import findings

LEAK = 'leak'
RESERVED = 'reserved'  # IPAM has it, and no check calls it a leak.
PORT = 'port'
PAIR = 'address-pair'
GATEWAY = 'gateway'
OVN = 'ovn'  # Only OVN has it.
NOBODY = 'nobody'
_ORDER = (LEAK, RESERVED, PORT, PAIR, GATEWAY, NOBODY)
_MOST_NAMED = 5


class Holding(NamedTuple):
    project_id: str | None
    network_id: str
    subnet_id: str
    port_id: str | None
    ip_address: str
    holder: str
    detail: str
    # These sentences name its other uses, which matter before a release too.
    notes: str
    finding: Finding | None = None
    # The subnet has so many more leaks that are not dismissed.
    other_leaks: int = 0


def explain(
    database: engine.Database,
    scanner: findings.Scanner,
    address: str,
    scope: Scope,
) -> list[Holding]:
    """Return a holding for each subnet. Those with a holder come first."""
    with database.read() as db:
        subnets = _subnets(db)
        owners = _owners(db, address)
        reserved = _reserving_subnets(db, address)
        pairs = _pairs(db, address)
        usable = _usable_networks(db, scope.project_id)
    place = scope._replace(project_id=None)
    contains = functools.lru_cache(None)(
        lambda cidr: ips.contains(cidr, address)
    )
    holdings = []
    for subnet in subnets:
        owner = owners.get(subnet.id)
        if not (owner or subnet.id in reserved or contains(subnet.cidr)):
            continue
        sharers = [
            pair.id
            for pair in pairs.get(subnet.network_id, ())
            # A pair that allows the whole subnet says nothing.
            if ips.length(pair.ip_address) > ips.length(subnet.cidr)
        ]
        is_reserved = subnet.id in reserved
        holding = _holding(subnet, address, owner, sharers, is_reserved)
        if not (
            scope.covers(holding)
            or (subnet.network_id in usable and place.covers(holding))
        ):
            continue
        # Only the checks themselves may call it a fault.
        if bool(owner) != is_reserved:
            holding = _judged(holding, scanner.of_addresses(subnet.id))
        holdings.append(holding)
    return sorted(
        holdings, key=lambda h: (not h.finding, _ORDER.index(h.holder))
    )


def _subnets(db: sql.Connection) -> list[sql.Row]:
    names = ('id', 'name', 'cidr', 'gateway_ip', 'project_id', 'network_id')
    return list(db.execute(sql.select(*(t.subnets.c[n] for n in names))))


def _owners(db: sql.Connection, address: str) -> dict[str, sql.Row]:
    held, port = t.addresses.c, t.ports.c
    query = sql.select(
        held.subnet_id, port.id, port.device_owner, port.device_id
    ).where(held.ip_address == address, held.port_id == port.id)
    return {row.subnet_id: row for row in db.execute(query)}


def _reserving_subnets(db: sql.Connection, address: str) -> set[str]:
    query = sql.select(t.ipam_subnets.c.neutron_subnet_id).where(
        t.reservations.c.ip_address == address,
        t.reservations.c.ipam_subnet_id == t.ipam_subnets.c.id,
    )
    return {row[0] for row in db.execute(query)}


def _pairs(db: sql.Connection, address: str) -> dict[str, list[sql.Row]]:
    """Return the pairs by network. One may be a range, in any spelling."""
    column = t.address_pairs.c.ip_address
    spelling = column.like('%:%') if ':' in address else column == address
    query = sql.select(t.ports.c.id, t.ports.c.network_id, column).where(
        t.address_pairs.c.port_id == t.ports.c.id,
        sa.or_(spelling, column.like('%/%')),
    )
    found = db.execute(query.order_by(t.ports.c.id))
    return paging.grouped(
        (r.network_id, r) for r in found if ips.contains(r.ip_address, address)
    )


def _usable_networks(db: sql.Connection, project_id: str | None) -> set[str]:
    """Return the networks that a project owns, has a port on, or may use."""
    if not project_id:
        return set()
    spellings = text.project_spellings(project_id)
    usable: set[str] = set()
    for table, key in ((t.networks, 'id'), (t.ports, 'network_id')):
        owned = table.c.project_id.in_(spellings)
        query = sql.select(table.c[key]).where(owned).distinct()
        usable.update(row[0] for row in db.execute(query))
    everything = sql.select(sa.literal_column('*'))
    for row in db.execute(everything.select_from(x.network_shares)):
        target = getattr(row, 'target_project', None) or row.target_tenant
        if text.parse_project(target) in ('*', project_id):
            usable.add(row.object_id)
    return usable


def _holding(
    subnet: sql.Row,
    address: str,
    owner: sql.Row | None,
    sharers: list[str],
    is_reserved: bool,
) -> Holding:
    where = f'{address} in {text.named("subnet", subnet.id, subnet.name)}'
    sharers = list(dict.fromkeys(sharers))
    is_gateway = subnet.gateway_ip and ips.contains(subnet.gateway_ip, address)
    notes = ["It is the subnet's gateway address."] if is_gateway else []
    if sharers:
        names = text.listed(sharers, _MOST_NAMED)
        notes.append(f'It is an allowed address pair of port {names}.')
    if owner:
        device = f'{owner.device_owner} {owner.device_id}'.strip()
        holder, port_id = PORT, owner.id
        detail = f'{text.named("Port", owner.id, device)} has {where}.'
    elif is_reserved:
        holder, port_id = RESERVED, None
        detail = f'{where} is reserved, but no port has it.'
    elif sharers or is_gateway:
        holder, port_id = (PAIR, sharers[0]) if sharers else (GATEWAY, None)
        detail = f'{where} is no fixed address of a port.'
    else:
        holder, port_id = NOBODY, None
        detail = f'Nobody has {where}.'
    return Holding(
        subnet.project_id,
        subnet.network_id,
        subnet.id,
        port_id,
        address,
        holder,
        text.printable(text.sentences(detail, *notes)),
        text.sentences(*notes),
    )


def _judged(holding: Holding, in_subnet: list[Finding]) -> Holding:
    found = next(
        (f for f in in_subnet if f.ip_address == holding.ip_address), None
    )
    if not found:
        return holding  # Its check did not run, or the fault has just gone.
    is_leak = not found.port_id
    return holding._replace(
        holder=LEAK if is_leak else PORT,
        port_id=found.port_id,
        detail=text.sentences(found.description, holding.notes),
        finding=found,
        other_leaks=sum(
            other.check == answer.LEAKED
            and other is not found
            and not other.is_dismissed
            for other in in_subnet
        ),
    )
