"""What keeps any port from being deleted, whoever deletes it."""

from __future__ import annotations

from neutron_consistency.common import terms
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.explain import answer
from neutron_consistency.explain import records
from neutron_consistency.explain import users
from neutron_consistency.explain.steps import Steps
from neutron_consistency.explain.steps import openstack


def clear(steps: Steps, port: records.Record) -> None:
    if not steps.first('cleared', port.id):
        return
    _reserve_addresses(steps, port)
    for subport in port.all(t.subports.c.port_id):
        trunk = subport.parent(t.trunks, 'trunk_id')
        if not steps.is_done('gone', trunk.id):
            _enable(steps, trunk)
            steps.block(
                'trunk',
                trunk,
                f'Port {port.id} is a subport of it.',
                openstack('network trunk unset --subport', port.id, trunk.id),
                users.is_used(steps, trunk.parent(t.ports, 'port_id')),
            )
    for trunk in port.all(t.trunks.c.port_id):
        delete_trunk(steps, trunk)
    for local_ip in port.all(x.local_ips.c.local_port_id):
        delete_local_ip(steps, local_ip)


def forget(steps: Steps, port: records.Record) -> None:
    """Note that a port is deleted, and what Neutron removes with it."""
    steps.first('gone', port.id)
    for floating_ip in port.all(t.floating_ips.c.fixed_port_id):
        if steps.first('freed', floating_ip.id):
            steps.automatic(
                'floating-ip',
                floating_ip,
                f'Neutron disassociates it from port {port.id}.',
            )
    for kind, column in (
        ('port-forwarding', t.port_forwardings.c.internal_neutron_port_id),
        ('ndp-proxy', x.ndp_proxies.c.port_id),
    ):
        what = f'Neutron deletes it with port {port.id}.'
        steps.automatic_all(kind, port.all(column), what)


def detach(steps: Steps, port: records.Record) -> None:
    """Have the service that uses a port give it up."""
    user = users.of(steps, port)
    if user and steps.first('detached', port.id):
        detail = f'{users.sentence(steps, port)} {user.how}'
        steps.block('port', port, detail, user.command, in_use=True)


def delete_trunk(steps: Steps, trunk: records.Record) -> None:
    if not steps.first('gone', trunk.id):
        return
    parent = trunk.parent(t.ports, 'port_id')
    in_use = users.is_used(steps, parent)
    # Open vSwitch's driver keeps the trunk of a bound port.
    if users.of(steps, parent):
        detach(steps, parent)
    elif any(binding.host for binding in parent.all(t.bindings.c.port_id)):
        steps.block(
            'port',
            parent,
            f'It is bound to a host, which keeps trunk {trunk.id} in use.',
            openstack('port set --host=', parent.id),
            in_use,
        )
    _enable(steps, trunk)
    steps.block(
        'trunk',
        trunk,
        f'Port {parent.id} is its parent port.',
        openstack('network trunk delete', trunk.id),
        in_use,
    )


def delete_local_ip(steps: Steps, local_ip: records.Record) -> None:
    if not steps.first('gone', local_ip.id):
        return
    for user in local_ip.all(x.local_ip_users.c.local_ip_id):
        if not steps.is_done('gone', user.fixed_port_id):
            ids = (local_ip.id, user.fixed_port_id)
            steps.block(
                'local-ip',
                local_ip,
                f'It is associated with port {user.fixed_port_id}.',
                openstack('local ip association delete', *ids),
                in_use=True,
            )
    port = local_ip.parent(t.ports, 'local_port_id')
    steps.block(
        'local-ip',
        local_ip,
        f'It has its address from port {port.id}.',
        openstack('local ip delete', local_ip.id),
    )
    if port.device_owner == terms.LOCAL_IP:
        forget(steps, port)


def _enable(steps: Steps, trunk: records.Record) -> None:
    if not trunk.admin_state_up and steps.first('enabled', trunk.id):
        steps.block(
            'trunk',
            trunk,
            'It is disabled, and Neutron changes no disabled trunk.',
            openstack('network trunk set --enable', trunk.id),
        )


def _reserve_addresses(steps: Steps, port: records.Record) -> None:
    internal = deployment.has_internal_ipam(steps.conf)
    if not (internal and steps.rules.needs_reservation):
        return
    for address in port.all(t.addresses.c.port_id):
        record = address.one(t.ipam_subnets.c.neutron_subnet_id, 'subnet_id')
        if record and address.ip_address not in record.values(
            t.reservations.c.ipam_subnet_id, 'ip_address'
        ):
            found = (
                each
                for each in steps.findings('port', port.id)
                if each.check == answer.UNRESERVED
                and each.ip_address == address.ip_address
            )
            steps.block_on(
                'port',
                port,
                'This Neutron cannot delete a port whose address IPAM has '
                'not reserved.',
                next(found, None),
            )
