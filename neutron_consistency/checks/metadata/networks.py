"""Which metadata port serves which subnet."""

from __future__ import annotations

import collections
import math
from typing import Iterator, NamedTuple

import sqlalchemy as sa

from neutron_consistency.checks.engine import base
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import metadata_ports
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t

_NETWORKS_PER_PAGE = 500
_subnet, _port = t.subnets.c, t.ports.c
# Neutron gives the port an address in these alone.
_WANTS_ADDRESS = sa.and_(
    _subnet.enable_dhcp == sa.true(), ~_subnet.cidr.contains(':')
)


def subnets_of(port: ports.Port) -> set[str]:
    return {address.subnet_id for address in port.addresses}


class Network(NamedTuple):
    id: str
    project_id: str | None
    # The segment of each subnet that wants an address.
    subnets: dict[str, str | None]
    # The oldest first.
    candidates: list[ports.Port]

    def port_for(self, id: str | None) -> ports.Port | None:
        """Of the network or a segment. Of two, the older one.

        A member can write any label and address, but not a port's age.
        """
        names = [metadata_ports.device_id(id)] if id else []
        if id == self.id:
            names.append('')  # as the oldest releases left it
        return min(
            (p for p in self.candidates if p.device_id in names),
            key=lambda p: not p.device_id,
            default=None,
        )

    def unserved(self) -> dict[str | None, list[str]]:
        """Subnets by the id of the port that lacks them; None if no port."""
        found = collections.defaultdict(list)
        common = self.port_for(self.id)
        for id, segment_id in sorted(self.subnets.items()):
            port = self.port_for(segment_id) or common
            if not port or id not in subnets_of(port):
                found[port.id if port else None].append(id)
        return dict(found)

    def spares(self) -> Iterator[tuple[ports.Port, ports.Port]]:
        """Each second port, with the one that it competes with."""
        for port in self.candidates:
            id = metadata_ports.served_id(port.device_id)
            kept = self.port_for(self.id if id is None else id)
            if kept and kept is not port:
                yield port, kept


def faulty_networks(scan: base.Scan) -> list[Network]:
    """One reading of every network serves all the checks."""
    deployment.require_ovn_metadata(scan.conf)
    return scan.once('metadata ports', lambda: list(_faulty(scan)))


def _faulty(scan: base.Scan) -> Iterator[Network]:
    for page in _pages(scan):
        with scan.db.read() as db:
            found = list(_read(db, page))
        yield from (n for n in found if n.unserved() or any(n.spares()))


def _pages(scan: base.Scan) -> Iterator[sql.Condition]:
    id, scope = t.networks.c.id, scan.scope
    if scope.network_id:
        yield id == scope.network_id
    elif scope.port_id:
        yield id.in_(
            sql.select(_port.network_id).where(_port.id == scope.port_id)
        )
    else:
        yield from scan.pages(id, _NETWORKS_PER_PAGE)


def _read(db: sql.Connection, page: sql.Condition) -> Iterator[Network]:
    networks = sql.select(t.networks.c.id, t.networks.c.project_id).where(page)
    subnets = sql.select(_subnet.network_id, _subnet.id, _subnet.segment_id)
    for batch in paging.batches(db.execute(networks).fetchall()):
        found = {id: Network(id, project, {}, []) for id, project in batch}
        ids = list(found)
        wanting = sa.and_(_subnet.network_id.in_(ids), _WANTS_ADDRESS)
        for network_id, id, segment_id in db.execute(subnets.where(wanting)):
            found[network_id].subnets[id] = segment_id
        for port in ports.find(
            db, _port.network_id.in_(ids), metadata_ports.MAY_BE_ONE
        ):
            found[port.network_id].candidates.append(port)
        _sort_by_age(db, [n for n in found.values() if len(n.candidates) > 1])
        yield from found.values()


def _sort_by_age(db: sql.Connection, networks: list[Network]) -> None:
    """By a counter, since created_at has only whole seconds."""
    ids = (port.id for network in networks for port in network.candidates)
    query = sql.select(_port.id, _port.standard_attr_id)
    numbers = {
        row.id: row.standard_attr_id
        for batch in paging.batches(ids)
        for row in db.execute(query.where(_port.id.in_(batch)))
    }
    for network in networks:
        network.candidates.sort(key=lambda p: numbers.get(p.id, math.inf))
