"""Ports' addresses and IPAM's reservations match, one to one.

Both address queries are driven from ipamsubnets: its neutron_subnet_id has no
index, so any other order is quadratic. They match on subnet and address,
since projects reuse the same CIDRs.
"""

from __future__ import annotations

import abc
import ipaddress
import sys
from typing import Iterator

import sqlalchemy as sa

from neutron_consistency.actions import ipam as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.ipam import subnets
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import reservations
from neutron_consistency.db.neutron import tables as t

_SUBNET_ID = t.ipam_subnets.c.neutron_subnet_id
_RESERVATION_IN_SUBNET = t.reservations.c.ipam_subnet_id == t.ipam_subnets.c.id
_ADDRESS_IN_SUBNET = t.addresses.c.subnet_id == _SUBNET_ID
_SAME_ADDRESS = t.addresses.c.ip_address == t.reservations.c.ip_address


def _canonical(address: str) -> str:
    try:
        return str(ipaddress.ip_address(address))
    except ValueError:
        return address


class _AddressCheck(base.Check):
    @abc.abstractmethod
    def _mismatches(self) -> sql.Query:
        """The query: ipam_subnet_id, subnet_id, ip_address, and any more."""

    @abc.abstractmethod
    def _counterparts(self, row: sql.Row) -> sql.Query:
        """The query for the other side's addresses in a row's subnet."""

    @abc.abstractmethod
    def _report(self, row: sql.Row, subnet: sql.Row) -> finding.Finding: ...

    def find(self, scan: base.Scan) -> Iterator[finding.Finding]:
        deployment.require_internal_ipam(scan.conf)
        query = self._mismatches()
        for dialect in ('mysql', 'mariadb'):
            query = query.prefix_with('STRAIGHT_JOIN', dialect=dialect)
            # Its index by subnet keeps one subnet's look-ups together.
            query = query.with_hint(
                t.addresses, 'IGNORE INDEX (PRIMARY)', dialect
            )
        for page in subnets.pages(scan):
            with scan.db.read() as db:
                rows = list(db.execute(query.where(page)))
                rows = list(self._in_every_spelling(db, rows))
                existing = subnets.by_id(db, {row.subnet_id for row in rows})
            rows.reverse()
            while rows:  # each row makes room for its finding
                row = rows.pop()
                # The record of a deleted subnet is one finding of its own.
                if row.subnet_id in existing:
                    yield self._report(row, existing[row.subnet_id])

    def _in_every_spelling(
        self, db: sql.Connection, rows: list[sql.Row]
    ) -> Iterator[sql.Row]:
        """An old or hand-made row may spell an IPv6 address another way."""
        others: dict[str, set[str]] = {}
        for row in rows:
            if ':' in row.ip_address:
                if row.subnet_id not in others:
                    found = db.execute(self._counterparts(row))
                    others[row.subnet_id] = {_canonical(r[0]) for r in found}
                if _canonical(row.ip_address) in others[row.subnet_id]:
                    continue
            yield row

    @staticmethod
    def _select(*columns: sql.Column) -> sql.Query:
        return sql.select(
            t.ipam_subnets.c.id.label('ipam_subnet_id'),
            _SUBNET_ID.label('subnet_id'),
            *columns,
        )


class LeakedAddress(_AddressCheck):
    """A reserved address belongs to a port."""

    name = 'ipam-leaked-address'
    resource_type = 'subnet'

    def _mismatches(self) -> sql.Query:
        tables = t.ipam_subnets.join(
            t.reservations, _RESERVATION_IN_SUBNET
        ).outerjoin(t.addresses, sa.and_(_ADDRESS_IN_SUBNET, _SAME_ADDRESS))
        return (
            self._select(t.reservations.c.ip_address)
            .select_from(tables)
            .where(t.addresses.c.subnet_id.is_(None))
        )

    def _counterparts(self, row: sql.Row) -> sql.Query:
        return sql.select(t.addresses.c.ip_address).where(
            t.addresses.c.subnet_id == row.subnet_id
        )

    def _report(self, row: sql.Row, subnet: sql.Row) -> finding.Finding:
        return self.finding(
            (subnet.id, row.ip_address),
            f'{row.ip_address} is reserved in '
            f'{text.named("subnet", subnet.id, subnet.name)}, but no port '
            'has it.',
            actions.ReleaseAddress(
                # One copy of the id, for however many leaks a subnet has.
                reservations.Reservation(
                    sys.intern(row.ipam_subnet_id), subnet.id, row.ip_address
                )
            ),
            resource_id=subnet.id,
            ip_address=row.ip_address,
            **subnets.place(subnet),
        )


class UnreservedAddress(_AddressCheck):
    """A port's address is reserved."""

    name = 'ipam-unreserved-address'
    resource_type = 'port'

    def _mismatches(self) -> sql.Query:
        tables = t.ipam_subnets.join(
            t.addresses, _ADDRESS_IN_SUBNET
        ).outerjoin(
            t.reservations, sa.and_(_RESERVATION_IN_SUBNET, _SAME_ADDRESS)
        )
        # A subquery, so that the scan itself stays within the indexes.
        owner = t.addresses.alias('owner')
        port_id = sql.scalar(
            sql.select(owner.c.port_id)
            .where(owner.c.subnet_id == t.addresses.c.subnet_id)
            .where(owner.c.ip_address == t.addresses.c.ip_address)
            .limit(1)
        )
        return (
            self._select(t.addresses.c.ip_address, port_id.label('port_id'))
            .select_from(tables)
            .where(t.reservations.c.ip_address.is_(None))
        )

    def _counterparts(self, row: sql.Row) -> sql.Query:
        return sql.select(t.reservations.c.ip_address).where(
            t.reservations.c.ipam_subnet_id == row.ipam_subnet_id
        )

    def _report(self, row: sql.Row, subnet: sql.Row) -> finding.Finding:
        return self.finding(
            (subnet.id, row.ip_address, row.port_id),
            f'Port {row.port_id} has {row.ip_address} in '
            f'{text.named("subnet", subnet.id, subnet.name)}, but IPAM thinks '
            'it free.',
            actions.ReserveAddress(
                reservations.Reservation(
                    row.ipam_subnet_id, subnet.id, row.ip_address
                )
            ),
            resource_id=row.port_id,
            port_id=row.port_id,
            ip_address=row.ip_address,
            **subnets.place(subnet),
        )
