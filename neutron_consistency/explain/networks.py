"""What blocks the delete of a network, a subnet or a segment."""

from __future__ import annotations

from neutron_consistency.common import terms
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.explain import answer
from neutron_consistency.explain import attachments
from neutron_consistency.explain import floating_ips
from neutron_consistency.explain import ports
from neutron_consistency.explain import records
from neutron_consistency.explain import related
from neutron_consistency.explain.steps import Steps
from neutron_consistency.explain.steps import openstack


def clear_network(steps: Steps, network: records.Record) -> None:
    subnets = network.all(t.subnets.c.network_id)
    for subnet in subnets:
        _restore_ipam_record(steps, subnet)
    own = []
    for port in ports.in_order(network.all(t.ports.c.network_id)):
        floating_ip = port.one(t.floating_ips.c.floating_port_id)
        if floating_ip and floating_ips.is_idle(floating_ip):
            if steps.first('gone', floating_ip.id):
                attachments.clear(steps, port)
                what = 'It is not associated, so Neutron deletes it.'
                steps.automatic('floating-ip', floating_ip, what)
                steps.first('gone', port.id)
        elif port.device_owner in steps.rules.auto_deleted_owners:
            own.append(port)
        else:
            ports.remove(steps, port)
    what = f'Neutron deletes it with network {network.id}.'
    for port in own:
        _delete_by_itself(steps, port, what)
    for kind, found in (
        ('subnet', subnets),
        ('segment', network.all(t.segments.c.network_id)),
        ('rbac-policy', network.all(x.network_shares.c.object_id)),
    ):
        steps.automatic_all(kind, found, what)


def clear_subnet(steps: Steps, subnet: records.Record) -> None:
    steps.watch('subnet', subnet)
    _restore_ipam_record(steps, subnet)
    kept = []
    for port in ports.in_order(related.holders_of(subnet)):
        if _blocks_subnet(steps, port, subnet):
            ports.remove_addresses(steps, port, subnet)
        else:
            kept.append(port)
    for port in kept:
        if not steps.is_done('gone', port.id):
            steps.automatic(
                'port',
                port,
                f'Neutron takes its address in subnet {subnet.id}, and keeps '
                'the port.',
            )
    steps.first('gone', subnet.id)


def delete_subnet(
    steps: Steps,
    subnet: records.Record,
    why: str,
    in_use: bool = False,
) -> None:
    if not steps.is_done('gone', subnet.id):
        clear_subnet(steps, subnet)
        command = openstack('subnet delete', subnet.id)
        steps.block('subnet', subnet, why, command, in_use)


def clear_segment(steps: Steps, segment: records.Record) -> None:
    levels = segment.all(t.levels.c.segment_id)
    bound = records.unique(
        level.parent(t.ports, 'port_id') for level in levels
    )
    own = [port for port in bound if _goes_with_segment(steps, port)]
    subnets = segment.all(t.subnets.c.segment_id)
    for subnet in subnets:
        _restore_ipam_record(steps, subnet)
    # Whole ports: a port of a routed network has addresses in one segment.
    holders = [
        port
        for subnet in subnets
        for port in related.holders_of(subnet)
        if port.device_owner not in steps.rules.auto_deleted_owners
    ]
    others = [port for port in bound if not _goes_with_segment(steps, port)]
    for port in ports.in_order([*others, *holders]):
        ports.remove(steps, port)
    # A stateless subnet stays while it has a port's last address.
    for subnet in sorted(subnets, key=_is_stateless, reverse=True):
        delete_subnet(steps, subnet, f'It is on the segment: {subnet.cidr}.')
    for port in own:
        what = f'Neutron deletes it with segment {segment.id}.'
        _delete_by_itself(steps, port, what)


def _is_stateless(subnet: records.Record) -> bool:
    return bool(
        terms.STATELESS_MODES & {subnet.ipv6_ra_mode, subnet.ipv6_address_mode}
    )


def _blocks_subnet(
    steps: Steps, port: records.Record, subnet: records.Record
) -> bool:
    if not _is_stateless(subnet):
        return port.device_owner not in steps.rules.auto_deleted_owners
    if port.device_owner in terms.INTERFACE_OWNERS:
        return True
    is_routed = subnet.segment_id and deployment.has_plugin(
        steps.conf, 'segments'
    )
    return bool(is_routed) and all(
        address.subnet_id == subnet.id
        or steps.is_done('gone', address.subnet_id)
        for address in port.all(t.addresses.c.port_id)
    )


def _goes_with_segment(steps: Steps, port: records.Record) -> bool:
    if port.device_owner not in steps.rules.auto_deleted_owners:
        return False
    if steps.rules.segment_deletes_ports:
        return True
    # Our guard deletes the DHCP agents' ports, where Neutron does not.
    return (
        deployment.has_plugin(steps.conf, 'consistency')
        and steps.conf.consistency.guard_segment_delete
        and not port.device_id.startswith(terms.OVN_METADATA_DEVICE)
    )


def _delete_by_itself(steps: Steps, port: records.Record, what: str) -> None:
    if not steps.is_done('gone', port.id):
        attachments.clear(steps, port)
        steps.automatic('port', port, what)
        attachments.forget(steps, port)


def _restore_ipam_record(steps: Steps, subnet: records.Record) -> None:
    if (
        deployment.has_internal_ipam(steps.conf)
        and not subnet.one(t.ipam_subnets.c.neutron_subnet_id)
        and steps.first('recorded', subnet.id)
    ):
        steps.lacks_ipam_record = True
        found = (
            each
            for each in steps.findings('subnet', subnet.id)
            if each.check == answer.MISSING_SUBNET
        )
        steps.block_on(
            'subnet',
            subnet,
            'Its delete fails with "could not be found".',
            next(found, None),
        )
