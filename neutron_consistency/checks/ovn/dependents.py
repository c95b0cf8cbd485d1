"""This module finds a live port that depends on a leftover row.

If Neutron's database has gone back to a backup, the rows that look left over
are those of servers that still run.
"""

from __future__ import annotations

from typing import Iterable, Iterator

from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.db.neutron import ovn_revisions
from neutron_consistency.db.neutron import tables as t

_COLUMNS = 'name type up'


class Dependents:
    """This reads the ports of each switch and port group only once."""

    def __init__(self, snapshot: Snapshot) -> None:
        self._snapshot, self._north = snapshot, snapshot.north
        self._live: dict[str, set[str]] = {}
        self._matches: list[str] | None = None

    def warning(self, row: Row, owner_id: str) -> str | None:
        """Return why it may do harm to remove that resource's row."""
        if row.table == ovn.PORT and ovn.is_live(row):
            return f'port {row.name} is up on a chassis, so something uses it'
        if row.table == ovn.SET and self._is_in_an_acl(row.name):
            return 'an ACL still names this set, so it may be in use'
        names = self._live_ports(row)
        # Such a row opens traffic. If Neutron knows its resource, it has meant
        # to close that traffic, at least for the ports that it knows.
        if row.table in (
            ovn.ACL,
            ovn.NAT,
            ovn.ROUTE,
            ovn.BALANCER,
        ) and self._snapshot.db.ask(ovn_revisions.is_known, owner_id):
            names = names - self._snapshot.ids(t.ports.c.id, names)
        if not names:
            return None
        return (
            f'port {min(names)} is up on a chassis and depends on this row, '
            'so it may be in use'
        )

    def _live_ports(self, row: Row) -> set[str]:
        if row.table == ovn.DHCP:
            clauses = (
                ovsdb.refers_to(f'dhcpv{v}_options', row.uuid) for v in (4, 6)
            )
            return _live(self._north.any_of(ovn.PORT, _COLUMNS, clauses))
        if row.table == ovn.NAT and (
            id := row.external_ids.get(ovn.FIXED_PORT)
        ):
            return _live(self._north.named(ovn.PORT, _COLUMNS, [id]))
        return set().union(*map(self._members, self._holders(row)))

    def _holders(self, row: Row) -> Iterable[Row]:
        """Return the switches or port groups whose ports the row serves."""
        if row.table in (ovn.SWITCH, ovn.GROUP):
            return [row]
        if row.table == ovn.ACL:
            return self._north.holders(ovn.GROUP, 'acls', row)
        if row.table == ovn.PORT and row.one('type') in ('router', 'localnet'):
            return self._north.holders(ovn.SWITCH, 'ports', row)
        if row.table == ovn.ROUTER:
            return self._behind([row])
        if row.table == ovn.ROUTER_PORT:
            # A gateway serves all the networks behind its router.
            own = list(self._switches([row]))
            return own or self._behind(
                self._north.holders(ovn.ROUTER, 'ports', row)
            )
        if column := ovn.ROUTER_COLUMNS.get(row.table):
            return self._behind(self._north.holders(ovn.ROUTER, column, row))
        return []

    def _behind(self, routers: list[Row]) -> Iterator[Row]:
        uuids = [uuid for router in routers for uuid in self._ports(router)]
        return self._switches(
            self._north.get(ovn.ROUTER_PORT, 'external_ids', uuids)
        )

    def _switches(self, router_ports: Iterable[Row]) -> Iterator[Row]:
        """Yield the switches of these router ports, but no external one."""
        names = (row.external_ids.get(ovn.NETWORK, '') for row in router_ports)
        ids = set(filter(None, map(ovn.id_in, names)))
        ids -= self._snapshot.ids(t.external_networks.c.network_id, ids)
        yield from self._north.named(ovn.SWITCH, 'name', ovn.row_names(ids))

    def _ports(self, parent: Row) -> list[str]:
        found = self._north.get(parent.table, 'ports', [parent.uuid])
        return [uuid for row in found for uuid in row.all('ports')]

    def _members(self, holder: Row) -> set[str]:
        if holder.uuid not in self._live:
            ports = self._north.get(ovn.PORT, _COLUMNS, self._ports(holder))
            self._live[holder.uuid] = _live(ports)
        return self._live[holder.uuid]

    def _is_in_an_acl(self, set_name: str) -> bool:
        if self._matches is None:
            matches = (
                r.one('match') for r in self._north.walk(ovn.ACL, 'match')
            )
            self._matches = [match for match in matches if '$ag_' in match]
        return any(f'${set_name}' in match for match in self._matches)


def _live(ports: Iterable[Row]) -> set[str]:
    return {port.name for port in ports if ovn.is_live(port)}
