"""A router, its rows in routerports and its ports' labels agree.

A member can give a running server's port the label of an interface, and can
take the label from a real one. So every finding needs approval, and where
the port may be in use the operator has to choose the action too.
"""

from __future__ import annotations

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
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import routers
from neutron_consistency.db.neutron import tables as t

Fault = faults.Fault


class _Case(NamedTuple):
    router: routers.Router
    link: routers.RouterPort
    fault: Fault
    port: ports.Port
    facts: port_gate.Facts
    # No other port joins the router to a network of its floating IPs.
    carries_floating_ips: bool
    # An OVN router has plain interfaces and no SNAT port, whatever its mode.
    is_ovn: bool
    several_gateways: bool

    def actions(self) -> list[actions.Action]:
        router, link, port = self.router, self.link, self.port
        restore = router_rows.RestoreRow(port, router.id, link.role)
        if self.fault == Fault.NO_ROW:
            return [restore]
        if self.fault == Fault.LOST_LABEL:
            offered: list[actions.Action] = []
            if link.reference or not (self.is_given_away and self.facts.signs):
                offered += [port_labels.Relabel(port, link.role, router.id)]
            if not link.reference:
                offered += [router_rows.RemoveRow(port, router.id, link.role)]
            return offered
        offered = [
            router_ports.DeleteRouterPort(port, router.id, link.port_type)
        ]
        if self.fault == Fault.ONLY_LABEL and self.could_be_attached:
            offered += [restore]
        if not (link.port_type or self.facts.passes()):
            offered += [port_labels.Unlabel(port)]
        if self.could_be_gateway:
            offered += [router_rows.SetGateway(port, router.id, link.role)]
            if self.several_gateways:
                return offered[::-1]  # as Neutron does when the first one goes
        # Advice quotes the first, so in doubt that is the least harmful.
        return offered[::-1] if self.must_choose else offered

    @property
    def is_given_away(self) -> bool:
        return self.link.port.device_id not in ('', self.router.id)

    def has_snat_port(self, link: routers.RouterPort) -> bool:
        return any(
            other.port_type == terms.SNAT
            and other.cidrs.keys() & link.cidrs.keys()
            for other in self.router.ports
        )

    @property
    def could_be_gateway(self) -> bool:
        router = self.router
        needs_snat = router.distributed and not self.is_ovn
        return (
            self.fault == Fault.SPARE_GATEWAY
            and self.link.port_type == terms.GATEWAY
            and not router.gw_port_id
            and (
                not needs_snat
                or all(map(self.has_snat_port, router.interfaces))
            )
        )

    @property
    def could_be_attached(self) -> bool:
        """By Neutron's own rules, which a row in SQL would bypass."""
        router, link = self.router, self.link
        if self.facts.signs or not link.cidrs:
            return False
        has_snat = self.has_snat_port(link)
        needs_snat = bool(
            router.distributed and router.gw_port_id and not self.is_ovn
        )
        owner = terms.INTERFACE if self.is_ovn else router.interface_owner
        if link.role == terms.SNAT:
            return needs_snat and not has_snat and not self.port.project_id
        return (
            link.role == owner
            and self.port.project_id == router.project_id
            and (has_snat or not needs_snat)
            and not any(faults.overlaps([*router.interfaces, link]))
        )

    @property
    def use(self) -> str | None:
        """A sign of life that the port gate takes for normal in a router."""
        if self.fault == Fault.NO_ROW:
            return None
        if self.carries_floating_ips:
            return "the router's floating IPs depend on it"
        if (
            self.link.port.status == terms.ACTIVE
            and self.fault != Fault.STALE_SNAT
        ):
            return 'it is ACTIVE, so the router may be using it'
        return None

    @property
    def must_choose(self) -> bool:
        if self.link.reference:
            return bool(self.facts.signs) and self.is_given_away
        if self.fault == Fault.LOST_LABEL:
            return bool(self.facts.signs) or self.is_given_away
        return bool(self.use) or not self.facts.passes()


