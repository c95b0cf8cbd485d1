"""A port that Octavia made goes with its load balancer or amphora.

The ports are read before Octavia is asked, so a new one is no leftover. Only
during the request that creates a load balancer does its port come first. The
grace period covers that.
"""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.actions import port_gate
from neutron_consistency.actions import ports as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.octavia import balancers
from neutron_consistency.checks.octavia import labels
from neutron_consistency.checks.ovn import drift
from neutron_consistency.checks.ports import hosts
from neutron_consistency.clients import octavia
from neutron_consistency.clients.ovn import addresses
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

Role = labels.Role

_STOPPED = (
    'a live host loses its chassis too, if its ovn-controller is stopped'
)


def _on_its_network(
    scan: base.Scan, port: ports.Port
) -> list[octavia.Balancer]:
    # The check that precedes a repair needs only one network's.
    only = port.network_id if scan.scope.port_id else None
    return balancers.in_octavia(scan, only).by_network[port.network_id]


def _is_a_vip(scan: base.Scan, each: labels.Labelled) -> bool:
    """A user may have given a leftover to another load balancer."""
    return any(
        balancer.id == each.id or balancer.vip_port_id == each.port.id
        for balancer in _on_its_network(scan, each.port)
    )


class _Leftover(base.PortCheck):
    asks = ('octavia',)
    finds_unused_ports = True

    def report(
        self, scan: base.Scan, each: labels.Labelled, proof: str
    ) -> Finding:
        return self.port_finding(
            scan,
            each.port,
            f'{each}, {proof}. Only its labels say that Octavia made it, and '
            'a member can write those.',
            actions.DeletePort(each.port),
            repair_class=constants.APPROVAL,
        )

    def must_wait(
        self, scan: base.Scan, port: ports.Port, near: list[octavia.Balancer]
    ) -> bool:
        """A pending load balancer may be about to use or delete the port."""
        is_pending = any(balancer.is_pending for balancer in near)
        if is_pending:
            scan.undecided.add(finding.derive_id(self.name, port.id))
            scan.warning = (
                f'Whether port {port.id} is left over is unknown, since a '
                'load balancer is pending.'
            )
        return is_pending


class OfAmphorae(_Leftover):
    name = 'octavia-amphora-port'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        found = list(labels.find(scan, Role.VIP, Role.AMPHORA))
        client = scan.authority('octavia')
        if found and not client.is_configured:
            raise exceptions.NotConfigured(
                f'[{client.group}] has no credentials of Keystone'
            )
        if found and not client.is_deployed():
            raise exceptions.NotConfigured(
                "some ports have Octavia's labels, but the catalog has no "
                f'Octavia for the region and interfaces of [{client.group}]'
            )
        for each in found:
            if _is_a_vip(scan, each):
                continue
            if each.role is Role.VIP:
                is_left = not client.has_balancer(each.id)
            else:
                is_left = self._has_lost_its_amphora(scan, each)
            if is_left:
                yield self.report(scan, each, 'which Octavia does not have')

    def _has_lost_its_amphora(
        self, scan: base.Scan, each: labels.Labelled
    ) -> bool:
        client, port = scan.authority('octavia'), each.port
        query = sql.select(t.address_pairs.c.ip_address).where(
            t.address_pairs.c.port_id == port.id
        )
        shared = {row.ip_address for row in scan.db.fetch(query)}
        near = _on_its_network(scan, port)
        return not (
            # A failover of that load balancer may take the port again.
            any(balancer.vip_address in shared for balancer in near)
            or client.has_amphora(each.id)
            or client.is_an_amphoras(port.id)
            or self.must_wait(scan, port, near)
        )


class OfOvn(_Leftover):
    name = 'octavia-ovn-port'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        found = list(labels.find(scan, Role.OVN_VIP, Role.OVN_MONITOR))
        if not found:
            return
        scan.require('ovn')
        has_octavia = scan.authority('octavia').is_deployed()
        for each in found:
            if self._is_used_in_ovn(scan, each):
                continue
            drift.require_our_database(scan)
            if not has_octavia:
                proof = "but no load balancer in OVN's database uses it"
                report = self.report(scan, each, proof).warning(
                    'Octavia was not asked, and may have a load balancer that '
                    'is pending, or that OVN has lost'
                )
                # An approval of Octavia's answer must not count for this.
                yield report._replace(revision=f'{report.revision}+unasked')
            elif not self._is_used_in_octavia(scan, each):
                proof = 'but no load balancer in Octavia or OVN uses it'
                yield self.report(scan, each, proof)

    def _is_used_in_ovn(self, scan: base.Scan, each: labels.Labelled) -> bool:
        rows, port = balancers.in_ovn(scan), each.port
        if each.id in rows.names or port.id in rows.vip_port_ids:
            return True
        members = {
            id
            for _, address in port.addresses
            for id in rows.monitored[addresses.canonical(address)]
        }
        # Networks can share an address. A member that is gone proves nothing.
        known = scan.db.ask(ports.by_id, members) if members else {}
        return any(
            id not in known or known[id].network_id == port.network_id
            for id in members
        )

    def _is_used_in_octavia(
        self, scan: base.Scan, each: labels.Labelled
    ) -> bool:
        client, port = scan.authority('octavia'), each.port
        if _is_a_vip(scan, each):
            return True
        if each.role is Role.OVN_VIP:
            return client.has_balancer(each.id)
        every = balancers.in_octavia(scan, None)
        near = [
            balancer
            for balancer in {
                *every.by_network[port.network_id],
                *every.by_project[port.project_id or ''],
            }
            if balancer.provider == 'ovn'
        ]
        # A member without a subnet is in that of the VIP.
        return self.must_wait(scan, port, near) or any(
            {each.id, None} & client.monitored_subnets(balancer.id)
            for balancer in near
        )


class OfHealthManager(base.PortCheck):
    """An installer makes this port, and binds it to a controller."""

    name = 'octavia-health-manager-port'
    explains = frozenset([port_gate.Sign.BINDING])
    finds_unused_ports = True

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        for port in labels.candidates(scan):
            if port.device_owner != labels.HEALTH_MANAGER:
                continue
            # No member can bind a port, so a look-alike has no host.
            host = scan.db.ask(ports.hosts, [port.id]).get(port.id)
            if not host:
                continue
            hosts.require_all(scan)
            if not hosts.is_known(scan, host):
                yield self.port_finding(
                    scan,
                    port,
                    f"Port {port.id} is a health manager's, on {host}, which "
                    'has no agent and no chassis. If that host is gone, also '
                    "remove the port's address from controller_ip_port_list "
                    'in octavia.conf.',
                    actions.DeletePort(port),
                    repair_class=constants.APPROVAL,
                ).warning(_STOPPED if deployment.has_ovn(scan.conf) else None)
