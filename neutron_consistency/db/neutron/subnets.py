"""This module reads Neutron's subnets."""

from __future__ import annotations

import datetime
from typing import NamedTuple

from neutron_consistency.common import ips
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
        return ips.contains(self.cidr, address)


_SUBNETS = records.select(t.subnets, Subnet._fields)


def find(db: sql.Connection, *conditions: sql.Condition) -> list[Subnet]:
    return list(map(Subnet._make, db.execute(_SUBNETS.where(*conditions))))


by_id = records.by_id(find, t.subnets)
get = records.get(find, t.subnets)
