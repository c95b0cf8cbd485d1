"""This module reads Neutron's subnets."""

from __future__ import annotations

import datetime
import ipaddress
from typing import Iterable, NamedTuple

from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import records
from neutron_consistency.db.neutron import tables as t


class Subnet(NamedTuple):
    id: str
    name: str | None
    project_id: str | None
    network_id: str
    segment_id: str | None
    subnetpool_id: str | None
    cidr: str
    ip_version: int
    gateway_ip: str | None
    enable_dhcp: bool
    ipv6_ra_mode: str | None
    ipv6_address_mode: str | None
    revision: int
    created_at: datetime.datetime | None

    @property
    def is_stateless(self) -> bool:
        """Return whether a port's address follows from its MAC address."""
        modes = (self.ipv6_ra_mode, self.ipv6_address_mode)
        return not terms.STATELESS_MODES.isdisjoint(modes)

    def contains(self, address: str) -> bool:
        network = ipaddress.ip_network(self.cidr, strict=False)
        return ipaddress.ip_address(address) in network


_SUBNETS = records.select(t.subnets, Subnet._fields)


def find(db: sql.Connection, *conditions: sql.Condition) -> list[Subnet]:
    return list(map(Subnet._make, db.execute(_SUBNETS.where(*conditions))))


def by_id(db: sql.Connection, ids: Iterable[str]) -> dict[str, Subnet]:
    return {s.id: s for s in records.among(db, find, t.subnets.c.id, ids)}


def get(db: sql.Connection, id: str) -> Subnet | None:
    return next(iter(find(db, t.subnets.c.id == id)), None)
