"""One metadata port has an address in each IPv4 subnet with DHCP."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.actions import metadata as actions
from neutron_consistency.actions import port_gate
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.metadata import networks
from neutron_consistency.common import commands
from neutron_consistency.common import constants
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import metadata_ports
from neutron_consistency.db.neutron import migrations
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

_MOST_SHOWN = 5


def _consequence(subnet_ids: list[str]) -> str:
    return (
        f'Servers get no metadata in {text.counted(len(subnet_ids), "subnet")}'
        f': {text.listed(subnet_ids, _MOST_SHOWN)}.'
    )


def _shown_subnet(scan: base.Scan, subnet_ids: list[str]) -> str:
    """Return the subnet that the scope asks about, or else the first."""
    return min(subnet_ids, key=lambda id: id != scan.scope.subnet_id)


class MissingPort(base.Check):
    name = 'metadata-port-missing'
    resource_type = 'network'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        for network in networks.faulty(scan):
            if subnet_ids := network.unserved_subnets().get(None):
                yield self._report(scan, network, subnet_ids)

    def _report(
        self,
        scan: base.Scan,
        network: networks.NetworkMetadata,
        subnet_ids: list[str],
    ) -> Finding:
        segments = {**network.ipv4_subnets, **network.ipv6_subnets}
        # No request puts a port on the switch of one segment.
        is_per_segment = deployment.has_switch_per_segment(scan.conf) and any(
            segments[id] for id in subnet_ids
        )
        pending = scan.db.ask(migrations.pending) or ()
        is_old = migrations.METADATA_OWNER in pending
        create = actions.CreatePort(
            network.id,
            network.project_id,
            terms.DHCP if is_old else terms.OVN_METADATA,
            metadata_ports.device_id(network.id),
            [id for id in subnet_ids if id in network.ipv4_subnets],
        )
        update = commands.TOUCH_DHCP_SUBNET(subnet_ids[0])
        return self.finding(
            (network.id,),
            text.sentences(
                f'Network {network.id} lacks a metadata port.',
                _consequence(subnet_ids),
                'Neutron creates the port when a subnet is updated. Update '
                f'each of them, starting with: {update}'
                if is_per_segment
                else None,
            ),
            *([] if is_per_segment else [create]),
            resource_id=network.id,
            repair_class=constants.APPROVAL,
            revision=finding.derive_id(*subnet_ids),
            project_id=network.project_id,
            network_id=network.id,
            subnet_id=_shown_subnet(scan, subnet_ids),
            touches=subnet_ids,
            commands=[update] if is_per_segment else [],
        )


class MissingAddress(base.PortCheck):
    name = 'metadata-address-missing'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        for network in networks.faulty(scan):
            unserved = network.unserved_subnets()
            for port in network.candidates:
                if subnet_ids := unserved.get(port.id):
                    obstacle = _other_use(scan, port)
                    add = actions.AddAddresses(port, subnet_ids)
                    yield self.port_finding(
                        scan,
                        port,
                        text.sentences(
                            f'Metadata port {port.id} of network {network.id} '
                            f'lacks an address. {_consequence(subnet_ids)}',
                            obstacle,
                        ),
                        *([] if obstacle else [add]),
                        repair_class=constants.APPROVAL,
                        touches=subnet_ids,
                    )._replace(
                        revision=finding.derive_id(port.revision, *subnet_ids),
                        subnet_id=_shown_subnet(scan, subnet_ids),
                        ip_address=None,
                        addresses=(),
                    )


class SecondPort(base.PortCheck):
    name = 'metadata-port-duplicate'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        for network in networks.faulty(scan):
            for port, kept in network.duplicates():
                obstacle = _why_not_delete(scan, network, port, kept)
                found = self.port_finding(
                    scan,
                    port,
                    text.sentences(
                        f'Neutron may take port {port.id} for the metadata '
                        f'port of network {network.id}, which is {kept.id}.',
                        obstacle,
                    ),
                    *([] if obstacle else [actions.DeleteSpare(port)]),
                    identity=(kept.id,),
                    touches=[kept.id],
                    repair_class=constants.APPROVAL,
                )
                if port.addresses and not obstacle:
                    found = found.warning(
                        'servers may ask its address for metadata until they '
                        'renew their DHCP lease'
                    )
                yield found


def _other_use(scan: base.Scan, port: ports.Port) -> str | None:
    """Return advice if the port shows signs of being something else.

    The network's owner can give any port the metadata port's labels.
    """
    is_filtered = sql.exists(
        t.ports, t.ports.c.id == port.id, port_gate.IS_FILTERED
    )
    with scan.db.read() as db:
        facts = port_gate.facts(db, [port.id]).get(port.id)
        signs = sorted(sign.value for sign in facts.signs) if facts else []
        if rows.holds(db, is_filtered):
            signs.append('it has port security or a security group')
    if not signs:
        return None
    return (
        f'Port {port.id} may only have the label of a metadata port: '
        f'{signs[0]}. See it with "explain port". If it has another use, '
        'give it another device_owner.'
    )


def _why_not_delete(
    scan: base.Scan,
    network: networks.NetworkMetadata,
    port: ports.Port,
    kept: ports.Port,
) -> str | None:
    """Return why the second port must not be deleted, if there is a reason."""
    if port.device_id != kept.device_id:
        return (
            "It has another device_id, and may be a load balancer's health "
            'monitor. Its user must give it another device_owner.'
        )
    if obstacle := _other_use(scan, port) or _other_use(scan, kept):
        return obstacle
    only_here = set(port.subnet_ids) - set(kept.subnet_ids)
    if only_here & network.ipv4_subnets.keys():
        return (
            'It alone serves a subnet: first repair metadata-address-missing.'
        )
    return None
