"""This module picks the routers that the checks must read in full.

Reading every router as a record would slow the scan of a large cloud. So a few
columns rule out the routers that are plainly healthy. A suspect may be healthy
too, but each router in which `faults` finds something must be a suspect.
"""

from __future__ import annotations

import netaddr

from neutron_consistency.checks.routers import faults
from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import tables as t

_router, _port, _row = t.routers.c, t.ports.c, t.router_ports.c
_ha_port = t.ha_ports.c


def _has_row(port_type: str, port_id: sql.Column) -> sql.Condition:
    return sql.exists(
        t.router_ports,
        _row.router_id == _router.id,
        _row.port_id == port_id,
        _row.port_type == port_type,
    )


# These find the routers for which a port has a label or a reference, but lacks
# the row in routerports that should go with it.
_LACKING_A_ROW = (
    sql.select(_router.id).where(
        _port.device_id == _router.id,
        _port.device_owner.in_([*terms.ROUTER_OWNERS, routers.DELETING]),
        ~ports.has(_row.port_id, _row.router_id == _router.id),
    ),
    sql.select(_router.id).where(
        _router.gw_port_id.isnot(None),
        ~_has_row(terms.GATEWAY, _router.gw_port_id),
    ),
    sql.select(_router.id).where(
        _ha_port.router_id == _router.id,
        ~_has_row(terms.HA_PORT, _ha_port.port_id),
    ),
)
# This gives one row for each address of each port in routerports.
_ADDRESSES = sql.select(
    _router.id,
    _row.port_type,
    (_router.gw_port_id == _port.id).label('is_first_gateway'),
    _port.device_id,
    _port.device_owner,
    t.subnets.c.id.label('subnet_id'),
    t.subnets.c.cidr,
).select_from(
    t.routers.join(t.router_ports, _row.router_id == _router.id)
    .join(t.ports, _port.id == _row.port_id)
    .outerjoin(t.addresses, t.addresses.c.port_id == _port.id)
    .outerjoin(t.subnets, t.subnets.c.id == t.addresses.c.subnet_id)
)
_NEXT_HOPS = sql.select(_router.id, t.routes.c.nexthop).where(
    t.routes.c.router_id == _router.id
)


def of_page(db: sql.Connection, page: sql.Condition) -> list[str]:
    """Return the ids of the suspects among the routers that `page` selects."""
    found = {
        id
        for query in _LACKING_A_ROW
        for (id,) in db.execute(query.where(page))
    }
    addresses = paging.grouped(
        (row[0], row) for row in db.execute(_ADDRESSES.where(page))
    )
    next_hops = paging.grouped(
        (id, hop) for id, hop in db.execute(_NEXT_HOPS.where(page))
    )
    for id in {*addresses, *next_hops} - found:
        try:
            if not _is_plainly_healthy(addresses[id], next_hops[id]):
                found.add(id)
        except (netaddr.AddrFormatError, ValueError):
            found.add(id)  # Only the check that reads the bad value will fail.
    return sorted(found)


def _is_plainly_healthy(
    addresses: list[sql.Row], next_hops: list[str]
) -> bool:
    cidrs, attached, snat_subnets = [], [], set()
    for (
        id,
        port_type,
        is_first,
        device_id,
        owner,
        subnet_id,
        cidr,
    ) in addresses:
        if device_id != id or owner != port_type:
            return False
        if port_type == terms.GATEWAY and not is_first:
            return False
        if port_type == terms.SNAT:
            snat_subnets.add(subnet_id)
        if cidr:
            cidrs.append(cidr)
            if port_type in terms.INTERFACE_OWNERS:
                attached.append(faults.Attachment(cidr, subnet_id, '', ''))
    return (
        snat_subnets <= {each.subnet_id for each in attached}
        and not any(faults.overlaps(attached))
        and all(faults.is_reachable(hop, cidrs) for hop in next_hops)
    )
