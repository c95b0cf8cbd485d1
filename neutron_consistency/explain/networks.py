"""What blocks the delete of a network, a subnet or a segment."""

from __future__ import annotations

from neutron_consistency.common import terms
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.explain import answer
from neutron_consistency.explain import attachments
from neutron_consistency.explain import floating_ips
from neutron_consistency.explain import plan as plan_module
from neutron_consistency.explain import ports
from neutron_consistency.explain import records
from neutron_consistency.explain import related
from neutron_consistency.explain.plan import openstack


def clear_network(plan: plan_module.Plan, network: records.Record) -> None:
    subnets = network.all(t.subnets.c.network_id)
    for subnet in subnets:
        _restore_ipam_record(plan, subnet)
    own = []
    for port in ports.in_order(network.all(t.ports.c.network_id)):
        floating_ip = port.one(t.floating_ips.c.floating_port_id)
        if floating_ip and floating_ips.is_idle(floating_ip):
            if plan.first('gone', floating_ip.id):
                attachments.clear(plan, port)
                what = 'It is not associated, so Neutron deletes it.'
                plan.automatic('floating-ip', floating_ip, what)
                plan.first('gone', port.id)
        elif port.device_owner in plan.rules.auto_deleted_owners:
            own.append(port)
        else:
            ports.remove(plan, port)
    what = f'Neutron deletes it with network {network.id}.'
    for port in own:
        _delete_by_itself(plan, port, what)
    for kind, found in (
        ('subnet', subnets),
        ('segment', network.all(t.segments.c.network_id)),
        ('rbac-policy', network.all(x.network_shares.c.object_id)),
    ):
        plan.automatic_all(kind, found, what)


def clear_subnet(plan: plan_module.Plan, subnet: records.Record) -> None:
    plan.watch('subnet', subnet)
    _restore_ipam_record(plan, subnet)
    kept = []
    for port in ports.in_order(related.holders_of(subnet)):
        if _blocks_subnet(plan, port, subnet):
            ports.remove_addresses(plan, port, subnet)
        else:
            kept.append(port)
    for port in kept:
        if not plan.is_done('gone', port.id):
            plan.automatic(
                'port',
                port,
                f'Neutron takes its address in subnet {subnet.id}, and keeps '
                'the port.',
            )
    plan.first('gone', subnet.id)


def delete_subnet(
    plan: plan_module.Plan,
    subnet: records.Record,
    why: str,
    in_use: bool = False,
) -> None:
    if not plan.is_done('gone', subnet.id):
        clear_subnet(plan, subnet)
        command = openstack('subnet delete', subnet.id)
        plan.block('subnet', subnet, why, command, in_use)


def clear_segment(plan: plan_module.Plan, segment: records.Record) -> None:
    levels = segment.all(t.levels.c.segment_id)
    bound = records.unique(
        level.parent(t.ports, 'port_id') for level in levels
    )
    own = [port for port in bound if _goes_with_segment(plan, port)]
    subnets = segment.all(t.subnets.c.segment_id)
    for subnet in subnets:
        _restore_ipam_record(plan, subnet)
    # Whole ports: a port of a routed network has addresses in one segment.
    holders = [
        port
        for subnet in subnets
        for port in related.holders_of(subnet)
        if port.device_owner not in plan.rules.auto_deleted_owners
    ]
    others = [port for port in bound if not _goes_with_segment(plan, port)]
    for port in ports.in_order([*others, *holders]):
        ports.remove(plan, port)
    # A stateless subnet stays while it has a port's last address.
    for subnet in sorted(subnets, key=_is_stateless, reverse=True):
        delete_subnet(plan, subnet, f'It is on the segment: {subnet.cidr}.')
    for port in own:
        what = f'Neutron deletes it with segment {segment.id}.'
        _delete_by_itself(plan, port, what)


def _is_stateless(subnet: records.Record) -> bool:
    return bool(
        terms.STATELESS_MODES & {subnet.ipv6_ra_mode, subnet.ipv6_address_mode}
    )


def _blocks_subnet(
    plan: plan_module.Plan, port: records.Record, subnet: records.Record
) -> bool:
    if not _is_stateless(subnet):
        return port.device_owner not in plan.rules.auto_deleted_owners
    if port.device_owner in terms.INTERFACE_OWNERS:
        return True
    is_routed = subnet.segment_id and deployment.has_plugin(
        plan.conf, 'segments'
    )
    return bool(is_routed) and all(
        address.subnet_id == subnet.id
        or plan.is_done('gone', address.subnet_id)
        for address in port.all(t.addresses.c.port_id)
    )


def _goes_with_segment(plan: plan_module.Plan, port: records.Record) -> bool:
    if port.device_owner not in plan.rules.auto_deleted_owners:
        return False
    if plan.rules.segment_deletes_ports:
        return True
    # Our guard deletes the DHCP agents' ports, where Neutron does not.
    return (
        deployment.has_plugin(plan.conf, 'consistency')
        and plan.conf.consistency.guard_segment_delete
        and not port.device_id.startswith(terms.OVN_METADATA_DEVICE)
    )


def _delete_by_itself(
    plan: plan_module.Plan, port: records.Record, what: str
) -> None:
    if not plan.is_done('gone', port.id):
        attachments.clear(plan, port)
        plan.automatic('port', port, what)
        attachments.forget(plan, port)


def _restore_ipam_record(
    plan: plan_module.Plan, subnet: records.Record
) -> None:
    if (
        deployment.has_internal_ipam(plan.conf)
        and not subnet.one(t.ipam_subnets.c.neutron_subnet_id)
        and plan.first('recorded', subnet.id)
    ):
        found = (
            each
            for each in plan.findings('subnet', subnet.id)
            if each.check == answer.MISSING_SUBNET
        )
        plan.block_on(
            'subnet',
            subnet,
            'Its delete fails with "could not be found".',
            next(found, None),
        )
