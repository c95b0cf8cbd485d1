"""A snapshot is one reading of both sides.

OVN is read first, because Neutron writes it last.
"""

from __future__ import annotations

import functools
from typing import Any, Callable, Collection, Iterable, TypeVar

import sqlalchemy as sa

from neutron_consistency.checks.ovn import fault
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.clients.ovn import chassis
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import northd
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import ovn_revisions
from neutron_consistency.db.neutron import segments
from neutron_consistency.db.neutron import tables as t

T = TypeVar('T')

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
        self._ovn = cloud.ovn
        self._answers: dict[object, Any] = {}
        # These checks lack an answer of the southbound database.
        self.unread: dict[str, exceptions.Unknown] = {}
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

        def read() -> dict[str, list[sql.Row]]:
            query = sql.select(table).where(table.c.port_id == t.ports.c.id)
            found = self.db.fetch(
                query.where(t.ports.c.network_id == network_id)
            )
            return paging.grouped((row.port_id, row) for row in found)

        return self._remembered((table.name, network_id), read)

    def by_id(
        self, table: str, only: Collection[str] | None
    ) -> dict[str, list[str]]:
        """Return the UUIDs of switches or routers, by Neutron's ids."""
        names = None if only is None else ovn.row_names(only)
        rows = self.north.named(table, 'name', names)
        found = ((ovn.id_in(row.name), row.uuid) for row in rows)
        return dict(paging.grouped((id, uuid) for id, uuid in found if id))

    def labelled(
        self,
        table: str,
        columns: str,
        key: str,
        values: Collection[str] | None,
        at_once: int = 500,
    ) -> Iterable[Row]:
        """Return at least the rows that have one of the values in that key."""
        if values is None or len(values) > ovsdb.FEW:
            return self.north.walk(table, columns, at_once)
        clauses = (ovn.has_external_id(key, value) for value in values)
        return self.north.any_of(table, columns, clauses)

    def writes_sets(self, id: str) -> bool:
        """Return whether Neutron has given this address group to OVN."""
        return self._remembered(
            (ovn.SET, id),
            lambda: bool(
                self.db.ask(ovn_revisions.given, 'address_groups', [id])
                or self.row(ovn.SET, 'name', ovn.set_name(id, 4))
            ),
        )

    @functools.cached_property
    def writes_stateless(self) -> bool:
        """Return False if Neutron makes stateless groups stateful in OVN."""
        if self.db.ask(surely_writes_stateless):
            return True
        clause = ['action', '==', 'allow-stateless']
        return bool(self.north.select(ovn.ACL, '_uuid', clause))

    @functools.cached_property
    def localnet_ports(self) -> set[str]:
        rows = self.north.select(ovn.PORT, '_uuid', ['type', '==', 'localnet'])
        return {row.uuid for row in rows}

    def row(self, table: str, columns: str, name: str) -> Row | None:
        return self._first(
            (table, columns, name),
            lambda: self.north.named(table, columns, [name]),
        )

    def dhcp_of_subnet(self, subnet_id: str) -> Row | None:
        """Return the DHCP options that the subnet's ports share."""

        def read() -> Iterable[Row]:
            rows = self.labelled(ovn.DHCP, '', 'subnet_id', [subnet_id])
            return (row for row in rows if 'port_id' not in row.external_ids)

        return self._first(('subnet', subnet_id), read)

    def dhcp_row(self, uuid: str) -> Row | None:
        return self._first(uuid, lambda: self.north.get(ovn.DHCP, '', [uuid]))

    def _first(
        self, key: object, read: Callable[[], Iterable[Row]]
    ) -> Row | None:
        if key not in self._answers:
            self._answers[key] = next(iter(read()), None)
        return self._answers[key]

    def segments_of(self, network_id: str) -> list[segments.Segment]:
        return self._remembered(
            ('segments', network_id),
            lambda: self.db.ask(segments.of_networks, [network_id]),
        )

    def once(self, query: sql.Query, key: str) -> list[sql.Row]:
        """Return the query's rows. The key tells apart its parameters."""
        return self._remembered(
            (str(query), key), lambda: self.db.fetch(query)
        )

    def chassis_group(
        self, column: str, key: str | None
    ) -> tuple[str, list[str]]:
        """Return a group's name and its chassis, with the active one first."""

        def read() -> tuple[str, list[str]]:
            value = ovsdb.reference(key or '') if column == '_uuid' else key
            clause = [column, '==', value]
            for row in self.north.select(ovn.CHASSIS_GROUP, '', clause):
                members = self.north.get(
                    'HA_Chassis', '', row.all('ha_chassis')
                )
                ranked = sorted(members, key=lambda m: -m.one('priority'))
                return row.name, [each.one('chassis_name') for each in ranked]
            return '', []

        return self._remembered((column, key), read) if key else ('', [])

    def gateway_chassis(self) -> dict[str, frozenset[str]]:
        """Return the physnets of each chassis that may host a gateway."""
        every = self._chassis(fault.DIFFERENT)
        return {each.name: each.physnets for each in every if each.is_gateway}

    def _chassis(self, check: str) -> list[chassis.Chassis]:
        return self._from_south(check, chassis.every) or []

    def is_claimed(self, port_id: str) -> bool | None:
        """Return whether a chassis has the port up, or None if unknown."""
        name = port_id if self._is_one_of_few('claimed') else None
        found = self._from_south(fault.DOWN, northd.claimed, name)
        return None if found is None else port_id in found

    def is_alive(self, host: str | None) -> bool:
        every = self._chassis(fault.DOWN)
        return any(each.host == host and each.is_alive for each in every)

    def is_up(self, port_id: str) -> bool:
        """Return whether the northbound database has the port up."""
        name = port_id if self._is_one_of_few('up') else None
        where: list[ovsdb.Clause] = [['up', '==', True]]
        where += [['name', '==', name]] if name else []
        return port_id in self._remembered(
            ('up', name),
            lambda: {
                r.name for r in self.north.select(ovn.PORT, 'name', *where)
            },
        )

    def is_load_balanced(self, address: str) -> bool:
        """Return whether the address is a member of an OVN load balancer."""

        def read() -> str:
            rows = self.north.walk(ovn.BALANCER, 'external_ids')
            labels = (
                pair for row in rows for pair in row.external_ids.items()
            )
            return ' '.join(v for k, v in labels if k.startswith('pool_'))

        return f'_{address}:' in self._remembered('members', read)

    def _is_one_of_few(self, question: str) -> bool:
        self._answers[question] = self._answers.get(question, 0) + 1
        return self._answers[question] <= ovsdb.FEW

    def _from_south(
        self, check: str, read: Callable[..., T], *arguments: object
    ) -> T | None:
        """Only that check fails if the southbound database gives no answer."""
        try:
            key = (read, *arguments)
            return self._remembered(key, lambda: read(self._ovn, *arguments))
        except exceptions.Unknown as error:
            self.unread[check] = error
            return None

    def _remembered(self, key: object, read: Callable[[], T]) -> T:
        if key not in self._answers:
            self._answers[key] = read()
        return self._answers[key]

    def groups_of(self, ports: list[str]) -> dict[str, tuple[str, ...]]:
        """Return the names of Neutron's groups that have each switch port."""
        if self._members is None and len(ports) <= ovsdb.FEW:
            clauses = (ovsdb.refers_to('ports', p) for p in ports)
            found = self.north.search(ovn.GROUP, 'name external_ids', clauses)
            return {
                port: tuple(row.name for row in rows if is_neutrons(row))
                for port, rows in zip(ports, found)
            }
        if self._members is None:
            self._members = {}
            columns = 'name external_ids ports'
            for row in self.north.walk(ovn.GROUP, columns, _GROUPS_AT_ONCE):
                if is_neutrons(row):
                    self._add_members(row)
        return self._members

    def _add_members(self, group: Row) -> None:
        """Most ports have the same groups, and so share one tuple."""
        members, ports = self._members, group.all('ports')
        assert members is not None
        earlier = list(map(members.get, ports))
        later = {old: (*(old or ()), group.name) for old in set(earlier)}
        members.update(zip(ports, map(later.__getitem__, earlier)))
