"""The private parts of the internal IPAM driver that ours builds on."""

from __future__ import annotations

import abc
import contextlib
from typing import Any, Iterator

from neutron.ipam.drivers.neutrondb_ipam import driver
from neutron.objects import ipam as ipam_objects


class Subnet(driver.NeutronDbSubnet):
    """This is the internal driver's subnet.

    A subclass chooses the addresses.
    """

    @abc.abstractmethod
    def choose(self, count: int, *, prefer_next: bool) -> list[str]:
        """Return free addresses, or raise IpAddressGenerationFailure."""

    def _generate_ips(
        self, context: Any, prefer_next: bool = False, num_addresses: int = 1
    ) -> list[str]:
        return self.choose(num_addresses, prefer_next=prefer_next)

    @property
    def context(self) -> Any:
        return self._context

    @property
    def ipam_subnet_id(self) -> str:
        return self.subnet_manager._ipam_subnet_id


class Pool(driver.NeutronDbPool):
    @property
    def context(self) -> Any:
        return self._context


def window(count: int) -> int:
    """Among how many of a pool's lowest free addresses Neutron draws."""
    if count == 1:
        return driver.MAX_WIN
    return min(count * driver.MULTIPLIER, driver.MAX_WIN_MULTI)


@contextlib.contextmanager
def reading(context: Any) -> Iterator[Any]:
    """Yield the session in which the internal driver would read reservations.

    Old releases have two kinds of transaction, and the object knows which
    of them is open.
    """
    with ipam_objects.IpamAllocation.db_context_reader(context):
        # An address that this request released may not be deleted yet.
        context.session.flush()
        yield context.session
