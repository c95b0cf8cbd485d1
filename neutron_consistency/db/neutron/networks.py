"""This module reads networks, and locks one before its delete."""

from __future__ import annotations

import datetime
from typing import Any, Iterable, NamedTuple

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import records
from neutron_consistency.db.neutron import tables as t


class Network(NamedTuple):
    id: str
    name: str | None
    project_id: str | None
    admin_state_up: bool
    mtu: int
    # Neutron stores this list as JSON text.
    availability_zone_hints: str | None
    revision: int
    created_at: datetime.datetime | None


_NETWORKS = records.select(t.networks, Network._fields)


def find(db: sql.Connection, *conditions: sql.Condition) -> list[Network]:
    return list(map(Network._make, db.execute(_NETWORKS.where(*conditions))))


by_id = records.by_id(find, t.networks)
get = records.get(find, t.networks)


def lock(db: sql.Connection, network_id: str) -> None:
    """A new port's or segment's foreign key shares this lock."""
    network = sql.select(t.networks.c.id).where(t.networks.c.id == network_id)
    db.execute(network.with_for_update()).fetchall()


def lock_and_rule_out_ports(
    session: Any,
    network_id: str,
    except_owners: Iterable[str],
    with_evpn: bool = False,
) -> bool:
    """Lock the network; True if that one statement shows it has no port.

    Each subquery needs the locked row, so InnoDB takes its snapshot after any
    wait. PostgreSQL takes it before, and so can rule nothing out.
    """
    is_used = sql.exists(t.ports, _ports_of(t.networks.c.id, except_owners))
    if with_evpn:
        is_used |= is_in_evpn(t.networks.c.id)
    network = sql.select(is_used).where(t.networks.c.id == network_id)
    answer = session.execute(network.with_for_update()).scalar()
    return sql.is_mysql(session) and not answer


def is_in_evpn(network_id: str | sql.Column) -> sql.Condition:
    links = x.evpn_networks
    return sql.exists(links, links.c.network_id == network_id)


def ports_with_floating_ips(
    db: sql.Connection, network_id: str, except_owners: Iterable[str]
) -> list[sql.Row]:
    """Return each port's id, with any floating IP's id and project."""
    ips = t.floating_ips
    joined = t.ports.outerjoin(ips, ips.c.floating_port_id == t.ports.c.id)
    query = sql.select(
        t.ports.c.id, ips.c.id.label('floating_ip_id'), ips.c.project_id
    ).select_from(joined)
    return list(db.execute(query.where(_ports_of(network_id, except_owners))))


def _ports_of(
    network_id: str | sql.Column, except_owners: Iterable[str]
) -> sql.Condition:
    return sa.and_(
        t.ports.c.network_id == network_id,
        ~t.ports.c.device_owner.in_(list(except_owners)),
    )
