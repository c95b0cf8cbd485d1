"""This module reads Neutron's ports."""

from __future__ import annotations

import datetime
import json
from typing import Any, Iterable, NamedTuple

import sqlalchemy as sa

from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import metadata_ports
from neutron_consistency.db.neutron import records
from neutron_consistency.db.neutron import reservations
from neutron_consistency.db.neutron import tables as t

NAMES_A_UUID = t.ports.c.device_id.like('________-____-____-____-' + '_' * 12)

IS_DHCP = t.ports.c.device_owner == terms.DHCP
# A DHCP port with any other device_id may belong to another backend.
IS_DHCP_AGENTS = sa.and_(
    IS_DHCP,
    sa.or_(metadata_ports.NAMES_A_DHCP_AGENT, t.ports.c.device_id == ''),
    ~metadata_ports.MAY_BE_ONE,
)


class Port(NamedTuple):
    id: str
    name: str | None
    project_id: str | None
    network_id: str
    mac_address: str
    device_id: str
    device_owner: str
    status: str
    admin_state_up: bool
    revision: int
    created_at: datetime.datetime | None
    addresses: list[reservations.Address]

    @property
    def subnet_ids(self) -> list[str]:
        return sorted({address.subnet_id for address in self.addresses})


# For more ports, one more search is cheaper than to send all their ids.
_MANY = 2000
_PORTS = records.select(t.ports, Port._fields[:-1])


def find(db: sql.Connection, *conditions: sql.Condition) -> list[Port]:
    found = db.execute(_PORTS.where(*conditions)).fetchall()
    a = t.addresses.c
    query = sql.select(a.port_id, a.subnet_id, a.ip_address)
    if len(found) > _MANY:
        held = iter(
            db.execute(query.where(among(a.port_id, *conditions))).fetchall()
        )
    else:
        held = paging.among(db, query, a.port_id, (row.id for row in found))
    addresses = paging.grouped(
        (id, reservations.Address(subnet_id, ip)) for id, subnet_id, ip in held
    )
    return [Port._make((*row, sorted(addresses[row[0]]))) for row in found]


def among(column: sql.Column, *conditions: sql.Condition) -> sql.Condition:
    """Return the condition that the column names one of these ports."""
    ids = sql.select(t.ports.c.id).where(*conditions)
    return column.in_(ids.correlate(None))


by_id = records.by_id(find, t.ports)
get = records.get(find, t.ports)


def has(
    column: sa.ColumnClause[Any], *conditions: sql.Condition
) -> sql.Condition:
    """Return the condition that a row names the outer query's port."""
    assert column.table is not None
    return sql.exists(column.table, column == t.ports.c.id, *conditions)


def bindings(db: sql.Connection, port_id: str) -> list[sql.Row]:
    query = sql.select(*t.bindings.c).where(t.bindings.c.port_id == port_id)
    return list(db.execute(query))


def active_host(port_bindings: list[sql.Row]) -> str:
    return next(
        (b.host for b in port_bindings if b.status == terms.ACTIVE), ''
    )


def profile(stored: str | None) -> dict[str, Any]:
    """Neutron too takes a profile that it cannot parse for an empty one."""
    try:
        parsed = json.loads(stored) if stored else None
    except ValueError:
        return {}
    return parsed if isinstance(parsed, dict) else {}


def floating_addresses(db: sql.Connection, port_id: str) -> list[str]:
    """Return those that lead to the port, directly or by a port forwarding."""
    floating, forwarding = t.floating_ips.c, t.port_forwardings.c
    addresses = sql.select(floating.floating_ip_address)
    direct = addresses.where(floating.fixed_port_id == port_id)
    forwarded = addresses.where(
        floating.id == forwarding.floatingip_id,
        forwarding.internal_neutron_port_id == port_id,
    )
    return sorted({r[0] for q in (direct, forwarded) for r in db.execute(q)})


def at_revision(port_id: str, revision: int) -> sql.Condition:
    """Return the condition that an If-Match header would set."""
    return sql.exists(
        t.ports.join(
            t.attributes, t.attributes.c.id == t.ports.c.standard_attr_id
        ),
        t.ports.c.id == port_id,
        t.attributes.c.revision_number == revision,
    )


def bump_revision(db: sql.Connection, port_id: str, revision: int) -> bool:
    """Compare and swap as Neutron does, so that a rival request retries."""
    attributes_id = db.execute(
        sql.select(t.ports.c.standard_attr_id).where(t.ports.c.id == port_id)
    ).scalar()
    unchanged = rows.matching(
        t.attributes, id=attributes_id, revision_number=revision
    )
    return bool(
        rows.update(db, t.attributes, unchanged, revision_number=revision + 1)
    )


def hosts(db: sql.Connection, ids: Iterable[str | None]) -> dict[str, str]:
    """Return the host of each port's active binding."""
    wanted = sorted(set(filter(None, ids)))
    query = sql.select(t.bindings.c.port_id, t.bindings.c.host).where(
        t.bindings.c.port_id.in_(wanted), t.bindings.c.status == terms.ACTIVE
    )
    return {id: host for id, host in db.execute(query) if host}
