"""A router port has its addresses, its advertisements and its options."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.actions.ovn.placing import Part
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import router_rows
from neutron_consistency.checks.ovn import snat
from neutron_consistency.checks.ovn import writes
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.router_rows import RouterRows
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.drafter import Subject
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import kinds
from neutron_consistency.compat import ovn_rows
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron.routers import RouterPort

_RESIDES = 'reside-on-redirect-chassis'


def faults(
    snapshot: Snapshot, router: RouterRows, port: RouterPort
) -> Iterator[Fault]:
    id, networks = port.port.id, router_rows.networks(port)
    if not networks:
        return  # OVN refuses a router port without an address.
    row = router.row_of(port)
    if not row:
        yield _missing(router, port)
        return
    has = set(row.all('networks'))
    action = actions.Rewrite(
        actions.Stage.GATEWAY,
        router.subjects,
        writes.over(
            row,
            'mac',
            'networks',
            'enabled',
            'ipv6_ra_configs',
            'options',
            'external_ids',
        ),
        removes=snat.made_for(router, has - networks),
    )
    is_enabled = row.one('enabled') is not False
    groups = {
        id: [
            ('its MAC', row.one('mac'), port.port.mac_address),
            ('its address list', has, networks),
            (
                'enabled',
                is_enabled,
                is_enabled or bool(port.port.admin_state_up),
            ),
        ],
        f'{fault.ADVERTISEMENTS} {id}': _advertisements(
            snapshot, router, port, row
        ),
        f'{fault.OPTIONS} {id}': _options(
            snapshot, router, port, row.map('options')
        ),
        f'{fault.LABELS} {id}': _labels(router, port, row.external_ids),
    }
    # The repair writes all of them, so only the first is a fault.
    for key, fields in groups.items():
        if wrong := fault.differences(*fields):
            what = f'is wrong on port {id}: in OVN {wrong}'
            yield router.resource.fault(fault.DIFFERENT, key, what, action)
            return


def _missing(router: RouterRows, port: RouterPort) -> Fault:
    id, subjects = port.port.id, router.subjects
    parts = [writes.named(ovn.ROUTER_PORT, router_rows.row_name(port))]
    what = (
        f'lacks its interface {id} in OVN, so network {port.port.network_id} '
        'is cut off from it'
    )
    if port.is_gateway:
        what = f'lacks its gateway {id} in OVN, so it has no way out'
        parts += router.parts_of_gateways()
        # The row of a floating IP may have referred to the lost port.
        for ip in router.floating_ips:
            if ip.fixed_port_id and ovn_rows.has(ovn_rows.GATEWAY_PORT):
                subjects.append(
                    Subject(kinds.FLOATING_IP, ip.id, router.resource.id)
                )
                parts.append(
                    Part(
                        ovn.NAT,
                        {ovn.FLOATING_IP: ip.id},
                        columns=['gateway_port'],
                    )
                )
    # A gateway comes first, since the routes of all gateways come with it.
    stage = actions.Stage.GATEWAY
    action = actions.Rebuild(stage, subjects, *parts)
    return router.resource.fault(fault.MISSING, id, what, action)


def _advertisements(
    snapshot: Snapshot, router: RouterRows, port: RouterPort, row: Row
) -> Iterator[fault.Field]:
    has = row.map('ipv6_ra_configs')
    modes = {s.ipv6_address_mode for _, s in port.addresses} - {None}
    # Neutron takes the mode of any one of the port's subnets.
    wanted = sorted(str(mode).replace('-', '_') for mode in modes)
    mode = has.get('address_mode')
    if mode not in wanted and (mode or wanted):
        yield 'its IPv6 mode', mode, next(iter(wanted), None)
    elif wanted and not port.is_gateway:
        mtu = str(router.networks[port.port.network_id].mtu)
        yield 'its advertised MTU', has.get('mtu'), mtu
        yield 'its periodic advertisement', has.get('send_periodic'), 'true'
        if snapshot.conf.ovn.ovn_metadata_enabled and ovn_rows.has(
            ovn_rows.METADATA_ROUTE_V6
        ):
            route = 'fe80::a9fe:a9fe/128'
            yield (
                'its route to metadata',
                has.get('route_info', '')[-len(route) :],
                route,
            )


def _options(
    snapshot: Snapshot,
    router: RouterRows,
    port: RouterPort,
    has: dict[str, str],
) -> Iterator[fault.Field]:
    """Yield the options on which all releases that write them agree."""
    is_distributed = deployment.has_distributed_floating_ips(snapshot.conf)
    own = router.networks[port.port.network_id]
    inner = [
        router.networks[p.port.network_id]
        for p in router.ports
        if not p.is_gateway
    ]
    types = {network.type for network in inner}
    if not port.is_gateway:
        # With both kinds of network, Neutron's value depends on their order.
        is_plain = types == {'vlan'} and ovn_rows.has(
            ovn_rows.DISTRIBUTED_VLAN
        )
        if own.type == 'vlan' and (is_plain or not is_distributed):
            yield _RESIDES, has.get(_RESIDES) == 'true', not is_distributed
        return
    if not types <= {'vlan', 'flat', None}:
        yield 'redirect-type', has.get('redirect-type') == 'bridged', False
    elif (
        is_distributed
        and types == {'vlan'}
        and ovn_rows.has(ovn_rows.BRIDGED_REDIRECT)
    ):
        yield 'redirect-type', has.get('redirect-type'), 'bridged'
    least, mtu = (
        min(each.mtu for each in (own, *inner)),
        has.get('gateway_mtu', ''),
    )
    if mtu.isdecimal():
        is_right = least <= int(mtu) <= own.mtu
    else:
        is_right = not mtu and (
            least == own.mtu
            and all(n.mtu == least for n in inner)
            or ovn_rows.has(ovn_rows.OPTIONAL_MTU)
        )
    if not is_right:
        yield 'gateway_mtu', mtu, str(least)


def _labels(
    router: RouterRows, port: RouterPort, has: dict[str, str]
) -> Iterator[fault.Field]:
    """Yield those that Neutron reads when it changes or removes the port."""
    network = ovn.NEUTRON_PREFIX + port.port.network_id
    yield ovn.NETWORK, has.get(ovn.NETWORK), network
    yield (
        ovn.ROUTER_NAME,
        has.get(ovn.ROUTER_NAME, '')[-36:],
        router.resource.id,
    )
    yield (
        ovn.SUBNET_IDS,
        set(has.get(ovn.SUBNET_IDS, '').split()),
        set(port.subnets),
    )
    is_gateway = has.get(ovn.IS_GATEWAY) == 'True'
    if is_gateway != port.is_gateway and ovn_rows.has(ovn_rows.GATEWAY_LABEL):
        yield ovn.IS_GATEWAY, is_gateway, port.is_gateway
