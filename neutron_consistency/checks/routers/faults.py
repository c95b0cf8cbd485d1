"""What is wrong with a router, judged from its rows alone."""

from __future__ import annotations

import enum
import functools
from typing import Iterable, Iterator, NamedTuple

import netaddr

from neutron_consistency.common import terms
from neutron_consistency.db.neutron import routers

# Parsing is slow, and most CIDRs come up several times.
_network = functools.lru_cache(maxsize=1024)(netaddr.IPNetwork)


class Fault(enum.Enum):
    """Each value goes on from "Port X (its owner)"."""

    NO_ROW = 'belongs to {router}, which has no row for it in routerports'
    ONLY_LABEL = 'names {router}, which has no row for it in routerports'
    LOST_LABEL = 'is a {role} of {router}, but its owner or device_id differs'
    SPARE_GATEWAY = 'names {router}, whose gateway it is not'
    STALE_SNAT = 'names {router}, which has no interface on its subnet'
    HALF_DELETED = 'of {router} is left from a repair that was interrupted'


def has_any(router: routers.Router, several_gateways: bool) -> bool:
    try:
        return (
            any(of_ports(router, several_gateways))
            or any(overlaps(router.interfaces))
            or any(unreachable_routes(router))
        )
    except (netaddr.AddrFormatError, ValueError):
        return True  # only the check that reads that value is to fail


def of_ports(
    router: routers.Router, several_gateways: bool
) -> Iterator[tuple[routers.RouterPort, Fault]]:
    """One fault at most for a port."""
    # A label counts here: an attach makes the SNAT port before the row.
    attached = {
        place
        for link in router.ports
        if link.is_interface
        for place in (link.port.network_id, *link.cidrs)
    }
    for link in router.ports:
        if link.reference or link.port_type:
            fault = _of_claimed(router, link)
        else:
            fault = _of_named(router, link)
        if (
            fault in (None, Fault.ONLY_LABEL)
            and not link.reference
            and not router.has_foreign_driver
        ):
            if link.role == terms.GATEWAY:
                if not (
                    link.port_type and several_gateways and router.gw_port_id
                ):
                    fault = Fault.SPARE_GATEWAY
            elif link.role == terms.SNAT and attached.isdisjoint(
                link.cidrs or [link.port.network_id]
            ):
                fault = Fault.STALE_SNAT
        if fault:
            yield link, fault


def _of_claimed(
    router: routers.Router, link: routers.RouterPort
) -> Fault | None:
    if link.role not in terms.ROUTER_OWNERS:
        return None  # another service's row
    if link.port.device_owner == routers.DELETING and not (
        link.reference or link.is_interface
    ):
        return Fault.HALF_DELETED
    # A migration changes one kind of interface into another.
    owners = terms.INTERFACE_OWNERS if link.is_interface else (link.role,)
    if (
        link.port.device_id != router.id
        or link.port.device_owner not in owners
    ):
        return Fault.LOST_LABEL
    return None if link.port_type else Fault.NO_ROW


def _of_named(
    router: routers.Router, link: routers.RouterPort
) -> Fault | None:
    if link.port.device_owner == routers.DELETING:
        return Fault.HALF_DELETED
    if link.role in terms.ROUTER_OWNERS and not router.has_foreign_driver:
        return Fault.ONLY_LABEL
    return None


class Attachment(NamedTuple):
    cidr: netaddr.IPNetwork
    subnet_id: str
    link: routers.RouterPort

    def __str__(self) -> str:
        return (
            f'{self.cidr} (subnet {self.subnet_id}, port {self.link.port.id})'
        )


def overlaps(
    links: Iterable[routers.RouterPort],
) -> Iterator[tuple[Attachment, Attachment]]:
    """Each subnet that lies within another, after the widest such one."""
    attachments = [
        Attachment(_network(cidr), subnet_id, link)
        for link in links
        for subnet_id, cidr in link.cidrs.items()
        if cidr != terms.NO_PREFIX_YET
    ]
    attachments.sort(key=lambda a: (a.cidr, a.subnet_id, a.link.port.id))
    widest = None
    for each in attachments:
        if widest and each.cidr in widest.cidr:
            yield widest, each
        else:
            widest = each


def unreachable_routes(router: routers.Router) -> Iterator[tuple[str, str]]:
    # Neutron accepts a next hop beside any port that names the router.
    cidrs = [cidr for link in router.ports for cidr in link.cidrs.values()]
    for destination, nexthop in router.routes:
        address = netaddr.IPAddress(nexthop)
        if not any(address in _network(cidr) for cidr in cidrs):
            yield destination, nexthop
