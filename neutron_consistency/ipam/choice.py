"""The internal driver's rule for the choice of addresses."""

from __future__ import annotations

import random
from typing import NamedTuple

import netaddr

from neutron_consistency.compat import ipam
from neutron_consistency.ipam.rows import Rows
from neutron_consistency.ipam.tally import Tally


class Choice(NamedTuple):
    """So many addresses, from the first pools that have any."""

    pools: list[netaddr.IPRange]
    wanted: int
    prefer_next: bool

    def make(self, rows: Rows, tally: Tally) -> list[str] | None:
        """Return None if the tally shows too few free addresses."""
        chosen: list[str] = []
        for pool in self.pools:
            numbers = self._draw(rows, tally, pool, self.wanted - len(chosen))
            chosen += (
                str(netaddr.IPAddress(n, pool.version)) for n in numbers
            )
            if len(chosen) == self.wanted:
                return chosen
        return None

    def _draw(
        self, rows: Rows, tally: Tally, pool: netaddr.IPRange, wanted: int
    ) -> list[int]:
        numbers = None
        while numbers is None:  # at most once more for each block
            spans = list(tally.spans(rows, pool.first, pool.last))
            free = sum(span.free for span in spans)
            numbers = tally.at_ranks(rows, spans, self._ranks(free, wanted))
        return numbers

    def _ranks(self, free: int, wanted: int) -> list[int]:
        count = min(free, wanted)
        if self.prefer_next:
            return list(range(count))
        window = min(free, ipam.window(count))
        return random.sample(range(window), count) if count <= window else []
