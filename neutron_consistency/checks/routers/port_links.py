"""A router, its rows in routerports and its ports' labels agree.

A member can give a running server's port the label of an interface, and can
take the label from a real one. So every finding needs approval, and where
the port may be in use the operator has to choose the action too.
"""

from __future__ import annotations

import enum
from typing import ClassVar, Iterator, NamedTuple

from neutron_consistency.actions import base as actions
from neutron_consistency.actions import port_gate
from neutron_consistency.actions import port_labels
from neutron_consistency.actions import router_ports
from neutron_consistency.actions import router_rows
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.routers import faults
from neutron_consistency.checks.routers import router_check
from neutron_consistency.common import constants
from neutron_consistency.common import kinds
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

Fault = faults.Fault

# Each of these goes on from "Port ID (its owner)".
_WORDS = {
    Fault.NO_ROW: (
        'belongs to {router}, which has no row for it in routerports'
    ),
    Fault.ONLY_LABEL: 'names {router}, which has no row for it in routerports',
    Fault.LOST_LABEL: (
        'is a {role} of {router}, but its owner or device_id differs'
    ),
    Fault.SPARE_GATEWAY: 'names {router}, whose gateway it is not',
    Fault.STALE_SNAT: 'names {router}, which has no interface on its subnet',
    Fault.HALF_DELETED: (
        'of {router} is left from a repair that was interrupted'
    ),
}


class _Use(enum.Enum):
    """A router may be using its faulty port for these reasons."""

    FLOATING_IPS = "the router's floating IPs depend on it"
    ACTIVE = 'it is ACTIVE, so the router may be using it'


class _FaultyPort(NamedTuple):
    """This holds all that decides which repairs a router's port is offered."""

    router: routers.Router
    router_port: routers.RouterPort
    fault: Fault
    facts: port_gate.Facts
    # No other port joins the router to a network of its floating IPs.
    carries_floating_ips: bool
    # An OVN router has plain interfaces and no SNAT port, whatever its mode.
    is_ovn: bool
    allows_several_gateways: bool

    def actions(self) -> list[actions.Action]:
        """Return the repairs that are on offer, with the default first."""
        router, router_port = self.router, self.router_port
        port, role = router_port.port, router_port.role
        restore = router_rows.RestoreRow(port, router.id, role)
        if self.fault == Fault.NO_ROW:
            return [restore]
        if self.fault == Fault.LOST_LABEL:
            offered: list[actions.Action] = []
            has_other_user = self.names_another_device and self.facts.signs
            if router_port.reference or not has_other_user:
                offered += [port_labels.Relabel(port, role, router.id)]
            if not router_port.reference:
                offered += [router_rows.RemoveRow(port, router.id, role)]
            return offered
        port_type = router_port.port_type
        offered = [router_ports.DeleteRouterPort(port, router.id, port_type)]
        if self.fault == Fault.ONLY_LABEL and self.could_be_attached:
            offered += [restore]
        if not (port_type or self.facts.passes()):
            offered += [port_labels.Unlabel(port)]
        if self.could_be_gateway:
            offered += [router_rows.SetGateway(port, router.id, role)]
            if self.allows_several_gateways:
                # Neutron too promotes another gateway when the first one goes.
                return offered[::-1]
        # Advice quotes the first, so in doubt that is the least harmful.
        return offered[::-1] if self.must_choose else offered

    @property
    def names_another_device(self) -> bool:
        return self.router_port.port.device_id not in ('', self.router.id)

    def has_snat_port(self, interface: routers.RouterPort) -> bool:
        """Return whether the router has an SNAT port on one of its subnets."""
        return any(
            other.port_type == terms.SNAT
            and other.subnets.keys() & interface.subnets.keys()
            for other in self.router.ports
        )

    @property
    def could_be_gateway(self) -> bool:
        """Return whether the port could fill the router's empty gw_port_id."""
        router = self.router
        needs_snat = router.distributed and not self.is_ovn
        return (
            self.fault == Fault.SPARE_GATEWAY
            and self.router_port.port_type == terms.GATEWAY
            and not router.gw_port_id
            and (
                not needs_snat
                or all(map(self.has_snat_port, router.interfaces))
            )
        )

    @property
    def could_be_attached(self) -> bool:
        """Return whether Neutron itself would attach the port to the router.

        A row that we write in SQL bypasses Neutron's own tests.
        """
        router, router_port = self.router, self.router_port
        if self.facts.signs or not router_port.subnets:
            return False
        project_id = router_port.port.project_id
        has_snat = self.has_snat_port(router_port)
        needs_snat = bool(
            router.distributed and router.gw_port_id and not self.is_ovn
        )
        if router_port.role == terms.SNAT:
            return needs_snat and not has_snat and not project_id
        owner = terms.INTERFACE if self.is_ovn else router.interface_owner
        attached = faults.attachments([*router.interfaces, router_port])
        return (
            router_port.role == owner
            and project_id == router.project_id
            and (has_snat or not needs_snat)
            and not any(faults.overlaps(attached))
        )

    @property
    def use(self) -> _Use | None:
        """Return a sign of use that the port gate ignores in router ports."""
        if self.fault == Fault.NO_ROW:
            return None
        if self.carries_floating_ips:
            return _Use.FLOATING_IPS
        is_active = self.router_port.port.status == terms.ACTIVE
        if is_active and self.fault != Fault.STALE_SNAT:
            return _Use.ACTIVE
        return None

    @property
    def must_choose(self) -> bool:
        """Return whether a repair could take the port from someone."""
        if self.router_port.reference:
            return bool(self.facts.signs) and self.names_another_device
        if self.fault == Fault.LOST_LABEL:
            return bool(self.facts.signs) or self.names_another_device
        return bool(self.use) or not self.facts.passes()


