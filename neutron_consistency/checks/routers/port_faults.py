"""What is wrong with each port of a router: one fault at most for a port."""

from __future__ import annotations

import enum
from typing import Iterator

from neutron_consistency.common import terms
from neutron_consistency.db.neutron import routers


class Fault(enum.Enum):
    """Each value goes on from "Port X (its owner)"."""

    NO_ROW = 'belongs to {router}, which has no row for it in routerports'
    ONLY_LABEL = 'names {router}, which has no row for it in routerports'
    LOST_LABEL = 'is a {role} of {router}, but its owner or device_id differs'
    SPARE_GATEWAY = 'names {router}, whose gateway it is not'
    STALE_SNAT = 'names {router}, which has no interface on its subnet'
    HALF_DELETED = 'of {router} is left from a repair that was interrupted'


def faults(
    router: routers.Router, several_gateways: bool
) -> Iterator[tuple[routers.Link, Fault]]:
    # A label counts here: an attach makes the SNAT port before the row.
    attached = {
        place
        for link in router.links
        if link.is_interface
        for place in (link.network_id, *link.cidrs)
    }
    for link in router.links:
        if link.reference or link.row:
            fault = _of_claimed(router, link)
        else:
            fault = _of_named(router, link)
        if (
            fault in (None, Fault.ONLY_LABEL)
            and not link.reference
            and not router.has_foreign_driver
        ):
            if link.role == terms.GATEWAY:
                if not (link.row and several_gateways):
                    fault = Fault.SPARE_GATEWAY
            elif link.role == terms.SNAT and attached.isdisjoint(
                link.cidrs or [link.network_id]
            ):
                fault = Fault.STALE_SNAT
        if fault:
            yield link, fault


def _of_claimed(router: routers.Router, link: routers.Link) -> Fault | None:
    if link.role not in terms.ROUTER_OWNERS:
        return None  # another service's row
    if link.device_owner == routers.DELETING and not (
        link.reference or link.is_interface
    ):
        return Fault.HALF_DELETED
    # A migration changes one kind of interface into another.
    owners = terms.INTERFACE_OWNERS if link.is_interface else (link.role,)
    if link.device_id != router.id or link.device_owner not in owners:
        return Fault.LOST_LABEL
    return None if link.row else Fault.NO_ROW


def _of_named(router: routers.Router, link: routers.Link) -> Fault | None:
    if link.device_owner == routers.DELETING:
        return Fault.HALF_DELETED
    if link.role in terms.ROUTER_OWNERS and not router.has_foreign_driver:
        return Fault.ONLY_LABEL
    return None
