"""An inventory reads resources. More ports need no more queries."""

from __future__ import annotations

import functools
from typing import Iterable, Iterator, TypeVar

import sqlalchemy as sa

from neutron_consistency.actions import port_gate
from neutron_consistency.common import kinds
from neutron_consistency.common import terms
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import floating_ips
from neutron_consistency.db.neutron import kind_tables
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import subnets
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.floating_ips import FloatingIp
from neutron_consistency.db.neutron.subnets import Subnet
from neutron_consistency.explain import resources as r

LIMIT = 100_000

_T = TypeVar('_T')
_NAMES = ('name', 'floating_ip_address', 'binary')
_KINDS = {
    **kind_tables.KIND,
    x.address_group_rules: kinds.SECURITY_GROUP_RULE,
    x.group_shares: kinds.RBAC_POLICY,
    x.network_shares: kinds.RBAC_POLICY,
}


class TooMany(Exception):
    """A resource has more than LIMIT parts of one kind."""


class Inventory:
    """An inventory serves one question, and reads each port only once."""

    def __init__(self, db: sql.Connection) -> None:
        self.db = db
        self._ports: dict[str, r.UsedPort] = {}
        self._selections: dict[tuple[sql.Column, str], list[r.UsedPort]] = {}
        self._subnets: dict[str, Subnet] = {}
        self._routers: dict[str, r.UsedRouter] = {}
        self.reserved = functools.lru_cache(None)(self._reserved)
        self.forwardings = functools.lru_cache(None)(self._forwardings)
        present = sa.inspect(db).get_table_names()
        self._absent = {each for each in x.NEWER if each.name not in present}

    def reopened(self, db: sql.Connection) -> Inventory:
        """Go on in another transaction, for a new walk over the same ports."""
        self.db = db
        for router in self._routers.values():
            # The last walk has changed these two.
            router.gw_port_id = router.record.gw_port_id
            router.routes = sorted(router.record.routes)
        return self

    def values(
        self, wanted: sql.Column, key: sql.Column, id: str
    ) -> list[str]:
        """Return one column of the rows that have this id in another."""
        if key.table in self._absent:
            return []
        rows = self._fetch(sql.select(wanted).where(key == id), LIMIT + 1)
        if len(rows) > LIMIT:
            raise TooMany
        return sorted({value for (value,) in rows if value})

    def find(self, key: sql.Column, *ids: str) -> list[r.Resource]:
        """Return the resources that have one of the ids in that column."""
        found = self._summaries(key, map(key.in_, paging.batches(ids)))
        return sorted((each for _, each, _ in found), key=lambda e: e.id)

    def linked(
        self, table: sql.Table, key: sql.Column, id: str
    ) -> list[r.Resource]:
        """Follow a table of links, of whose two columns `key` is one."""
        (other,) = (column for column in key.table.c if column is not key)
        return self.find(table.c.id, *self.values(other, key, id))

    def subnets(self, key: sql.Column, id: str) -> list[Subnet]:
        return sorted(self._counted(subnets.find(self.db, key == id)))

    def rules(self, key: sql.Column, id: str) -> list[tuple[r.Resource, str]]:
        """Return each rule that names the id, with its group's id."""
        found = self._summaries(key, [key == id])
        return [(each, row.security_group_id) for _, each, row in found]

    def _forwardings(self, floating_ip_id: str) -> dict[str, r.Resource]:
        found = self.find(t.port_forwardings.c.floatingip_id, floating_ip_id)
        return {each.id: each for each in found}

    def trunks(self, key: sql.Column, *ids: str) -> list[r.Trunk]:
        found = self._summaries(key, map(key.in_, paging.batches(ids)))
        return [_trunk(each, row) for _, each, row in found]

    def _reserved(self, subnet_id: str) -> set[str] | None:
        """Return IPAM's addresses, or None if it has lost the subnet."""
        ipam, held = t.ipam_subnets.c, t.reservations.c
        for id in self.values(ipam.id, ipam.neutron_subnet_id, subnet_id):
            return set(self.values(held.ip_address, held.ipam_subnet_id, id))
        return None

    def lacks_reservation(self, subnet_id: str, address: str) -> bool:
        reserved = self.reserved(subnet_id)
        return reserved is not None and address not in reserved

    def ports_with(self, key: sql.Column, id: str) -> list[r.UsedPort]:
        """Return the ports that have the id in a column of any table."""
        if (key, id) not in self._selections:
            these = has(key, id)
            count = sql.select(sa.func.count()).select_from(t.ports)
            if (self.db.execute(count.where(these)).scalar() or 0) > LIMIT:
                raise TooMany
            self._selections[key, id] = self._read_ports(these)
        return self._selections[key, id]

    def has_more(self, key: sql.Column, id: str) -> bool:
        """Return whether ports_with() leaves some out."""
        return False

    def holders(self, subnet_id: str) -> list[r.UsedPort]:
        """Return the subnet's ports. Its network's may be read already."""
        subnet, key = self._subnets.get(subnet_id), t.addresses.c.subnet_id
        whole = (t.ports.c.network_id, subnet.network_id if subnet else '')
        if (key, subnet_id) not in self._selections and (
            whole in self._selections and not self.has_more(*whole)
        ):
            self._selections.update(
                paging.grouped(
                    ((key, id), port)
                    for port in self._selections[whole]
                    for id in {each.id for each, _ in port.addresses}
                )
            )
        return self.ports_with(key, subnet_id)

    def port(self, id: str) -> r.UsedPort:
        return self.ports([id])[0]

    def ports(self, ids: Iterable[str]) -> list[r.UsedPort]:
        ids = [id.lower() for id in ids]
        for batch in paging.batches(id for id in ids if id not in self._ports):
            self._read_ports(t.ports.c.id.in_(batch))
        return [self._ports[id] for id in ids if id in self._ports]

    def router(self, id: str) -> r.UsedRouter:
        if id not in self._routers:
            # The routers of the other ports will be asked for next.
            ids = {port.router_id or id for port in self._ports.values()}
            self._read_routers({id, *ids}.difference(self._routers))
        return self._routers[id]

    def _read_ports(self, which: sql.Condition) -> list[r.UsedPort]:
        found = self._counted(ports.find(self.db, which))
        records = [port for port in found if port.id not in self._ports]
        ids = {a.subnet_id for port in records for a in port.addresses}
        known = self._subnets
        known.update(subnets.by_id(self.db, ids - known.keys()))
        new = {
            port.id: r.UsedPort(
                kinds.PORT,
                port.id,
                port.name,
                port.project_id,
                port.created_at,
                port.network_id,
                port.device_owner,
                port.device_id,
                port.status,
                [(known[id], address) for id, address in port.addresses],
            )
            for port in records
        }
        if new:
            self._add_users(new, which)
        self._ports.update(new)
        return [self._ports[id] for id in sorted(port.id for port in found)]

    def _add_users(
        self, new: dict[str, r.UsedPort], which: sql.Condition
    ) -> None:
        def using(
            key: sql.Column,
        ) -> Iterator[tuple[r.UsedPort, r.Resource, sql.Row]]:
            for id, each, row in self._summaries(
                key, [ports.among(key, which)]
            ):
                if id in new:
                    yield new[id], each, row

        def links(key: sql.Column, *more: sql.Column) -> list[sql.Row]:
            query = sql.select(key, *more).where(ports.among(key, which))
            return [row for row in self._fetch(query) if row[0] in new]

        devices = {id: port.device_id for id, port in new.items()}
        signs, sharers = port_gate.signs(self.db, which, devices)
        for id in signs.keys() & new.keys():
            new[id].signs, new[id].sharers = (
                set(signs[id]),
                sharers.get(id, ()),
            )
        link, router = t.router_ports.c, t.routers.c
        for id, router_id, role in links(
            link.port_id, link.router_id, link.port_type
        ):
            new[id].router_id, new[id].role = router_id, role
        for id, router_id in links(router.gw_port_id, router.id):
            new[id].router_id, new[id].role = router_id, terms.GATEWAY
            new[id].is_first_gateway = True
        column = t.floating_ips.c
        for ip in self._floating_ips(
            ports.among(column.floating_port_id, which)
        ):
            if port := new.get(ip.floating_port_id):
                port.floating_ip = ip
        for ip in self._floating_ips(ports.among(column.fixed_port_id, which)):
            if port := new.get(ip.fixed_port_id or ''):
                port.floating_ips = [*port.floating_ips, ip]
        for key in (
            t.port_forwardings.c.internal_neutron_port_id,
            x.ndp_proxies.c.port_id,
        ):
            for port, each, _ in using(key):
                port.dependents = [*port.dependents, each]
        for port, each, _ in using(x.local_ips.c.local_port_id):
            port.local_ips = [*port.local_ips, each]
        for port, each, row in using(t.trunks.c.port_id):
            port.trunk = _trunk(each, row)
        subports = links(t.subports.c.port_id, t.subports.c.trunk_id)
        trunks = self.trunks(t.trunks.c.id, *{id for _, id in subports})
        by_id = {trunk.id: trunk for trunk in trunks}
        for id, trunk_id in subports:
            new[id].trunk = by_id[trunk_id]

    def _read_routers(self, ids: set[str]) -> None:
        # These two reads are bounded, and so refuse a huge router first.
        self.rows(t.routes.c.router_id, ids)
        links = self.rows(t.router_ports.c.router_id, ids)
        self.ports(link.port_id for each in links.values() for link in each)
        for batch in paging.batches(ids):
            found = self._floating_ips(t.floating_ips.c.router_id.in_(batch))
            ips = paging.grouped((ip.router_id, ip) for ip in found)
            key = x.ndp_proxies.c.router_id
            proxies = paging.grouped(
                (
                    id,
                    r.NdpProxy(
                        **vars(each),
                        port_id=row.port_id,
                        ip_address=row.ip_address,
                    ),
                )
                for id, each, row in self._summaries(key, [key.in_(batch)])
            )
            for id, router in routers.by_id(self.db, batch).items():
                self._routers[id] = r.UsedRouter(
                    kinds.ROUTER,
                    id,
                    router.name,
                    router.project_id,
                    router.created_at,
                    router,
                    router.gw_port_id,
                    sorted(router.routes),
                    self.ports(link.port_id for link in links[id]),
                    ips[id],
                    proxies[id],
                )

    def _floating_ips(self, which: sql.Condition) -> list[FloatingIp]:
        # This read is bounded, and so refuses a huge number of them first.
        ip, forwarding = t.floating_ips, t.port_forwardings
        joined = ip.outerjoin(
            forwarding, forwarding.c.floatingip_id == ip.c.id
        )
        query = sql.select(ip.c.id).select_from(joined).where(which)
        return (
            sorted(floating_ips.find(self.db, which))
            if self._fetch(query)
            else []
        )

    def _summaries(
        self, key: sql.Column, conditions: Iterable[sql.Condition]
    ) -> Iterator[tuple[str, r.Resource, sql.Row]]:
        """Yield each row's value of the key, its summary, and the row."""
        table = key.table
        # Some kinds have no name, no project or no time.
        name = next((n for n in _NAMES if n in table.c), None)
        has_time = {'created_at', 'standard_attr_id'} & set(table.c.keys())
        for row in self._rows(table, conditions):
            summary = r.Resource(
                _KINDS[table],
                row.id,
                getattr(row, name) if name else None,
                row.project_id if 'project_id' in table.c else None,
                row.created_at if has_time else None,
            )
            yield getattr(row, key.name).lower(), summary, row

    def rows(
        self, key: sql.Column, ids: Iterable[str]
    ) -> dict[str, list[sql.Row]]:
        """Return the rows by their value of the key, in lower case."""
        found = self._rows(key.table, map(key.in_, paging.batches(ids)))
        return paging.grouped((getattr(e, key.name).lower(), e) for e in found)

    def _rows(
        self, table: sql.Table, conditions: Iterable[sql.Condition]
    ) -> Iterator[sql.Row]:
        columns: list[sql.Column] = list(table.c)
        source: sa.FromClause = table
        if 'standard_attr_id' in table.c:
            columns.append(t.attributes.c.created_at)
            is_its = t.attributes.c.id == table.c.standard_attr_id
            source = table.outerjoin(t.attributes, is_its)
        # The order makes the same cloud give the same answer.
        query = sql.select(*columns).select_from(source).order_by(*table.c)
        for condition in () if table in self._absent else conditions:
            yield from self._fetch(query.where(condition))

    def _fetch(
        self, query: sql.Query, most: int | None = None
    ) -> list[sql.Row]:
        return self._counted(
            list(self.db.execute(query.limit(most)).fetchall())
        )

    def _counted(self, found: list[_T]) -> list[_T]:
        """Return what was read. A subclass may set a limit here."""
        return found


def has(key: sql.Column, id: str) -> sql.Condition:
    """Select the ports that have the id in a column of any table."""
    if key.table is t.ports:
        return key == id
    return t.ports.c.id.in_(
        sql.select(key.table.c.port_id).where(key == id).correlate(None)
    )


def _trunk(summary: r.Resource, row: sql.Row) -> r.Trunk:
    return r.Trunk(
        **vars(summary), port_id=row.port_id, admin_state_up=row.admin_state_up
    )