class _RouterPortCheck(router_check.RouterCheck, base.PortCheck):
    finds_unused_ports = True
    resource_type = kinds.PORT
    reports: ClassVar[frozenset[Fault]]

    def examine(
        self, scan: base.Scan, db: sql.Connection, page: list[routers.Router]
    ) -> Iterator[Finding]:
        allows_several = router_check.allows_several_gateways(scan, db)
        is_ovn = deployment.has_ovn_routers(scan.conf)
        found = (
            (router, each, fault)
            for router in page
            for each, fault in faults.of_ports(router, allows_several)
            if fault in self.reports
            and scan.scope.port_id in (None, each.port.id)
        )
        for batch in paging.batches(found):
            facts = port_gate.facts(db, [each.port.id for _, each, _ in batch])
            floating = _floating_networks(db, {r.id for r, _, _ in batch})
            for router, each, fault in batch:
                port = each.port
                if port.id not in facts:
                    continue  # It has just gone, and SQLite keeps no snapshot.
                carries = (router.id, port.network_id) in floating and (
                    _is_only_port_to_its_subnets(router, each)
                )
                faulty = _FaultyPort(
                    router,
                    each,
                    fault,
                    facts[port.id],
                    carries,
                    is_ovn,
                    allows_several,
                )
                yield self._report(scan, faulty)

    def _report(self, scan: base.Scan, faulty: _FaultyPort) -> Finding:
        router, router_port, use = (
            faulty.router,
            faulty.router_port,
            faulty.use,
        )
        port = router_port.port
        wrong = _WORDS[faulty.fault].format(
            router=router_check.named(router), role=router_port.role
        )
        found = self.port_finding(
            scan,
            port,
            text.sentences(
                f'Port {port.id} ({port.device_owner or "no owner"}) {wrong}.',
                "The router's gw_port_id is empty."
                if faulty.could_be_gateway
                else None,
                f'It names {port.device_id}.'
                if faulty.names_another_device
                else None,
                'A member may have written its owner and device_id.'
                if not (router_port.is_claimed or faulty.facts.passes())
                else None,
            ),
            *faulty.actions(),
            identity=(router.id,),
            repair_class=constants.APPROVAL,
            must_choose=faulty.must_choose,
            touches=[router.id],
        )
        if use:
            found = found.doubted([use.value])
        evidence = finding.derive_id(
            faulty.fault.name,
            router_port.port_type,
            router_port.reference,
            use and use.name,
        )
        return found._replace(
            revision=f'{port.revision}.{evidence[:8]}',
            project_id=port.project_id or router.project_id or None,
        )


def _floating_networks(
    db: sql.Connection, router_ids: set[str]
) -> set[tuple[str, str]]:
    """Return pairs of a router and a network that its floating IPs use.

    A floating IP uses its external network and the network of its port.
    """
    floating = t.floating_ips.c
    inside = sql.select(t.ports.c.network_id).where(
        t.ports.c.id == floating.fixed_port_id
    )
    query = sql.select(
        floating.router_id, floating.floating_network_id, sql.scalar(inside)
    ).where(floating.router_id.in_(sorted(router_ids)))
    rows = db.execute(query.distinct())
    return {(router_id, end) for router_id, *ends in rows for end in ends}


def _is_only_port_to_its_subnets(
    router: routers.Router, this: routers.RouterPort
) -> bool:
    """Return whether no gateway or interface can take over its traffic."""

    def can_replace(other: routers.RouterPort) -> bool:
        if other is this or other.port.network_id != this.port.network_id:
            return False
        has_its_subnets = other.subnets.keys() >= this.subnets.keys()
        return bool(other.reference) or (
            other in router.interfaces and has_its_subnets
        )

    return this.role != terms.SNAT and not any(map(can_replace, router.ports))


class PortMismatch(_RouterPortCheck):
    name = 'router-port-mismatch'
    reports = frozenset(Fault) - {Fault.STALE_SNAT}


class StaleSnatPort(_RouterPortCheck):
    name = 'router-stale-snat-port'
    reports = frozenset([Fault.STALE_SNAT])
