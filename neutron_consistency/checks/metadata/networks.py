"""This module finds out which metadata port serves which subnet."""

from __future__ import annotations

import collections
import math
from typing import Callable, Iterator, NamedTuple

import sqlalchemy as sa

from neutron_consistency.checks.engine import base
from neutron_consistency.common import exceptions
from neutron_consistency.compat import ovn_metadata
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import metadata_ports
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t

_NETWORKS_PER_PAGE = 500
_subnet, _port = t.subnets.c, t.ports.c
_DHCP_SUBNETS = sql.select(
    _subnet.network_id, _subnet.id, _subnet.segment_id, _subnet.cidr
).where(_subnet.enable_dhcp == sa.true())


class NetworkMetadata(NamedTuple):
    """This is what a network needs of a metadata port, and what it has."""

    id: str
    project_id: str | None
    # These map each subnet with DHCP to its segment. An IPv4 subnet needs an
    # address of the port. An IPv6 subnet needs only that the port exists.
    ipv4_subnets: dict[str, str | None]
    ipv6_subnets: dict[str, str | None]
    # Neutron may take any of these for the port. The oldest comes first.
    candidates: list[ports.Port]

    def port_for(self, id: str | None) -> ports.Port | None:
        """Return the metadata port of the network, or of one segment.

        Of two ports the older counts, because no member can write an age.
        """
        device_ids = [metadata_ports.device_id(id)] if id else []
        if id == self.id:
            device_ids.append('')  # The oldest releases wrote none.
        return min(
            (p for p in self.candidates if p.device_id in device_ids),
            key=lambda p: not p.device_id,
            default=None,
        )

    def unserved_subnets(self) -> dict[str | None, list[str]]:
        """Return the subnets that get no metadata.

        The key is the id of the port that lacks their address, or None for the
        subnets that have no port at all.
        """
        found: dict[str | None, list[str]] = collections.defaultdict(list)
        subnets = {**self.ipv4_subnets, **self.ipv6_subnets}
        for id, segment_id in sorted(subnets.items()):
            port = self.port_for(segment_id) or self.port_for(self.id)
            if not port:
                found[None].append(id)
            elif id in self.ipv4_subnets and id not in port.subnet_ids:
                found[port.id].append(id)
        return dict(found)

    def duplicates(self) -> Iterator[tuple[ports.Port, ports.Port]]:
        """Yield each surplus port, with the port that should stay."""
        for port in self.candidates:
            id = metadata_ports.served_id(port.device_id)
            kept = self.port_for(self.id if id is None else id)
            if kept and kept is not port:
                yield port, kept


def faulty(scan: base.Scan) -> list[NetworkMetadata]:
    """Return the networks with a fault. The checks share one reading."""
    deployment.require_ovn_metadata(scan.conf)
    return scan.once('metadata ports', lambda: list(_faulty(scan)))


def _faulty(scan: base.Scan) -> Iterator[NetworkMetadata]:
    for page in _pages(scan):
        with scan.db.read() as db:
            found = list(_read(db, page))
        for network in found:
            network = _as_this_release_sees(scan, network)
            if network.unserved_subnets() or any(network.duplicates()):
                yield network


def _as_this_release_sees(
    scan: base.Scan, network: NetworkMetadata
) -> NetworkMetadata:
    """Leave out the ports and subnets that the installed Neutron ignores."""
    labelled = [
        port
        for port in network.candidates
        if metadata_ports.has_newest_labels(port.device_owner, port.device_id)
    ]
    if labelled != network.candidates and _has(
        scan, ovn_metadata.needs_device_id
    ):
        network = network._replace(candidates=labelled)
    lacks_port = network.ipv6_subnets and not network.port_for(network.id)
    if lacks_port and not _has(scan, ovn_metadata.serves_ipv6):
        network = network._replace(ipv6_subnets={})
    return network


def _has(scan: base.Scan, feature: Callable[[], bool]) -> bool:
    try:
        return feature()
    except exceptions.Unknown as error:
        scan.warning = f'{error} Some metadata ports were not judged.'
        return False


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


def _read(
    db: sql.Connection, page: sql.Condition
) -> Iterator[NetworkMetadata]:
    networks = sql.select(t.networks.c.id, t.networks.c.project_id).where(page)
    for batch in paging.batches(db.execute(networks).fetchall()):
        found = {id: NetworkMetadata(id, p, {}, {}, []) for id, p in batch}
        subnets = paging.among(db, _DHCP_SUBNETS, _subnet.network_id, found)
        for network_id, id, segment_id, cidr in subnets:
            if ':' in cidr:
                found[network_id].ipv6_subnets[id] = segment_id
            else:
                found[network_id].ipv4_subnets[id] = segment_id
        is_here = _port.network_id.in_(list(found))
        for port in ports.find(db, is_here, metadata_ports.MAY_BE_ONE):
            found[port.network_id].candidates.append(port)
        _sort_by_age(db, [n for n in found.values() if len(n.candidates) > 1])
        yield from found.values()


def _sort_by_age(db: sql.Connection, networks: list[NetworkMetadata]) -> None:
    # standard_attr_id is a counter, while created_at has only whole seconds.
    ids = (port.id for network in networks for port in network.candidates)
    query = sql.select(_port.id, _port.standard_attr_id)
    numbers = {r[0]: r[1] for r in paging.among(db, query, _port.id, ids)}
    for network in networks:
        network.candidates.sort(key=lambda p: numbers.get(p.id, math.inf))
