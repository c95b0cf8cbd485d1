"""These steps clear the way for the delete of a network or its parts."""

from __future__ import annotations

from neutron_consistency.common import terms
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import metadata_ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.subnets import Subnet
from neutron_consistency.explain import answer
from neutron_consistency.explain import attachments
from neutron_consistency.explain import ports
from neutron_consistency.explain import resources as r
from neutron_consistency.explain import routers
from neutron_consistency.explain import users
from neutron_consistency.explain.steps import Steps


def clear_network(steps: Steps, network: r.Resource) -> None:
    find = steps.inventory.find
    subnets = steps.inventory.subnets(t.subnets.c.network_id, network.id)
    for subnet in subnets:
        _restore_ipam_record(steps, subnet)
    own = []
    found = steps.inventory.ports_with(t.ports.c.network_id, network.id)
    for port in ports.in_order(found):
        floating = port.floating_ip
        if floating and not (floating.router_id or floating.fixed_port_id):
            attachments.clear(steps, port)
            steps.goes_with(network, floating)
            steps.gone.add(port.id)
        elif port.device_owner in steps.rules.auto_deleted_owners:
            own.append(port)
        else:
            ports.remove(steps, port)
    routers.leave_evpn(steps, network)
    for port in own:
        attachments.goes_with(steps, network, port)
    steps.goes_with(network, *subnets)
    for key in (t.segments.c.network_id, x.network_shares.c.object_id):
        steps.goes_with(network, *find(key, network.id))


def clear_subnet(steps: Steps, resource: r.AnyResource) -> None:
    (subnet,) = steps.inventory.subnets(t.subnets.c.id, resource.id)
    steps.watch(subnet)
    _restore_ipam_record(steps, subnet)
    kept = []
    for port in ports.in_order(steps.inventory.holders(subnet.id)):
        if not _blocks_subnet(steps, port, subnet):
            kept.append(port)
        elif port.id not in steps.gone:
            ports.remove_addresses(steps, port, subnet)
    what = f'Neutron takes its address in subnet {subnet.id}, and keeps it.'
    for port in kept:
        steps.automatic(port, what, users.is_used(steps, port))


def clear_segment(steps: Steps, segment: r.Resource) -> None:
    bound = steps.inventory.ports_with(t.levels.c.segment_id, segment.id)
    subnets = steps.inventory.subnets(t.subnets.c.segment_id, segment.id)
    for subnet in subnets:
        _restore_ipam_record(steps, subnet)
    # Whole ports go, since such a port has addresses in only one segment.
    holders = [
        port
        for subnet in subnets
        for port in steps.inventory.holders(subnet.id)
        if port.device_owner not in steps.rules.auto_deleted_owners
    ]
    others = [port for port in bound if not _goes_with_segment(steps, port)]
    for port in ports.in_order([*others, *holders]):
        ports.remove(steps, port)
    # A stateless subnet stays while it has a port's last address.
    for subnet in sorted(subnets, key=lambda each: not each.is_stateless):
        clear_subnet(steps, subnet)
        steps.delete(subnet, f'It is on the segment: {subnet.cidr}.')
    for port in bound:
        attachments.goes_with(steps, segment, port)


def _blocks_subnet(steps: Steps, port: r.UsedPort, subnet: Subnet) -> bool:
    if not subnet.is_stateless:
        return port.device_owner not in steps.rules.auto_deleted_owners
    if port.device_owner in terms.INTERFACE_OWNERS:
        return True
    others = {each.id for each in port.subnets} - {subnet.id}
    has_segments = deployment.has_plugin(steps.conf, 'segments')
    return bool(subnet.segment_id and has_segments) and others <= steps.gone


def _goes_with_segment(steps: Steps, port: r.UsedPort) -> bool:
    if port.device_owner not in steps.rules.auto_deleted_owners:
        return False
    # Our guard deletes the DHCP agents' ports, where Neutron does not.
    return steps.rules.segment_deletes_ports or (
        deployment.has_plugin(steps.conf, 'consistency')
        and steps.conf.consistency.guard_segment_delete
        and not metadata_ports.is_labelled(port.device_owner, port.device_id)
    )


def _restore_ipam_record(steps: Steps, subnet: Subnet) -> None:
    key = t.ipam_subnets.c.neutron_subnet_id
    internal = steps.has_internal_ipam
    if internal and not steps.inventory.values(key, key, subnet.id):
        steps.lacks_ipam_record = True
        found = steps.finding(answer.MISSING_SUBNET, subnet.id)
        steps.repair(
            subnet, 'Its delete fails with "could not be found".', found
        )
