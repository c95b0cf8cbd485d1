"""ipam_driver = consistency.

Only the choice of an address is ours. The internal driver still writes the
row, so the primary key decides a race, and Neutron retries the loser.
"""

from __future__ import annotations

from typing import Any

import netaddr
from neutron.ipam import exceptions as ipam_exc

from neutron_consistency.compat import ipam
from neutron_consistency.ipam import rows as rows_module
from neutron_consistency.ipam import tallies
from neutron_consistency.ipam.choice import Choice
from neutron_consistency.ipam.tally import Tally


class Subnet(ipam.Subnet):
    def choose(self, count: int, *, prefer_next: bool) -> list[str]:
        choice = Choice(self._ranges(), count, prefer_next)
        versions = {pool.version for pool in choice.pools}
        kept = tallies.of(self.context)
        tally = kept.take(self.ipam_subnet_id)
        with ipam.reading(self.context) as session:
            rows = rows_module.of(session, self.ipam_subnet_id, versions)
            chosen = None
            # Only a new count can tell which address is the lowest.
            if tally and count == 1 and not prefer_next:
                chosen = choice.make(rows, tally)
            # Or that there is none: an older one is never trusted for that.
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
        tallies.of(self.context).add(self.ipam_subnet_id, address)
        return address

    def deallocate(self, address: str) -> None:
        tallies.of(self.context).forget()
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
