"""Neutron loads this driver with `ipam_driver = consistency`.

Only the choice of an address is ours. The internal driver still writes the
row, so the primary key decides a race, and Neutron retries the loser.
"""

from __future__ import annotations

import random
from typing import Any, NamedTuple

import netaddr
from neutron.ipam import exceptions as ipam_exc

from neutron_consistency.compat import ipam
from neutron_consistency.ipam import rows as rows_module
from neutron_consistency.ipam.rows import Rows
from neutron_consistency.ipam.tally import Tally
from neutron_consistency.ipam.tally import tallies_of


class Choice(NamedTuple):
    """This chooses some free addresses, from the first pools that have any."""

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
        while numbers is None:  # This repeats at most once for each block.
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


class Subnet(ipam.Subnet):
    def choose(self, count: int, *, prefer_next: bool) -> list[str]:
        choice = Choice(self._ranges(), count, prefer_next)
        versions = {pool.version for pool in choice.pools}
        kept = tallies_of(self.context)
        tally = kept.take(self.ipam_subnet_id)
        with ipam.reading(self.context) as session:
            rows = rows_module.of(session, self.ipam_subnet_id, versions)
            chosen = None
            # Only a new count can tell which address is the lowest.
            if tally and count == 1 and not prefer_next:
                chosen = choice.make(rows, tally)
            # An earlier count may be out of date. So we count again if its
            # address is taken, or if it says that none is free.
            if not tally or not chosen or rows.has(chosen[0]):
                tally = Tally(rows)
                chosen = choice.make(rows, tally)
            if chosen is None:
                raise ipam_exc.IpAddressGenerationFailure(
                    subnet_id=self.subnet_manager.neutron_id
                )
            for address in chosen:
                tally.add(address)
            kept.keep(self.ipam_subnet_id, tally, session)
        return chosen

    def allocate(self, address_request: Any) -> str:
        address = super().allocate(address_request)
        # The caller may have named it, without a choice of ours.
        tallies_of(self.context).add(self.ipam_subnet_id, address)
        return address

    def deallocate(self, address: str) -> None:
        tallies_of(self.context).forget()
        super().deallocate(address)

    def _ranges(self) -> list[netaddr.IPRange]:
        """By the internal driver's query, whose order is the database's."""
        return [
            netaddr.IPRange(pool.first_ip, pool.last_ip)
            for pool in self.subnet_manager.list_pools(self.context)
        ]


class Pool(ipam.Pool):
    def get_subnet(self, subnet_id: str) -> Subnet:
        return Subnet.load(subnet_id, self.context)
