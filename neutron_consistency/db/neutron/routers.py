"""Reading routers, each with every port that it has or that names it.

Neutron says in up to three places that a port is a router's: the port's label
(device_owner and device_id), a row of routerports, and for a gateway or HA
port a reference (gw_port_id, or the HA binding). A member writes only the
label. Agents follow the row and the reference.
"""

from __future__ import annotations

from typing import Iterable, NamedTuple

import sqlalchemy as sa

from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import tables as t

# Ours, for the moment between a repair's two requests.
DELETING = 'network:consistency_deleting'

_NEUTRONS_PROVIDERS = ('single_node', 'ha', 'dvr', 'dvrha', 'ovn')


class Link(NamedTuple):
    """A port, as one router sees it."""

    port_id: str
    network_id: str
    device_id: str
    device_owner: str
    status: str
    cidrs: dict[str, str]  # by subnet id
    # Its port_type in this router's routerports row.
    row: str | None
    # GATEWAY or HA_PORT, if the router refers to it as such.
    reference: str | None

    @property
    def role(self) -> str:
        """By the best evidence."""
        return self.reference or self.row or self.device_owner

    @property
    def is_interface(self) -> bool:
        return self.role in terms.INTERFACE_OWNERS


class Router(NamedTuple):
    id: str
    name: str | None
    project_id: str | None
    gw_port_id: str | None
    # Both None without a row in router_extra_attributes.
    distributed: bool | None
    ha: bool | None
    provider: str | None
    flavor_id: str | None
    links: list[Link]
    routes: list[tuple[str, str]]  # destination and next hop

    @property
    def has_foreign_driver(self) -> bool:
        """Whose ports may follow rules that we do not know."""
        return bool(self.flavor_id) and (
            self.provider not in _NEUTRONS_PROVIDERS
        )

    @property
    def interfaces(self) -> list[Link]:
        return [link for link in self.links if link.row and link.is_interface]

    @property
    def first_gateway(self) -> Link | None:
        links = (k for k in self.links if k.reference == terms.GATEWAY)
        return next(links, None)

    def interfaces_on(self, subnet_id: str) -> list[Link]:
        return [link for link in self.interfaces if subnet_id in link.cidrs]

    def gateway_on(self, network_id: str) -> Link | None:
        gateways = (k for k in self.links if k.role == terms.GATEWAY)
        here = [link for link in gateways if link.network_id == network_id]
        return min(here, key=lambda link: not link.reference, default=None)

    @property
    def interface_owner(self) -> str:
        """What an attach gives a port, with L3 agents."""
        if self.distributed:
            return terms.DVR_INTERFACE
        has_ha_ports = any(
            link.reference == terms.HA_PORT for link in self.links
        )
        is_ha = self.ha and (has_ha_ports or self.provider == 'ha')
        return terms.HA_INTERFACE if is_ha else terms.INTERFACE


def is_claimed(port_id: str | sql.Column) -> sql.Condition:
    """Whether any router has a row for the port, or refers to it."""
    return sa.or_(
        sql.exists(t.router_ports, t.router_ports.c.port_id == port_id),
        is_referred_to(port_id),
    )


def is_referred_to(port_id: str | sql.Column) -> sql.Condition:
    return sa.or_(
        sql.exists(t.routers, t.routers.c.gw_port_id == port_id),
        sql.exists(t.ha_ports, t.ha_ports.c.port_id == port_id),
    )


def ids_around(db: sql.Connection, which_ports: sql.Condition) -> list[str]:
    """The routers that have one of these ports, or that one of them names."""
    found: set[str] = set()
    for router_id, joined in (
        (t.routers.c.id, t.routers.c.id == t.ports.c.device_id),
        (t.routers.c.id, t.routers.c.gw_port_id == t.ports.c.id),
        (t.router_ports.c.router_id, t.router_ports.c.port_id == t.ports.c.id),
        (t.ha_ports.c.router_id, t.ha_ports.c.port_id == t.ports.c.id),
    ):
        query = sql.select(router_id).where(joined, which_ports)
        found.update(row[0] for row in db.execute(query))
    return sorted(found)


