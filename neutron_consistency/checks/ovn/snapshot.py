"""A snapshot is one reading of both sides.

OVN is read first, because Neutron writes it last.
"""

from __future__ import annotations

import collections
import functools
from typing import Collection, Iterable

import sqlalchemy as sa

from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import ovn_revisions
from neutron_consistency.db.neutron import tables as t

# For more than this, reading a whole table is cheaper than searching it.
FEW = 40
# A port group's set of ports is long, so few are read at once.
_GROUPS_AT_ONCE = 50


def is_neutrons(group: Row) -> bool:
    """Return whether the port group is a security group's, or the drop group.

    FWaaS names its groups in the same way, but gives them other external_ids.
    """
    return group.name in (
        ovn.DROP_GROUP,
        ovn.group_name(group.external_ids.get(ovn.GROUP_ID, '')),
    )


def surely_writes_stateless(db: sql.Connection) -> bool:
    """Return whether this Neutron writes stateless ACLs.

    Every release that has local IPs does.
    """
    return x.local_ips.name in sa.inspect(db).get_table_names()


class Snapshot:
    def __init__(self, cloud: Cloud) -> None:
        self.conf, self.db, self.north = cloud.conf, cloud.db, cloud.ovn.north
        self._groups: dict[str, Row | None] = {}
        self._served: dict[str, bool] = {}
        self._sets: dict[str, bool] = {}
        self._port_rows: dict[tuple[str, str], dict[str, list[sql.Row]]] = {}
        self._members: dict[str, tuple[str, ...]] | None = None

    @property
    def has_security_groups(self) -> bool:
        return self.conf.SECURITYGROUP.enable_security_group

    def has_table(self, table: sql.Table) -> bool:
        return table.name in self._table_names

    @functools.cached_property
    def _table_names(self) -> list[str]:
        return self.db.ask(lambda db: sa.inspect(db).get_table_names())

    def ids(
        self, column: sql.Column, only: Collection[str] | None
    ) -> set[str]:
        """Return the column's values in Neutron: all, or those in `only`."""
        query = sql.select(column)
        if only is None:
            return {row[0] for row in self.db.fetch(query)}
        return {
            row[0]
            for batch in paging.batches(only)
            for row in self.db.fetch(query.where(column.in_(batch)))
        }

    def rows_of(
        self, table: sql.Table, network_id: str
    ) -> dict[str, list[sql.Row]]:
        """Return the table's rows for a network's ports, by their port_id."""
        key = table.name, network_id
        if key not in self._port_rows:
            query = sql.select(table).where(
                table.c.port_id == t.ports.c.id,
                t.ports.c.network_id == network_id,
            )
            found = self.db.fetch(query)
            self._port_rows[key] = paging.grouped(
                (r.port_id, r) for r in found
            )
        return self._port_rows[key]

    def named(
        self, table: str, columns: str, names: Collection[str] | None
    ) -> Iterable[Row]:
        if names is not None and len(names) <= FEW:
            clauses = (['name', '==', name] for name in names)
            found = self.north.search(table, columns, clauses)
            return [row for rows in found for row in rows]
        rows = self.north.walk(table, columns)
        return (row for row in rows if names is None or row.name in names)

    def by_id(
        self, table: str, only: Collection[str] | None
    ) -> dict[str, list[str]]:
        """Return the UUIDs of switches or routers, by Neutron's ids."""
        names = (
            None if only is None else {ovn.NEUTRON_PREFIX + id for id in only}
        )
        found = collections.defaultdict(list)
        for row in self.named(table, 'name', names):
            if id := ovn.id_in(row.name):
                found[id].append(row.uuid)
        return dict(found)

    def with_external_ids(self, row: Row) -> Row:
        """Add its external_ids to a row that was read without them."""
        if 'external_ids' not in row.columns:
            row.columns['external_ids'] = ovsdb.map_of({})
            for more in self.north.get(row.table, 'external_ids', [row.uuid]):
                row.columns.update(more.columns)
        return row

    def writes_sets(self, id: str) -> bool:
        """Return whether Neutron has given this address group to OVN."""
        if id not in self._sets:
            self._sets[id] = bool(
                self.db.ask(ovn_revisions.given, 'address_groups', [id])
            ) or any(self.named(ovn.SET, 'name', [ovn.set_name(id, 4)]))
        return self._sets[id]

    @functools.cached_property
    def writes_stateless(self) -> bool:
        """Return False if Neutron makes stateless groups stateful in OVN."""
        if self.db.ask(surely_writes_stateless):
            return True
        clause = ['action', '==', 'allow-stateless']
        return bool(self.north.select(ovn.ACL, '_uuid', clause))

    def group(self, name: str) -> Row | None:
        if name not in self._groups:
            rows = self.named(ovn.GROUP, 'name', [name])
            self._groups[name] = next(iter(rows), None)
        return self._groups[name]

    def has_dhcp(self, subnet_id: str) -> bool:
        """Return whether OVN has DHCP options that give out its addresses.

        Neutron does not link older ports to a new, stateless subnet's row.
        """
        if subnet_id not in self._served:
            clause = ovn.has_external_id('subnet_id', subnet_id)
            rows = self.north.select(ovn.DHCP, 'external_ids options', clause)
            self._served[subnet_id] = any(
                'port_id' not in row.external_ids
                and 'dhcpv6_stateless' not in row.map('options')
                for row in rows
            )
        return self._served[subnet_id]

    def groups_of(self, ports: list[str]) -> dict[str, tuple[str, ...]]:
        """Return the names of Neutron's groups that have each switch port."""
        if self._members is None and len(ports) <= FEW:
            clauses = (
                ['ports', 'includes', ovsdb.reference(p)] for p in ports
            )
            found = self.north.search(ovn.GROUP, 'name external_ids', clauses)
            return {
                port: tuple(row.name for row in rows if is_neutrons(row))
                for port, rows in zip(ports, found)
            }
        if self._members is None:
            members: dict[str, tuple[str, ...]] = {}
            columns = 'name external_ids ports'
            for row in self.north.walk(ovn.GROUP, columns, _GROUPS_AT_ONCE):
                if is_neutrons(row):
                    for port in row.all('ports'):
                        members[port] = (*members.get(port, ()), row.name)
            self._members = members
        return self._members
