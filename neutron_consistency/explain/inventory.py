"""Reads resources. More ports or routers need no more queries in a batch."""

from __future__ import annotations

import collections
import dataclasses
import functools
from typing import Any, Iterable, TypeVar

import sqlalchemy as sa

from neutron_consistency.actions import port_gate
from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import lookup
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.explain import resources as r

LIMIT = 100_000

_R = TypeVar('_R', bound=r.Resource)
_KINDS = {
    **{table: kind for kind, table in lookup.TABLES.items()},
    t.agents: 'agent',
    t.floating_ips: 'floating-ip',
    t.group_rules: 'security-group-rule',
    t.port_forwardings: 'port-forwarding',
    t.trunks: 'trunk',
    x.address_group_rules: 'security-group-rule',
    x.address_groups: 'address-group',
    x.address_scopes: 'address-scope',
    x.group_shares: 'rbac-policy',
    x.local_ips: 'local-ip',
    x.meters: 'meter',
    x.ndp_proxies: 'ndp-proxy',
    x.network_shares: 'rbac-policy',
    x.qos_policies: 'qos-policy',
    x.subnet_pools: 'subnet-pool',
}


class TooMany(Exception):
    """A resource has more than LIMIT parts of one kind."""


class Inventory:
    """For one transaction. It reads each port and each router once."""

    def __init__(self, db: sql.Connection) -> None:
        self.db = db
        self._ports: dict[str, r.Port] = {}
        self._routers: dict[str, r.Router] = {}
        self.reserved = functools.lru_cache(None)(self._reserved)
        present = sa.inspect(db).get_table_names()
        self._absent = {each for each in x.NEWER if each.name not in present}

    def values(
        self, wanted: sql.Column, key: sql.Column, id: str
    ) -> list[str]:
        """One column of the rows that have this id in another."""
        if key.table in self._absent:
            return []
        rows = self._fetch(sql.select(wanted).where(key == id), LIMIT + 1)
        if len(rows) > LIMIT:
            raise TooMany
        return sorted({value for (value,) in rows if value})

    def find(self, cls: type[_R], key: sql.Column, *ids: str) -> list[_R]:
        found = self._by(cls, key, ids).values()
        return sorted((e for each in found for e in each), key=lambda e: e.id)

    def linked(
        self, table: sql.Table, key: sql.Column, id: str
    ) -> list[r.Resource]:
        """:param key: one of the two columns of a table of links."""
        (other,) = (column for column in key.table.c if column is not key)
        return self.find(r.Resource, table.c.id, *self.values(other, key, id))

    def _reserved(self, subnet_id: str) -> set[str] | None:
        """The addresses that IPAM holds; None if it has lost the subnet."""
        ipam, held = t.ipam_subnets.c, t.reservations.c
        for id in self.values(ipam.id, ipam.neutron_subnet_id, subnet_id):
            return set(self.values(held.ip_address, held.ipam_subnet_id, id))
        return None

    def lacks_reservation(self, subnet_id: str, address: str) -> bool:
        reserved = self.reserved(subnet_id)
        return reserved is not None and address not in reserved

    def ports_with(self, key: sql.Column, id: str) -> list[r.Port]:
        """:param key: a column of ports, or of a table with a port_id."""
        port_id = key.table.c['id' if key.table is t.ports else 'port_id']
        return self.ports(self.values(port_id, key, id))

    def has_more(self, key: sql.Column, id: str) -> bool:
        """Whether ports_with() leaves some out."""
        return False

    def holders(self, subnet_id: str) -> list[r.Port]:
        return self.ports_with(t.addresses.c.subnet_id, subnet_id)

    def port(self, id: str) -> r.Port:
        return self.ports([id])[0]

    def ports(self, ids: Iterable[str]) -> list[r.Port]:
        ids = [id.lower() for id in ids]
        for batch in paging.batches(id for id in ids if id not in self._ports):
            self._read_ports(batch)
        return [self._ports[id] for id in ids if id in self._ports]

    def router(self, id: str) -> r.Router:
        if id not in self._routers:
            # The routers of the other ports will be asked for next.
            ids = {port.router_id or id for port in self._ports.values()}
            self._read_routers({id, *ids}.difference(self._routers))
        return self._routers[id]

    def _read_ports(self, ids: list[str]) -> None:
        facts = port_gate.facts(self.db, ids)
        addresses = self.rows(t.addresses.c.port_id, ids)
        subnet_ids = {a.subnet_id for each in addresses.values() for a in each}
        subnets = self._by(r.Subnet, t.subnets.c.id, subnet_ids)
        links = self.rows(t.router_ports.c.port_id, ids)
        gateways = self.rows(t.routers.c.gw_port_id, ids)
        owners = self._floating_ips(t.floating_ips.c.floating_port_id, ids)
        floating_ips = self._floating_ips(t.floating_ips.c.fixed_port_id, ids)
        target = t.port_forwardings.c.internal_neutron_port_id
        forwardings = self._by(r.Resource, target, ids)
        proxies = self._by(r.Resource, x.ndp_proxies.c.port_id, ids)
        local_ips = self._by(r.Resource, x.local_ips.c.local_port_id, ids)
        trunks = self._by(r.Trunk, t.trunks.c.port_id, ids)
        subports = self.rows(t.subports.c.port_id, ids)
        trunk_ids = {row.trunk_id for (row,) in subports.values()}
        by_id = self._by(r.Trunk, t.trunks.c.id, trunk_ids)
        trunks.update((id, by_id[s.trunk_id]) for id, (s,) in subports.items())
        for port in self.find(r.Port, t.ports.c.id, *facts):
            id = port.id
            port.signs, port.sharers = facts[id].signs, facts[id].sharers
            port.addresses = [
                (subnets[address.subnet_id.lower()][0], address.ip_address)
                for address in addresses[id]
            ]
            for link in links[id]:
                port.router_id = link.router_id.lower()
                port.role = link.port_type
            for router in gateways[id]:
                port.router_id, port.role = router.id, terms.GATEWAY
                port.is_first_gateway = True
            port.floating_ip = next(iter(owners[id]), None)
            port.floating_ips, port.local_ips = floating_ips[id], local_ips[id]
            port.dependents = forwardings[id] + proxies[id]
            port.trunk = next(iter(trunks[id]), None)
            self._ports[id] = port

    def _read_routers(self, ids: set[str]) -> None:
        modes = self.rows(t.router_modes.c.router_id, ids)
        links = self.rows(t.router_ports.c.router_id, ids)
        self.ports(link.port_id for each in links.values() for link in each)
        routes = self.rows(t.routes.c.router_id, ids)
        floating_ips = self._floating_ips(t.floating_ips.c.router_id, ids)
        proxies = self._by(r.NdpProxy, x.ndp_proxies.c.router_id, ids)
        for router in self.find(r.Router, t.routers.c.id, *ids):
            id = router.id
            for mode in modes[id]:
                router.distributed, router.ha = mode.distributed, mode.ha
            router.ports = self.ports(link.port_id for link in links[id])
            router.routes = [(e.destination, e.nexthop) for e in routes[id]]
            router.floating_ips, router.proxies = floating_ips[id], proxies[id]
            self._routers[id] = router

    def _floating_ips(
        self, key: sql.Column, ids: Iterable[str]
    ) -> dict[str, list[r.FloatingIp]]:
        found = self._by(r.FloatingIp, key, ids)
        by_id = {ip.id: ip for each in found.values() for ip in each}
        owner = t.port_forwardings.c.floatingip_id
        for id, forwardings in self._by(r.Forwarding, owner, by_id).items():
            by_id[id].forwardings = forwardings
            for forwarding in forwardings:
                forwarding.project_id = by_id[id].project_id
        return found

    def _by(
        self, cls: type[_R], key: sql.Column, ids: Iterable[str]
    ) -> dict[str, list[_R]]:
        fields = dataclasses.fields(cls)
        columns = [f.name for f in fields if f.default is dataclasses.MISSING]
        found = collections.defaultdict(list)
        for id, rows in self.rows(key, ids).items():
            for row in map(sql.as_dict, rows):
                label = row.get('floating_ip_address') or row.get('binary')
                row = {'kind': _KINDS[key.table], 'name': label, **row}
                values: list[Any] = [row.get(name) for name in columns]
                found[id].append(cls(*values))
        return found

    def rows(
        self, key: sql.Column, ids: Iterable[str]
    ) -> dict[str, list[sql.Row]]:
        """By the id that they have in the key."""
        table, found = key.table, collections.defaultdict(list)
        columns, source = list(table.c), table
        if table is t.port_forwardings:  # its columns differ between releases
            columns = [sa.literal_column(f'{table.name}.*')]
        if 'standard_attr_id' in table.c:
            columns.append(t.attributes.c.created_at)
            is_its = t.attributes.c.id == table.c.standard_attr_id
            source = table.outerjoin(t.attributes, is_its)
        # In order, so that the same cloud gives the same answer.
        query = sql.select(*columns).select_from(source).order_by(*table.c)
        for batch in paging.batches(() if table in self._absent else ids):
            for row in self._fetch(query.where(key.in_(batch))):
                # MySQL ignores the case of an id, and so does Neutron on it.
                found[getattr(row, key.name).lower()].append(row)
        return found

    def _fetch(
        self, query: sql.Query, most: int | None = None
    ) -> list[sql.Row]:
        return list(self.db.execute(query.limit(most)))
