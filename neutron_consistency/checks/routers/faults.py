"""These functions find what is wrong with a router, from its rows alone."""

from __future__ import annotations

import enum
import functools
from typing import Iterable, Iterator, NamedTuple

import netaddr

from neutron_consistency.common import terms
from neutron_consistency.db.neutron.routers import DELETING
from neutron_consistency.db.neutron.routers import Route
from neutron_consistency.db.neutron.routers import Router
from neutron_consistency.db.neutron.routers import RouterPort

# Parsing is slow, and most CIDRs come up several times.
_network = functools.lru_cache(maxsize=1024)(netaddr.IPNetwork)


class Fault(enum.Enum):
    """A router's port can have these faults.

    Stored revisions depend on the names, so a new name would end approvals.
    """

    NO_ROW = enum.auto()
    ONLY_LABEL = enum.auto()
    LOST_LABEL = enum.auto()
    SPARE_GATEWAY = enum.auto()
    STALE_SNAT = enum.auto()
    HALF_DELETED = enum.auto()


def of_ports(
    router: Router, allows_several_gateways: bool
) -> Iterator[tuple[RouterPort, Fault]]:
    """Yield each faulty port of the router, with one fault for each."""
    # An interface with only its labels counts here, because Neutron creates
    # the SNAT port before it writes the interface's row.
    attached_ids = {
        id
        for each in router.ports
        if each.is_interface
        for id in (each.port.network_id, *each.subnets)
    }
    has_extra_gateways = allows_several_gateways and router.gw_port_id
    for each in router.ports:
        if each.is_claimed:
            fault = _of_claimed_port(each)
        else:
            fault = _of_labelled_port(router, each)
        if (
            fault in (None, Fault.ONLY_LABEL)
            and not each.reference
            and not router.has_foreign_driver
        ):
            if each.is_gateway and not (each.port_type and has_extra_gateways):
                fault = Fault.SPARE_GATEWAY
            elif each.role == terms.SNAT and attached_ids.isdisjoint(
                each.subnets or [each.port.network_id]
            ):
                fault = Fault.STALE_SNAT
        if fault:
            yield each, fault


def _of_claimed_port(claimed: RouterPort) -> Fault | None:
    """Return the fault of a port that has a row or a reference."""
    port = claimed.port
    if claimed.role not in terms.ROUTER_OWNERS:
        return None  # The row belongs to another service.
    if port.device_owner == DELETING and not (
        claimed.reference or claimed.is_interface
    ):
        return Fault.HALF_DELETED
    # A migration to HA or DVR changes one kind of interface into another.
    owners = terms.INTERFACE_OWNERS if claimed.is_interface else [claimed.role]
    if port.device_id != claimed.router_id or port.device_owner not in owners:
        return Fault.LOST_LABEL
    return None if claimed.port_type else Fault.NO_ROW


def _of_labelled_port(router: Router, labelled: RouterPort) -> Fault | None:
    """Return the fault of a port that only names the router."""
    if labelled.port.device_owner == DELETING:
        return Fault.HALF_DELETED
    if labelled.role in terms.ROUTER_OWNERS and not router.has_foreign_driver:
        return Fault.ONLY_LABEL
    return None


class Attachment(NamedTuple):
    """A router has this subnet on this port."""

    cidr: str
    subnet_id: str
    port_id: str
    network_id: str

    def __str__(self) -> str:
        return f'{self.cidr} (subnet {self.subnet_id}, port {self.port_id})'


def attachments(router_ports: Iterable[RouterPort]) -> list[Attachment]:
    return [
        Attachment(subnet.cidr, subnet.id, each.port.id, each.port.network_id)
        for each in router_ports
        for subnet in each.subnets.values()
    ]


def overlaps(
    attached: Iterable[Attachment],
) -> Iterator[tuple[Attachment, Attachment]]:
    """Yield pairs of a subnet and another subnet that lies within it.

    The first of a pair is the widest subnet that contains the second.
    """
    with_prefix = [a for a in attached if a.cidr != terms.NO_PREFIX_YET]
    widest = None
    for each in sorted(with_prefix, key=lambda a: (_network(a.cidr), a[1:])):
        if widest and _network(each.cidr) in _network(widest.cidr):
            yield widest, each
        else:
            widest = each


def is_reachable(next_hop: str, cidrs: Iterable[str]) -> bool:
    address = netaddr.IPAddress(next_hop)
    return any(address in _network(cidr) for cidr in cidrs)


def unreachable_routes(router: Router) -> list[Route]:
    # Neutron accepts a next hop beside any port that names the router.
    cidrs = [each.cidr for each in attachments(router.ports)]
    return [r for r in router.routes if not is_reachable(r.nexthop, cidrs)]
