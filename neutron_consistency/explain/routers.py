"""These steps remove routers, their interfaces and their gateways."""

from __future__ import annotations

from neutron_consistency.common import commands
from neutron_consistency.common import terms
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.subnets import Subnet
from neutron_consistency.explain import attachments
from neutron_consistency.explain import resources as r
from neutron_consistency.explain import router_users
from neutron_consistency.explain import users
from neutron_consistency.explain.steps import Steps


def interface_type(steps: Steps, router: r.UsedRouter) -> str:
    """Return the only port_type that Neutron takes for its interfaces."""
    if steps.has_ovn_routers:
        return terms.INTERFACE
    if router.record.distributed:
        return terms.DVR_INTERFACE
    return terms.HA_INTERFACE if router.record.ha else terms.INTERFACE


def clear(steps: Steps, resource: r.Resource) -> None:
    """Add what blocks a router's delete."""
    router = steps.inventory.router(resource.id)
    router_users.clear_gateway_users(steps, router)
    for port in router.ports_as(interface_type(steps, router)):
        remove_interface(steps, router, port)
    leave_evpn(steps, router)
    for port in router.ports:
        attachments.goes_with(steps, router, port)
    if router.record.ha:
        _forget_ha_network(steps, router)


def remove_interface(
    steps: Steps,
    router: r.UsedRouter,
    port: r.UsedPort,
    only: Subnet | None = None,
) -> None:
    """Remove the whole interface, or only one of its subnets."""
    if port.id in steps.gone:
        return
    subnets = [only] if only else port.subnets
    detail = f'It is an interface of router {router.id}.'
    if port.device_id != router.id:
        detail += ' It no longer names the router, so port lists hide that.'
    if not subnets:
        # `router remove port` fails on it, with HTTP 500.
        delete_relabelled(steps, port, f'{detail} It has no address.')
        return
    router_users.clear_subnet_users(steps, router, subnets)
    if served := users.count_used(steps, subnets):
        detail += f' {served} port(s) that are in use would lose that router.'
    if only:
        command = commands.REMOVE_ROUTER_SUBNET(router.id, only.id)
        steps.block(port, detail, command, bool(served))
    else:
        attachments.clear(steps, port)
        command = commands.REMOVE_ROUTER_PORT(router.id, port.id)
        steps.block(port, detail, command, bool(served))
        attachments.forget(steps, port)
    steps.freed.add(port.network_id)  # The network leaves its EVPN.
    for snat in router.ports_as(terms.SNAT):
        if any(subnet in subnets for subnet in snat.subnets):
            steps.goes_with(port, snat)


def leave_evpn(steps: Steps, resource: r.Resource) -> None:
    """Add what keeps a router or network in an EVPN, without interfaces."""
    values, links = steps.inventory.values, x.evpn_networks.c
    ids = values(links.network_id, links[f'{resource.kind}_id'], resource.id)
    vnis = x.evpn_routers.c.router_id
    if any('evpn' in plugin for plugin in steps.conf.service_plugins):
        for id in sorted(set(ids) - steps.freed):
            why = (
                f'Network {id} is still in an EVPN. It leaves only when a '
                "router's interface is removed from it: add one and remove it."
            )
            steps.block(resource, why, None, cause=id)
    elif ids or values(vnis, vnis, resource.id):
        why = 'It is in an EVPN. Only the service plugin evpn can end that.'
        steps.block(resource, why, None)


def remove_gateway(
    steps: Steps, router: r.UsedRouter, port: r.UsedPort
) -> None:
    is_ovn = steps.has_ovn_routers
    can_have_several = is_ovn and steps.rules.has_extra_gateways
    gateways = router.ports_as(terms.GATEWAY) if can_have_several else []
    others = [p for p in gateways if p is not port and p.id not in steps.gone]
    if port.id == router.gw_port_id:
        router_users.clear_gateway_users(steps, router)
        # Neutron makes no other gateway the first one, and so the router would
        # lose its default route for good. The others must go and come back.
        for other in others:
            _unplug_gateway(steps, router, other)
        _unplug_gateway(steps, router, port)
        steps.goes_with(port, *router.ports_as(terms.SNAT))
        for other in others:
            _plug_gateway(steps, router, other, is_first=other is others[0])
    elif can_have_several:
        if all(other.network_id != port.network_id for other in others):
            router_users.clear_gateway_users(steps, router, port.network_id)
        _unplug_gateway(steps, router, port)
    else:
        why = f'Router {router.id} has it, but not as its gateway.'
        delete_relabelled(steps, port, why)


def _unplug_gateway(
    steps: Steps, router: r.UsedRouter, port: r.UsedPort
) -> None:
    router_users.remove_routes(steps, router, port.subnets)
    attachments.clear(steps, port)
    command = commands.UNSET_GATEWAY(router.id)
    if port.id != router.gw_port_id:
        which = (
            commands.fixed_ip_option(s.id, ip) for s, ip in port.addresses[:1]
        )
        ids = (router.id, port.network_id)
        command = commands.REMOVE_GATEWAY(*ids, options=which)
    why = f'Router {router.id} of project {router.project_id} uses it.'
    steps.block(port, why, command, in_use=True)
    attachments.forget(steps, port)


def _plug_gateway(
    steps: Steps, router: r.UsedRouter, port: r.UsedPort, is_first: bool
) -> None:
    options = [
        commands.fixed_ip_option(subnet.id, address)
        for subnet, address in port.addresses
        if not subnet.is_stateless
    ]
    ids = (router.id, port.network_id)
    command = commands.ADD_GATEWAY(*ids, options=options)
    if is_first:
        router.gw_port_id, key = port.id, x.gateway_qos.c.router_id
        has_snat = router.record.enable_snat
        snat = '--enable-snat' if has_snat else '--disable-snat'
        for policy in steps.inventory.linked(x.qos_policies, key, router.id):
            options.append(f'--qos-policy={policy.id}')
        command = commands.RESTORE_GATEWAY(
            port.network_id, router.id, options=[*options, snat]
        )
    steps.bring_back(port)
    why = 'It had to go before the first gateway. It returns as a new port.'
    steps.block(port, why, command, in_use=True)


def delete_relabelled(steps: Steps, port: r.UsedPort, why: str) -> None:
    """Delete a port that only its device_owner protects."""
    steps.delete(port, why, clear_owner(steps, port, why))
    attachments.forget(steps, port)


def clear_owner(steps: Steps, port: r.UsedPort, why: str) -> bool:
    """Return whether it is in use: a router may forward through it."""
    attachments.clear(steps, port)
    served = users.count_used(steps, port.subnets)
    in_use = bool(served) or users.is_used(steps, port)
    why += ' Neutron deletes it only without its owner.'
    command = commands.CLEAR_DEVICE_OWNER(port.id)
    steps.block(port, why, command, in_use)
    steps.freed.add(port.id)
    return in_use


def _forget_ha_network(steps: Steps, router: r.UsedRouter) -> None:
    """Note that the HA network goes with the project's last HA router."""
    found, key = steps.inventory, t.ha_networks.c.project_id
    for network in found.linked(t.networks, key, router.project_id or ''):
        ids = found.values(t.ports.c.id, t.ports.c.network_id, network.id)
        if steps.gone.issuperset(ids):
            steps.goes_with(router, network)
            for key in (t.subnets.c.network_id, t.segments.c.network_id):
                parts = found.find(key, network.id)
                steps.goes_with(router, *parts)