class _RouterPortCheck(router_check.RouterCheck, base.PortCheck):
    finds_unused_ports = True
    resource_type = 'port'
    reports: ClassVar[frozenset[Fault]]

    def judge(
        self, scan: base.Scan, db: sql.Connection, page: list[routers.Router]
    ) -> Iterator[finding.Finding]:
        several_gateways = router_check.is_recent_ovn(scan, db)
        is_ovn = deployment.has_ovn_routers(scan.conf)
        faulty = (
            (router, link, fault)
            for router in page
            for link, fault in faults.of_ports(router, several_gateways)
            if fault in self.reports
            and scan.scope.port_id in (None, link.port.id)
        )
        for batch in paging.batches(faulty):
            ids = [link.port.id for _, link, _ in batch]
            found = {p.id: p for p in ports.find(db, t.ports.c.id.in_(ids))}
            facts = port_gate.facts(db, ids)
            floating = _floating(db, [router.id for router, _, _ in batch])
            for router, link, fault in batch:
                id = link.port.id
                if id not in found or id not in facts:
                    continue  # SQLite keeps no snapshot
                carries = (router.id, link.port.network_id) in floating and (
                    _is_only_way(router, link)
                )
                case = _Case(
                    router,
                    link,
                    fault,
                    found[id],
                    facts[id],
                    carries,
                    is_ovn,
                    several_gateways,
                )
                yield self._report(scan, case)

    def _report(self, scan: base.Scan, case: _Case) -> finding.Finding:
        router, link, port = case.router, case.link, case.port
        wrong = case.fault.value.format(
            router=router_check.named(router), role=link.role
        )
        found = self.port_finding(
            scan,
            port,
            text.sentences(
                f'Port {port.id} ({port.device_owner or "no owner"}) {wrong}.',
                "The router's gw_port_id is empty."
                if case.could_be_gateway
                else None,
                f'It names {port.device_id}.' if case.is_given_away else None,
                'A member may have written its owner and device_id.'
                if not (
                    link.port_type or link.reference or case.facts.passes()
                )
                else None,
            ),
            *case.actions(),
            identity=(router.id,),
            repair_class=constants.APPROVAL,
            must_choose=case.must_choose,
        )
        if case.use:
            found = found.doubted([case.use])
        evidence = finding.derive_id(
            case.fault.name, link.port_type, link.reference, case.use
        )
        return found._replace(
            revision=f'{port.revision}.{evidence[:8]}',
            project_id=port.project_id or router.project_id or None,
        )


def _floating(
    db: sql.Connection, router_ids: list[str]
) -> set[tuple[str, str]]:
    """Each router with the networks at both ends of its floating IPs."""
    floating = t.floating_ips.c
    inside = sql.select(t.ports.c.network_id).where(
        t.ports.c.id == floating.fixed_port_id
    )
    query = sql.select(
        floating.router_id, floating.floating_network_id, sql.scalar(inside)
    ).where(floating.router_id.in_(sorted(set(router_ids))))
    rows = db.execute(query.distinct())
    return {(router_id, end) for router_id, *ends in rows for end in ends}


def _is_only_way(router: routers.Router, link: routers.RouterPort) -> bool:
    return link.role != terms.SNAT and not any(
        other is not link
        and (other.reference or (other.port_type and other.is_interface))
        and other.port.network_id == link.port.network_id
        and (other.reference or other.cidrs.keys() >= link.cidrs.keys())
        for other in router.ports
    )


class PortMismatch(_RouterPortCheck):
    name = 'router-port-mismatch'
    reports = frozenset(Fault) - {Fault.STALE_SNAT}


class StaleSnatPort(_RouterPortCheck):
    name = 'router-stale-snat-port'
    reports = frozenset([Fault.STALE_SNAT])
