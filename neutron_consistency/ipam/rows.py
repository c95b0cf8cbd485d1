"""This module has the database count one subnet's reservations.

An address is stored as text, and the databases share no function that makes
it a number. But addresses that differ only in their last two characters lie
in the same block of 256, so the text is enough to count them by. Where a
number can be had, it is three times as fast.

The status is not read. A row of any status makes its address impossible to
reserve, and without the status MySQL reads the index alone.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import netaddr
import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import tables as t

_address = t.reservations.c.ip_address
_length = sa.func.length(_address)


class Group(NamedTuple):
    """A group is the reservations of one block of addresses."""

    first: str
    last: str
    size: int


class Rows:
    def __init__(
        self, db: sql.Connection, ipam_subnet_id: str, *, ipv6: bool
    ) -> None:
        self._db = db
        self._ipv6 = ipv6
        self._in_subnet = t.reservations.c.ipam_subnet_id == ipam_subnet_id

    def groups(self) -> list[Group]:
        query = self._select(
            sa.func.min(_address), sa.func.max(_address), sa.func.count()
        ).group_by(sa.func.substr(_address, 1, _length - 2))
        # As text, ::1:0 is near ::100, though the addresses are far apart.
        if self._ipv6:
            query = query.group_by(_address.like('%:_'))
        return [Group(*row) for row in self._db.execute(query)]

    def around(self, groups: list[Group]) -> list[str]:
        """Return the addresses of these groups, and perhaps some others.

        They are found by range, since an old row may spell its IPv6 address
        in any way.
        """
        ranges = (
            sa.and_(_address.between(first, last), _length == len(first))
            for first, last, _ in groups
        )
        query = self._select(_address).where(sa.or_(*ranges))
        return [row[0] for row in self._db.execute(query)]

    def has(self, address: str) -> bool:
        query = self._select(_address).where(_address == address)
        return bool(self._db.execute(query).fetchall())

    def _select(self, *columns: sql.Column) -> sql.Query:
        return sql.select(*columns).where(self._in_subnet)


class _MysqlIpv4Rows(Rows):
    """Each group is a whole block."""

    def groups(self) -> list[Group]:
        block = sa.func.inet_aton(_address).op('>>')(8).label('block')
        query = self._select(block, sa.func.count()).group_by(block)
        found = []
        for number, size in self._db.execute(query):
            first = str(netaddr.IPAddress(number << 8, 4))
            found.append(Group(first, f'{first[:-1]}255', size))
        return found

    def around(self, groups: list[Group]) -> list[str]:
        (block,) = groups
        inside = _address.like(f'{block.first[:-1]}%')
        query = self._select(_address).where(inside)
        return [row[0] for row in self._db.execute(query)]


def of(session: Any, ipam_subnet_id: str, versions: set[int]) -> Rows:
    """Return the subnet's rows, given the IP versions of its pools."""
    can_count = sql.is_mysql(session) and versions == {4}
    kind = _MysqlIpv4Rows if can_count else Rows
    return kind(session, ipam_subnet_id, ipv6=versions != {4})
