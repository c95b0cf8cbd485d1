"""Ports' addresses and IPAM's reservations match, one to one.

Both address queries are driven from ipamsubnets: its neutron_subnet_id has no
index, so any other order is quadratic. They match on subnet and address,
since projects reuse the same CIDRs.
"""

from __future__ import annotations

import abc
import contextlib
import sys
from typing import ClassVar, Iterator

import netaddr
import sqlalchemy as sa

from neutron_consistency.actions import ipam as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.ipam import subnets
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import reservations
from neutron_consistency.db.neutron import subnets as subnet_records
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

_ipam = t.ipam_subnets.c
_IN_SUBNET = {
    t.reservations: t.reservations.c.ipam_subnet_id == _ipam.id,
    t.addresses: t.addresses.c.subnet_id == _ipam.neutron_subnet_id,
}
_SAME_ADDRESS = t.addresses.c.ip_address == t.reservations.c.ip_address
# With a subquery, the scan itself needs only the indexes.
_owner = t.addresses.alias('owner')
_PORT_ID = sql.scalar(
    sql.select(_owner.c.port_id)
    .where(_owner.c.subnet_id == t.addresses.c.subnet_id)
    .where(_owner.c.ip_address == t.addresses.c.ip_address)
    .limit(1)
)


def canonical(address: str) -> str:
    """Return the address as Neutron spells it."""
    with contextlib.suppress(netaddr.AddrFormatError, ValueError):
        return str(netaddr.IPAddress(address))
    return address


class _AddressCheck(base.Check):
    """This finds the addresses that one table has, and the other lacks."""

    has: ClassVar[sql.Table]
    lacks: ClassVar[sql.Table]
    more_columns: ClassVar[tuple[sql.Column, ...]] = ()

    @abc.abstractmethod
    def _report(
        self, row: sql.Row, subnet: subnet_records.Subnet
    ) -> Finding: ...

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        deployment.require_internal_ipam(scan.conf)
        has, lacks = self.has, self.lacks
        tables = t.ipam_subnets.join(has, _IN_SUBNET[has]).outerjoin(
            lacks, sa.and_(_IN_SUBNET[lacks], _SAME_ADDRESS)
        )
        query = sql.select(*_ipam, has.c.ip_address, *self.more_columns)
        query = query.select_from(tables).where(lacks.c.ip_address.is_(None))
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
                ids = {row.neutron_subnet_id for row in rows}
                existing = subnet_records.by_id(db, ids)
            rows.reverse()
            # Each row is released as its finding is made, to save memory.
            while rows:
                row = rows.pop()
                # A subnet that only IPAM has is one finding of its own.
                if subnet := existing.get(row.neutron_subnet_id):
                    yield self._report(row, subnet)

    def _in_every_spelling(
        self, db: sql.Connection, rows: list[sql.Row]
    ) -> Iterator[sql.Row]:
        """Yield the rows whose address the other table lacks in any spelling.

        An old or hand-made row may spell an IPv6 address another way.
        """
        query = sql.select(self.lacks.c.ip_address).where(
            _IN_SUBNET[self.lacks]
        )
        others: dict[str, set[str]] = {}
        for row in rows:
            if ':' in row.ip_address:
                if row.id not in others:
                    found = db.execute(query.where(_ipam.id == row.id))
                    others[row.id] = {canonical(r[0]) for r in found}
                if canonical(row.ip_address) in others[row.id]:
                    continue
            yield row


class LeakedAddress(_AddressCheck):
    """A reserved address belongs to a port."""

    name = 'ipam-leaked-address'
    resource_type = 'subnet'
    has, lacks = t.reservations, t.addresses

    def _report(self, row: sql.Row, subnet: subnet_records.Subnet) -> Finding:
        return self.finding(
            (subnet.id, row.ip_address),
            f'{row.ip_address} is reserved in '
            f'{text.named("subnet", subnet.id, subnet.name)}, but no port '
            'has it.',
            actions.ReleaseAddress(
                # All the leaks of a subnet share one copy of its id.
                reservations.Reservation(
                    sys.intern(row.id), subnet.id, row.ip_address
                )
            ),
            resource_id=subnet.id,
            ip_address=row.ip_address,
            addresses=[canonical(row.ip_address)],
            **subnets.place(subnet),
        )


class UnreservedAddress(_AddressCheck):
    """A port's address is reserved."""

    name = 'ipam-unreserved-address'
    resource_type = 'port'
    has, lacks = t.addresses, t.reservations
    more_columns = (_PORT_ID.label('port_id'),)

    def _report(self, row: sql.Row, subnet: subnet_records.Subnet) -> Finding:
        return self.finding(
            (subnet.id, row.ip_address, row.port_id),
            f'Port {row.port_id} has {row.ip_address} in '
            f'{text.named("subnet", subnet.id, subnet.name)}, but IPAM thinks '
            'it free.',
            actions.ReserveAddress(
                reservations.Reservation(row.id, subnet.id, row.ip_address)
            ),
            resource_id=row.port_id,
            port_id=row.port_id,
            ip_address=row.ip_address,
            addresses=[canonical(row.ip_address)],
            **subnets.place(subnet),
        )
