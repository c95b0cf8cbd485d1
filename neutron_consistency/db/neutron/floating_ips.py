"""This module reads floating IPs, each with its port forwardings."""

from __future__ import annotations

import datetime
from typing import NamedTuple

from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import forwardings
from neutron_consistency.db.neutron import records
from neutron_consistency.db.neutron import tables as t


class FloatingIp(NamedTuple):
    id: str
    project_id: str | None
    floating_ip_address: str
    floating_network_id: str
    floating_port_id: str
    fixed_port_id: str | None
    fixed_ip_address: str | None
    router_id: str | None
    revision: int
    created_at: datetime.datetime | None
    # They are in the order of their outer ports.
    forwardings: list[forwardings.Forwarding]


_FLOATING_IPS = records.select(t.floating_ips, FloatingIp._fields[:-1])


def find(db: sql.Connection, *conditions: sql.Condition) -> list[FloatingIp]:
    rows = db.execute(_FLOATING_IPS.where(*conditions)).fetchall()
    key, ids = t.port_forwardings.c.floatingip_id, (row.id for row in rows)
    found = records.among(db, forwardings.find, key, ids)
    by_ip = paging.grouped((each.floatingip_id, each) for each in found)
    return [FloatingIp._make([*row, by_ip[row.id]]) for row in rows]


by_id = records.by_id(find, t.floating_ips)
get = records.get(find, t.floating_ips)
