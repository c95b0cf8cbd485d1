"""This module reads and changes the internal IPAM driver's reservations.

A reservation has no owner and no time, so a bulk in flight looks exactly
like a leak. fence() and release() together keep this promise: no port
commits without its reservation, and no release takes one that a port holds.
"""

from __future__ import annotations

from typing import Iterable, NamedTuple

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import tables as t

_ALLOCATED = 'ALLOCATED'
_FENCED = 'FENCED'  # This status is never committed.


class Address(NamedTuple):
    subnet_id: str
    ip_address: str


class Reservation(NamedTuple):
    ipam_subnet_id: str
    subnet_id: str
    ip_address: str


def locate(
    db: sql.Connection, addresses: Iterable[Address]
) -> list[Reservation]:
    """Find each address's row key; a subnet that is gone drops out.

    This is a plain read of its own. As a subquery of a write it would lock
    all of ipamsubnets, whose neutron_subnet_id has no index.
    """
    wanted = sorted(set(addresses))
    subnet_id = t.ipam_subnets.c.neutron_subnet_id
    query = sql.select(subnet_id, t.ipam_subnets.c.id).where(
        subnet_id.in_(sorted({address.subnet_id for address in wanted}))
    )
    ids = {row[0]: row[1] for row in db.execute(query)}
    return [
        Reservation(ids[address.subnet_id], *address)
        for address in wanted
        if address.subnet_id in ids
    ]


def fence(db: sql.Connection, rows: list[Reservation]) -> list[Reservation]:
    """Write the rows in the caller's transaction; return those put back.

    The status really changes, and changes back. On Galera, neither SELECT
    FOR UPDATE nor a no-op UPDATE stops a delete on another node.
    """
    if not rows:
        return []
    table = t.reservations
    update = table.update().where(_any_of(rows))
    for dialect in ('mysql', 'mariadb'):
        # A scan of a small table would lock other requests' rows.
        update = update.with_hint(
            'FORCE INDEX (PRIMARY)', dialect_name=dialect
        )
    missing = []
    if db.execute(update.values(status=_FENCED)).rowcount != len(rows):
        # Only our own writes are sure to be newer than our snapshot.
        query = sql.select(table.c.ipam_subnet_id, table.c.ip_address).where(
            _any_of(rows), table.c.status == _FENCED
        )
        fenced = {tuple(row) for row in db.execute(query)}
        missing = [
            row
            for row in rows
            if (row.ipam_subnet_id, row.ip_address) not in fenced
        ]
        for row in missing:
            key = {
                'ipam_subnet_id': row.ipam_subnet_id,
                'ip_address': row.ip_address,
            }
            db.execute(table.insert().values(**key, status=_ALLOCATED))
    db.execute(update.values(status=_ALLOCATED))
    return missing


def release(db: sql.Connection, row: Reservation) -> bool:
    """Delete the reservation unless a port holds it.

    This must stay one statement: "select, then delete" frees a live address
    even with the fence, even on one database node.
    """
    delete = t.reservations.delete().where(
        sa.and_(_any_of([row]), ~_held(row))
    )
    return bool(db.execute(delete).rowcount)


def reserve(db: sql.Connection, row: Reservation, *, held: bool) -> bool:
    """Add a missing reservation, if a port holds (or none holds) it."""
    table = t.reservations
    source = sql.select(
        sa.literal(row.ip_address), t.ipam_subnets.c.id, sa.literal(_ALLOCATED)
    ).where(
        t.ipam_subnets.c.id == row.ipam_subnet_id,
        _held(row) if held else ~_held(row),
        ~sql.exists(table, _any_of([row])),
    )
    insert = table.insert().from_select(
        ['ip_address', 'ipam_subnet_id', 'status'], source
    )
    return bool(db.execute(insert).rowcount)


def holder(db: sql.Connection, address: Address | Reservation) -> str | None:
    """Return the id of the port that has the address."""
    query = sql.select(t.addresses.c.port_id).where(_is(address))
    return db.execute(query).scalar()


def _is(address: Address | Reservation) -> sql.Condition:
    return sa.and_(
        t.addresses.c.subnet_id == address.subnet_id,
        t.addresses.c.ip_address == address.ip_address,
    )


def _held(row: Reservation) -> sql.Condition:
    return sql.exists(t.addresses, _is(row))


def _any_of(rows: list[Reservation]) -> sql.Condition:
    by_subnet = paging.grouped((r.ipam_subnet_id, r.ip_address) for r in rows)
    return sa.or_(
        *(
            sa.and_(
                t.reservations.c.ipam_subnet_id == ipam_subnet_id,
                t.reservations.c.ip_address.in_(ips),
            )
            for ipam_subnet_id, ips in by_subnet.items()
        )
    )
