"""This module reads routers, each with the ports that it has or that name it.

Neutron says in up to three places that a port belongs to a router:

- the port's labels, which are its device_owner and its device_id;
- a row in the table routerports;
- a reference, which is the router's gw_port_id or an HA port's binding.

A member can write only the labels. Agents follow the row and the reference.
"""

from __future__ import annotations

import datetime
from typing import Iterable, NamedTuple

import sqlalchemy as sa

from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import records
from neutron_consistency.db.neutron import subnets
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.subnets import Subnet

# Our repair gives a port this owner between its two requests.
DELETING = 'network:consistency_deleting'
# This column came in the release that lets a router have several gateways.
ECMP_COLUMN = 'enable_default_route_ecmp'

_NEUTRONS_PROVIDERS = ('single_node', 'ha', 'dvr', 'dvrha', 'ovn')


class Route(NamedTuple):
    destination: str
    nexthop: str

    def __str__(self) -> str:
        return f'{self.destination} via {self.nexthop}'


class RouterPort(NamedTuple):
    """This is a port, together with what ties it to one router."""

    router_id: str
    port: ports.Port
    # These are the subnets of the port's addresses, by id.
    subnets: dict[str, Subnet]
    # This comes from the router's row in routerports, and is None without one.
    port_type: str | None
    # This is GATEWAY or HA_PORT, if the router refers to the port as such.
    reference: str | None

    @property
    def role(self) -> str:
        """Return what the port is to the router, by the best evidence."""
        return self.reference or self.port_type or self.port.device_owner

    @property
    def is_interface(self) -> bool:
        return self.role in terms.INTERFACE_OWNERS

    @property
    def is_gateway(self) -> bool:
        return self.role == terms.GATEWAY

    @property
    def is_claimed(self) -> bool:
        """Return whether more than the port's labels tie it to the router."""
        return bool(self.reference or self.port_type)

    @property
    def is_attached(self) -> bool:
        """Return whether both its row and its labels name the router.

        Neutron writes only such an interface or gateway to OVN.
        """
        owners = (*terms.INTERFACE_OWNERS, terms.GATEWAY)
        return bool(
            self.port_type
            and self.port.device_id == self.router_id
            and self.port.device_owner in owners
        )

    @property
    def cidrs(self) -> dict[str, str]:
        """Return the CIDR of each of the port's subnets, by subnet id."""
        return {id: subnet.cidr for id, subnet in self.subnets.items()}

    @property
    def addresses(self) -> list[tuple[str, Subnet]]:
        """Return each address of the port, with its subnet."""
        return [
            (address, self.subnets[subnet_id])
            for subnet_id, address in self.port.addresses
            if subnet_id in self.subnets
        ]


class Router(NamedTuple):
    id: str
    name: str | None
    project_id: str | None
    gw_port_id: str | None
    flavor_id: str | None
    admin_state_up: bool
    enable_snat: bool
    revision: int
    created_at: datetime.datetime | None
    # These three are None if the router has no row in router_extra_attributes.
    distributed: bool | None
    ha: bool | None
    # These two are None too in releases that lack the columns.
    enable_default_route_ecmp: bool | None
    enable_default_route_bfd: bool | None
    provider: str | None
    # The ports are in the order of their ids.
    ports: list[RouterPort]
    routes: list[Route]

    @property
    def has_foreign_driver(self) -> bool:
        """Return whether its ports may follow rules that we do not know."""
        return bool(self.flavor_id) and (
            self.provider not in _NEUTRONS_PROVIDERS
        )

    @property
    def interfaces(self) -> list[RouterPort]:
        """Return the interfaces that have a row in routerports."""
        return [p for p in self.ports if p.port_type and p.is_interface]

    @property
    def first_gateway(self) -> RouterPort | None:
        """Return the port that gw_port_id names."""
        first = (p for p in self.ports if p.reference == terms.GATEWAY)
        return next(first, None)

    def interfaces_on(self, subnet_id: str) -> list[RouterPort]:
        return [p for p in self.interfaces if subnet_id in p.subnets]

    def gateway_on(self, network_id: str) -> RouterPort | None:
        """Return a gateway on that network, and prefer the first gateway."""
        gateways = (p for p in self.ports if p.is_gateway)
        here = [p for p in gateways if p.port.network_id == network_id]
        return min(here, key=lambda p: not p.reference, default=None)

    @property
    def interface_owner(self) -> str:
        """Return the device_owner of a new interface, under L3 agents."""
        if self.distributed:
            return terms.DVR_INTERFACE
        has_ha_ports = any(p.reference == terms.HA_PORT for p in self.ports)
        is_ha = self.ha and (has_ha_ports or self.provider == 'ha')
        return terms.HA_INTERFACE if is_ha else terms.INTERFACE


