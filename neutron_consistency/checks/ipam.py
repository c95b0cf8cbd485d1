"""Ports' addresses and IPAM's reservations match, one to one.

Both address queries are driven from ipamsubnets: its neutron_subnet_id has no
index, so any other order is quadratic. They match on subnet and address,
since projects reuse the same CIDRs.
"""

from __future__ import annotations

import abc
import ipaddress
from typing import Iterable, Iterator, TypedDict

import sqlalchemy as sa

from neutron_consistency import constants
from neutron_consistency import deployment
from neutron_consistency import finding
from neutron_consistency import text
from neutron_consistency.actions import ipam as actions
from neutron_consistency.actions import ipam_rebuilding
from neutron_consistency.checks import base
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import allocation_pools
from neutron_consistency.db.neutron import reservations
from neutron_consistency.db.neutron import tables as t

_SUBNETS_PER_PAGE = 1000

_SUBNET_ID = t.ipam_subnets.c.neutron_subnet_id
_RESERVATION_IN_SUBNET = t.reservations.c.ipam_subnet_id == t.ipam_subnets.c.id
_ADDRESS_IN_SUBNET = t.addresses.c.subnet_id == _SUBNET_ID
_SAME_ADDRESS = t.addresses.c.ip_address == t.reservations.c.ip_address


def subnets_by_id(
    db: sql.Connection, ids: Iterable[str]
) -> dict[str, sql.Row]:
    query = sql.select(*t.subnets.c)
    return {
        row.id: row
        for batch in paging.batches(ids)
        for row in db.execute(query.where(t.subnets.c.id.in_(batch)))
    }


class Place(TypedDict):
    project_id: str
    network_id: str
    subnet_id: str


def place(subnet: sql.Row) -> Place:
    return {
        'project_id': subnet.project_id,
        'network_id': subnet.network_id,
        'subnet_id': subnet.id,
    }


def record_pages(scan: base.Scan) -> Iterator[sql.Condition]:
    if scan.scope.subnet_id:
        yield _SUBNET_ID.in_([scan.scope.subnet_id])
    elif scan.scope.network_id:
        its_subnets = sql.select(t.subnets.c.id).where(
            t.subnets.c.network_id == scan.scope.network_id
        )
        yield _SUBNET_ID.in_([r.id for r in scan.db.fetch(its_subnets)])
    else:
        yield from scan.pages(t.ipam_subnets.c.id, _SUBNETS_PER_PAGE)


def warning_about(own: list[allocation_pools.Pool]) -> str | None:
    """Of what would follow if IPAM were rebuilt from the subnet's pools."""
    if allocation_pools.spans(own) is None:
        return (
            "The subnet's own pools are not ranges of addresses. Correct its "
            'rows in ipallocationpools first.'
        )
    if not own:
        return 'The subnet has no pool, so IPAM would choose no address.'
    return None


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
        for page in record_pages(scan):
            with scan.db.read() as db:
                rows = list(db.execute(query.where(page)))
                rows = list(self._in_every_spelling(db, rows))
                subnets = subnets_by_id(db, {row.subnet_id for row in rows})
            for row in rows:
                # The record of a deleted subnet is one finding of its own.
                if row.subnet_id in subnets:
                    yield self._report(row, subnets[row.subnet_id])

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
                reservations.Reservation(
                    row.ipam_subnet_id, subnet.id, row.ip_address
                )
            ),
            resource_id=subnet.id,
            ip_address=row.ip_address,
            **place(subnet),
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
            **place(subnet),
        )


def _both_sides(db: sql.Connection) -> tuple[dict[str, str], set[str]]:
    """IPAM's records, and Neutron's subnets, from one snapshot."""
    records = db.execute(sql.select(t.ipam_subnets.c.id, _SUBNET_ID))
    by_id = {row[0]: row[1] for row in records}
    return by_id, {row[0] for row in db.execute(sql.select(t.subnets.c.id))}


class OrphanSubnet(base.Check):
    """IPAM's record of a subnet goes when the subnet does."""

    name = 'ipam-orphan-subnet'
    resource_type = 'subnet'

    def find(self, scan: base.Scan) -> Iterator[finding.Finding]:
        deployment.require_internal_ipam(scan.conf)
        with scan.db.read() as db:
            records, subnet_ids = _both_sides(db)
        for record_id, subnet_id in records.items():
            if subnet_id not in subnet_ids:
                yield self.finding(
                    (record_id,),
                    f'IPAM still has a record of subnet {subnet_id}, which '
                    'was deleted.',
                    actions.RemoveIpamSubnet(record_id, subnet_id),
                    resource_id=subnet_id,
                    subnet_id=subnet_id,
                )


class MissingSubnet(base.Check):
    """IPAM has a record of every subnet."""

    name = 'ipam-missing-subnet'
    resource_type = 'subnet'

    def find(self, scan: base.Scan) -> Iterator[finding.Finding]:
        deployment.require_internal_ipam(scan.conf)
        with scan.db.read() as db:
            records, subnet_ids = _both_sides(db)
            missing = subnets_by_id(
                db, sorted(subnet_ids - set(records.values()))
            )
            pools = allocation_pools.of_subnets(db, missing)
        for subnet in missing.values():
            own = pools[subnet.id]
            can_rebuild = allocation_pools.spans(own) is not None
            rebuild = ipam_rebuilding.RebuildIpamSubnet(subnet.id, own)
            yield self.finding(
                (subnet.id,),
                text.sentences(
                    'IPAM has no record of '
                    f'{text.named("subnet", subnet.id, subnet.name)}, so no '
                    'port can get an address there. If ipam_driver was '
                    'changed by mistake, change it back. Otherwise the '
                    "record can be rebuilt from the subnet's pools and ports.",
                    warning_about(own),
                ),
                *([rebuild] if can_rebuild else []),
                resource_id=subnet.id,
                repair_class=constants.APPROVAL,
                revision=finding.derive_id(own),
                **place(subnet),
            )
