"""Routers, their interfaces and their gateways."""

from __future__ import annotations

from neutron_consistency.common import terms
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.explain import attachments
from neutron_consistency.explain import records
from neutron_consistency.explain import related
from neutron_consistency.explain import router_users
from neutron_consistency.explain.steps import Steps
from neutron_consistency.explain.steps import openstack


def interface_type(steps: Steps, router: records.Record) -> str:
    """The only ports that Neutron takes for this router's interfaces."""
    mode = router.one(t.router_modes.c.router_id)
    if not mode or deployment.has_ovn_routers(steps.conf):
        return terms.INTERFACE
    if mode.distributed:
        return terms.DVR_INTERFACE
    return terms.HA_INTERFACE if mode.ha else terms.INTERFACE


def clear(steps: Steps, router: records.Record) -> None:
    """Add what blocks a router's delete."""
    router_users.clear_gateway_users(steps, router)
    for port in related.ports_of(router, interface_type(steps, router)):
        remove_interface(steps, router, port)
    for port in related.ports_of(router):
        if not steps.is_done('gone', port.id):
            attachments.clear(steps, port)
            what = f'Neutron deletes it with router {router.id}.'
            steps.automatic('port', port, what)
            attachments.forget(steps, port)
    _forget_ha_network(steps, router)


def delete(
    steps: Steps,
    router: records.Record,
    why: str,
    in_use: bool = False,
) -> None:
    if steps.first('gone', router.id):
        clear(steps, router)
        command = openstack('router delete', router.id)
        steps.block('router', router, why, command, in_use)


def remove_interface(
    steps: Steps,
    router: records.Record,
    port: records.Record,
    only: records.Record | None = None,
) -> None:
    """:param only: the one subnet to remove from a port that has several."""
    if steps.is_done('gone', port.id):
        return
    subnets = [only] if only else related.subnets_of(port)
    detail = f'It is an interface of router {router.id}.'
    if port.device_id != router.id:
        detail += ' It no longer names the router, so port lists hide that.'
    if not subnets:
        # `router remove port` fails on it, with HTTP 500.
        delete_relabelled(steps, port, f'{detail} It has no address.')
        return
    router_users.clear_subnet_users(steps, router, subnets)
    if served := router_users.ports_in_use(steps, subnets):
        detail += f' {served} port(s) that are in use would lose that router.'
    if only:
        command = openstack('router remove subnet', router.id, only.id)
        steps.block('port', port, detail, command, bool(served))
    else:
        attachments.clear(steps, port)
        command = openstack('router remove port', router.id, port.id)
        steps.block('port', port, detail, command, bool(served))
        attachments.forget(steps, port)
    removed = {subnet.id for subnet in subnets}
    for snat in related.ports_of(router, terms.SNAT):
        shared = removed.intersection(s.id for s in related.subnets_of(snat))
        if shared and steps.first('gone', snat.id):
            what = f'Neutron deletes it with interface {port.id}.'
            steps.automatic('port', snat, what)


def remove_gateway(
    steps: Steps, router: records.Record, port: records.Record
) -> None:
    others = [
        other
        for other in related.ports_of(router, terms.GATEWAY)
        if other.id != port.id and not steps.is_done('gone', other.id)
    ]
    command = openstack('router unset --external-gateway', router.id)
    is_ovn = deployment.has_ovn_routers(steps.conf)
    if others and is_ovn and steps.rules.has_extra_gateways:
        choice = [
            f'--fixed-ip=subnet={a.subnet_id},ip-address={a.ip_address}'
            for a in port.all(t.addresses.c.port_id)
        ]
        command = openstack(
            'router remove gateway', *choice[:1], router.id, port.network_id
        )
    elif port.id != router.gw_port_id and not is_ovn:
        why = f'Router {router.id} has it, but not as its gateway.'
        delete_relabelled(steps, port, why)
        return
    if port.id == router.gw_port_id or not others:
        router_users.clear_gateway_users(steps, router)
    else:
        router_users.clear_gateway_users(steps, router, port.network_id)
    router_users.remove_routes(steps, router, related.subnets_of(port))
    attachments.clear(steps, port)
    steps.block(
        'port',
        port,
        f'It is in use as the gateway of router {router.id} of project '
        f'{router.project_id}.',
        command,
        in_use=True,
    )
    attachments.forget(steps, port)
    what = f'Neutron deletes it with gateway {port.id}.'
    steps.automatic_all('port', related.ports_of(router, terms.SNAT), what)


def delete_relabelled(steps: Steps, port: records.Record, why: str) -> None:
    """Delete a port that only its device_owner protects."""
    attachments.clear(steps, port)
    clear_owner(steps, port, why)
    delete = openstack('port delete', port.id)
    steps.block('port', port, why, delete, _may_be_a_servers(port))
    attachments.forget(steps, port)


def clear_owner(steps: Steps, port: records.Record, why: str) -> None:
    steps.block(
        'port',
        port,
        f'{why} Neutron deletes it only without its owner.',
        openstack('port set --device-owner=', port.id),
        in_use=_may_be_a_servers(port),
    )


def _may_be_a_servers(port: records.Record) -> bool:
    """A stopped server's port is DOWN, but still bound."""
    bindings = port.all(t.bindings.c.port_id)
    return port.status == terms.ACTIVE or any(each.host for each in bindings)


def _forget_ha_network(steps: Steps, router: records.Record) -> None:
    mode = router.one(t.router_modes.c.router_id)
    link = router.one(t.ha_networks.c.project_id, 'project_id')
    if not (link and mode and mode.ha):
        return
    network = link.parent(t.networks, 'network_id')
    its_ports = network.all(t.ports.c.network_id)
    if all(steps.is_done('gone', port.id) for port in its_ports):
        what = "Neutron deletes it with the project's last HA router."
        steps.automatic_all('network', [network], what)
        steps.automatic_all(
            'subnet', network.all(t.subnets.c.network_id), what
        )
        steps.automatic_all(
            'segment', network.all(t.segments.c.network_id), what
        )