def is_claimed(port_id: str | sql.Column) -> sql.Condition:
    """Return the condition that a router has a row or a reference for it."""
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
    """Return the routers that have one of these ports, or that one names."""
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
    mode, provider = t.router_modes.c, t.providers.c
    tables = t.routers.outerjoin(
        t.router_modes, mode.router_id == t.routers.c.id
    ).outerjoin(t.providers, provider.resource_id == t.routers.c.id)
    query = records.select(
        t.routers,
        Router._fields[: Router._fields.index('distributed')],
        mode.distributed,
        mode.ha,
        records.if_present(db, t.router_modes, ECMP_COLUMN),
        records.if_present(db, t.router_modes, 'enable_default_route_bfd'),
        provider.provider_name,
    )
    rows = db.execute(query.select_from(tables).where(*conditions))
    found = {row.id: Router._make([*row, [], []]) for row in rows}
    for each in _ports_of(db, found):
        found[each.router_id].ports.append(each)
    for id, destination, nexthop in _rows_of(db, t.routes, found):
        found[id].routes.append(Route(destination, nexthop))
    return list(found.values())


by_id = records.by_id(find, t.routers)
get = records.get(find, t.routers)


def _rows_of(
    db: sql.Connection, table: sql.Table, router_ids: Iterable[str]
) -> list[sql.Row]:
    query = sql.select(table)
    return list(paging.among(db, query, table.c.router_id, router_ids))


def _ports_of(
    db: sql.Connection, routers: dict[str, Router]
) -> list[RouterPort]:
    # Each key is the pair of a router's id and a port's id.
    port_types = {
        (row.router_id, row.port_id): row.port_type
        for row in _rows_of(db, t.router_ports, routers)
    }
    references = {
        (row.router_id, row.port_id): terms.HA_PORT
        for row in _rows_of(db, t.ha_ports, routers)
    }
    for router in routers.values():
        if router.gw_port_id:
            references[router.id, router.gw_port_id] = terms.GATEWAY
    pairs = port_types.keys() | references.keys()

    named = records.among(db, ports.find, t.ports.c.device_id, routers)
    found = {port.id: port for port in named}
    only_named = [
        port.id
        for port in named
        if port.device_id in routers and (port.device_id, port.id) not in pairs
    ]
    # A port that another router has is that router's, whatever its labels say.
    query = sql.select(t.ports.c.id).where(~is_claimed(t.ports.c.id))
    for (id,) in paging.among(db, query, t.ports.c.id, only_named):
        pairs.add((found[id].device_id, id))
    found.update(ports.by_id(db, {id for _, id in pairs} - found.keys()))

    subnet_ids = (id for port in found.values() for id in port.subnet_ids)
    known = subnets.by_id(db, subnet_ids)
    return [
        RouterPort(
            router_id,
            port,
            {id: known[id] for id in port.subnet_ids if id in known},
            port_types.get((router_id, port_id)),
            references.get((router_id, port_id)),
        )
        for router_id, port_id in sorted(pairs)
        if (port := found.get(port_id))
    ]


def gateway_ports(
    db: sql.Connection, router_ids: set[str] | None = None
) -> set[str]:
    """Return the ids of the gateway ports of these routers, or of all."""
    row = t.router_ports.c
    query = sql.select(row.port_id).where(row.port_type == terms.GATEWAY)
    if router_ids is not None:
        query = query.where(row.router_id.in_(sorted(router_ids)))
    return {port_id for (port_id,) in db.execute(query)}
