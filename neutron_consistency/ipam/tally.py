"""This finds a pool's n-th free address without reading each reservation.

The number of reservations in each block tells which block has that address.
Only that block is then read, and those that the pool's ends cut through.
"""

from __future__ import annotations

import bisect
import time
from typing import Any, Iterator, NamedTuple
import weakref

import netaddr
import sqlalchemy as sa

from neutron_consistency.ipam.rows import Group
from neutron_consistency.ipam.rows import Rows

_BLOCK = 256
# Code outside the API may use one context for as long as it runs.
MAX_AGE = 30


class Span(NamedTuple):
    """A span is a run of addresses, with the number of free ones."""

    first: int
    last: int
    free: int


class _Block:
    def __init__(self) -> None:
        self.unread: list[Group] = []
        self.taken: set[int] = set()

    @property
    def size(self) -> int:
        return len(self.taken) + sum(group.size for group in self.unread)


class Tally:
    """A tally counts a subnet's reservations, and those added since."""

    def __init__(self, rows: Rows) -> None:
        self.counted_at = time.monotonic()
        # The key is the block's first address.
        self._blocks: dict[int, _Block] = {}
        for group in rows.groups():
            start = _start(_number(group.first))
            self._blocks.setdefault(start, _Block()).unread.append(group)
        self._starts = sorted(self._blocks)

    def add(self, address: str) -> None:
        number = _number(address)
        start = _start(number)
        if start not in self._blocks:
            self._blocks[start] = _Block()
            bisect.insort(self._starts, start)
        self._blocks[start].taken.add(number)

    def spans(self, rows: Rows, first: int, last: int) -> Iterator[Span]:
        """Divide a pool into its blocks and the empty parts between them."""
        low = bisect.bisect_left(self._starts, _start(first))
        high = bisect.bisect_right(self._starts, last)
        for start in self._starts[low:high]:
            if first < start:
                yield Span(first, start - 1, start - first)
                first = start
            end = min(last, start + _BLOCK - 1)
            if end - first + 1 == _BLOCK:
                free = max(0, _BLOCK - self._blocks[start].size)
            else:
                free = len(self._free_in(rows, first, end))
            yield Span(first, end, free)
            first = end + 1
        if first <= last:
            yield Span(first, last, last - first + 1)

    def at_ranks(
        self, rows: Rows, spans: list[Span], ranks: list[int]
    ) -> list[int] | None:
        """For each n in `ranks`, return the n-th free address, from 0.

        Return None if a block has another number of reservations than was
        counted. The count is then corrected, so call spans() again.
        """
        found = {}
        wanted = sorted(ranks, reverse=True)
        below = 0
        for span in spans:
            here = []
            while wanted and wanted[-1] < below + span.free:
                here.append(wanted.pop())
            if here and _start(span.first) in self._blocks:
                free = self._free_in(rows, span.first, span.last)
                if len(free) != span.free:
                    return None
                found.update({rank: free[rank - below] for rank in here})
            else:
                found.update({r: span.first + r - below for r in here})
            below += span.free
        return [found[rank] for rank in ranks]

    def _free_in(self, rows: Rows, first: int, last: int) -> list[int]:
        """Return the free addresses of a range that lies within one block."""
        start = _start(first)
        block = self._blocks[start]
        if block.unread:
            numbers = map(_number, rows.around(block.unread))
            block.taken.update(n for n in numbers if _start(n) == start)
            block.unread = []
        return [n for n in range(first, last + 1) if n not in block.taken]


def _number(address: str) -> int:
    return int(netaddr.IPAddress(address, 6 if ':' in address else 4))


def _start(number: int) -> int:
    return number - number % _BLOCK


class Tallies:
    """These last for one request, so that a bulk counts its subnet once.

    ML2 asks for each port's address separately, and the request's context is
    all that those calls share. A tally that is kept here is only a hint: it
    misses what other requests have done since.
    """

    def __init__(self) -> None:
        self._kept: dict[str, Tally] = {}

    def take(self, ipam_subnet_id: str) -> Tally | None:
        """Remove it, so that a failure loses it and no thread shares it."""
        tally = self._kept.pop(ipam_subnet_id, None)
        if tally and time.monotonic() - tally.counted_at < MAX_AGE:
            return tally
        return None

    def keep(self, ipam_subnet_id: str, tally: Tally, session: Any) -> None:
        self._kept[ipam_subnet_id] = tally
        # Neutron retries with the same context, but without our last rows.
        sa.event.listen(session, 'after_soft_rollback', self.forget)

    def add(self, ipam_subnet_id: str, address: str) -> None:
        tally = self._kept.get(ipam_subnet_id)
        if tally:
            tally.add(address)

    def forget(self, *_: object) -> None:
        self._kept.clear()


_BY_CONTEXT: weakref.WeakKeyDictionary[Any, Tallies] = (
    weakref.WeakKeyDictionary()
)


def tallies_of(context: Any) -> Tallies:
    return _BY_CONTEXT.setdefault(context, Tallies())
