"""This inventory reads one page of a project's ports, and counts the rest."""

from __future__ import annotations

from typing import NamedTuple, TypeVar

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.explain import answer
from neutron_consistency.explain import inventory
from neutron_consistency.explain import resources as r

PAGE = 100
MOST_ROWS = 10_000

_T = TypeVar('_T')
_port = t.ports.c


class Unread(NamedTuple):
    """These are the numbers of ports that were not read."""

    own: int = 0
    others: int = 0


class FirstPage(inventory.Inventory):
    """Each method raises TooMany once MOST_ROWS rows have been read."""

    def __init__(self, db: sql.Connection, project_id: str) -> None:
        super().__init__(db)
        self._is_own = _is_of(project_id)
        self._rows_left, self._room = MOST_ROWS, PAGE
        self._cut: set[tuple[sql.Column, str]] = set()

    def ports_with(self, key: sql.Column, id: str) -> list[r.UsedPort]:
        if (key, id) not in self._selections:
            self._read_page(key, id, sa.false())
        return self._selections[key, id]

    def has_more(self, key: sql.Column, id: str) -> bool:
        self.ports_with(key, id)
        return (key, id) in self._cut

    def lacks_reservation(self, subnet_id: str, address: str) -> bool:
        ipam, held = t.ipam_subnets.c, t.reservations.c
        is_held = sql.exists(
            t.reservations,
            held.ipam_subnet_id == ipam.id,
            held.ip_address == address,
        )
        query = sql.select(ipam.id).where(ipam.neutron_subnet_id == subnet_id)
        return bool(self._fetch(query.where(~is_held)))

    def open(
        self, key: sql.Column, id: str, blocks: sql.Condition
    ) -> dict[str, Unread]:
        """Fill the page, blockers first. Count the other ports by role."""
        read = self._read_page(key, id, blocks)
        if (key, id) not in self._cut:
            return {}
        own, blocking = _flag(self._is_own), _flag(blocks)
        sums = map(sa.func.sum, (own * blocking, own, blocking))
        query = sql.select(*sums, sa.func.count()).select_from(t.ports)
        (row,) = self._fetch(query.where(inventory.has(key, id)))
        own_blockers, owned, blockers, total = (int(n or 0) for n in row)
        own_rest = owned - own_blockers
        return {
            answer.BLOCKER: Unread(
                own_blockers - read.count(True), blockers - own_blockers
            ),
            answer.AUTOMATIC: Unread(
                own_rest - read.count(False), total - blockers - own_rest
            ),
        }

    def _read_page(
        self, key: sql.Column, id: str, blocks: sql.Condition
    ) -> list[bool]:
        """Return whether each port of the page blocks."""
        own, first = _flag(self._is_own).label('own'), _flag(blocks).label('b')
        query = sql.select(_port.id, own, first).where(inventory.has(key, id))
        query = query.order_by(own.desc(), first.desc(), _port.id)
        rows = self._fetch(query, PAGE + 1)
        known = [row for row in rows[:PAGE] if row.id in self._ports]
        new = [row for row in rows[:PAGE] if row.id not in self._ports]
        page = [row for row in known if row.own]
        page += [row for row in new if row.own][: self._room]
        self._room -= sum(row.id not in self._ports for row in page)
        if len(page) < len(rows):
            self._cut.add((key, id))
        self._selections[key, id] = self.ports(sorted(row.id for row in page))
        return [bool(row.b) for row in page]

    def _fetch(
        self, query: sql.Query, most: int | None = None
    ) -> list[sql.Row]:
        return super()._fetch(query, min(most or MOST_ROWS, MOST_ROWS))

    def _counted(self, found: list[_T]) -> list[_T]:
        self._rows_left -= len(found)
        if self._rows_left <= 0:
            raise inventory.TooMany
        return found


def _flag(condition: sql.Condition) -> sql.Column:
    return sa.func.coalesce(sql.case((condition, 1)), 0)


def _is_of(project_id: str) -> sql.Condition:
    """Select a project's ports, and those of its routers and floating IPs."""

    def is_of_router(condition: sql.Condition) -> sql.Condition:
        is_own = t.routers.c.project_id == project_id
        return sql.exists(t.routers, condition, is_own)

    link, floating = t.router_ports.c, t.floating_ips.c
    return sa.or_(
        _port.project_id == project_id,
        sa.and_(
            sa.func.coalesce(_port.project_id, '') == '',
            sa.or_(
                is_of_router(t.routers.c.gw_port_id == _port.id),
                ports.has(
                    link.port_id,
                    is_of_router(t.routers.c.id == link.router_id),
                ),
                ports.has(
                    floating.floating_port_id,
                    floating.project_id == project_id,
                ),
            ),
        ),
    )