def find(db: sql.Connection, *conditions: sql.Condition) -> list[Router]:
    query = sql.select(
        t.routers.c.id,
        t.routers.c.name,
        t.routers.c.project_id,
        t.routers.c.gw_port_id,
        t.router_modes.c.distributed,
        t.router_modes.c.ha,
        t.providers.c.provider_name,
        t.routers.c.flavor_id,
    ).select_from(
        t.routers.outerjoin(
            t.router_modes, t.router_modes.c.router_id == t.routers.c.id
        ).outerjoin(t.providers, t.providers.c.resource_id == t.routers.c.id)
    )
    rows = db.execute(query.where(*conditions)).fetchall()
    found = [Router._make([*row, [], []]) for row in rows]
    for batch in paging.batches(found):
        by_id = {router.id: router for router in batch}
        _add_links(db, by_id)
        for id, destination, nexthop in _rows_of(db, t.routes, by_id):
            by_id[id].routes.append((destination, nexthop))
    return found


def _rows_of(
    db: sql.Connection, table: sql.Table, ids: Iterable[str]
) -> list[sql.Row]:
    return list(paging.among(db, sql.select(table), table.c.router_id, ids))


def _add_links(db: sql.Connection, routers: dict[str, Router]) -> None:
    rows = {
        (router_id, port_id): port_type
        for port_id, router_id, port_type in _rows_of(
            db, t.router_ports, routers
        )
    }
    references = {
        (r.router_id, r.port_id): terms.HA_PORT
        for r in _rows_of(db, t.ha_ports, routers)
    }
    for router in routers.values():
        if router.gw_port_id:
            references[router.id, router.gw_port_id] = terms.GATEWAY
    pairs = rows.keys() | references.keys()

    known = _ports(db, t.ports.c.device_id.in_(list(routers)))
    only_named = {
        port.port_id
        for port in known.values()
        if (port.device_id, port.port_id) not in pairs
        and port.device_id in routers
    }
    # A port that another router has is that router's, whatever it says.
    query = sql.select(t.ports.c.device_id, t.ports.c.id).where(
        ~is_claimed(t.ports.c.id)
    )
    unclaimed = paging.among(db, query, t.ports.c.id, only_named)
    pairs.update((row.device_id, row.id) for row in unclaimed)
    for ids in paging.batches({id for _, id in pairs} - known.keys()):
        known.update(_ports(db, t.ports.c.id.in_(ids)))

    for pair in sorted(pairs):
        router_id, port_id = pair
        if port := known.get(port_id):
            link = Link(*port[:-2], rows.get(pair), references.get(pair))
            routers[router_id].links.append(link)


def _ports(db: sql.Connection, which: sql.Condition) -> dict[str, Link]:
    query = sql.select(
        t.ports.c.id,
        t.ports.c.network_id,
        t.ports.c.device_id,
        t.ports.c.device_owner,
        t.ports.c.status,
        t.addresses.c.subnet_id,
        t.subnets.c.cidr,
    ).select_from(
        t.ports.outerjoin(
            t.addresses, t.addresses.c.port_id == t.ports.c.id
        ).outerjoin(t.subnets, t.subnets.c.id == t.addresses.c.subnet_id)
    )
    found: dict[str, Link] = {}
    for *port, subnet_id, cidr in db.execute(query.where(which)):
        link = found.setdefault(port[0], Link._make([*port, {}, None, None]))
        if cidr:
            link.cidrs[subnet_id] = cidr
    return found


def gateway_ports(
    db: sql.Connection, router_ids: set[str] | None = None
) -> set[str]:
    links = t.router_ports.c
    query = sql.select(links.port_id).where(links.port_type == terms.GATEWAY)
    if router_ids is not None:
        query = query.where(links.router_id.in_(sorted(router_ids)))
    return {row[0] for row in db.execute(query)}
