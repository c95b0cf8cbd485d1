"""A floating IP that leads to a port has its NAT row."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.actions.ovn.placing import Part
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.router_rows import RouterRows
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.drafter import Subject
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import kinds
from neutron_consistency.compat import ovn_rows
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import floating_ips
from neutron_consistency.db.neutron.floating_ips import FloatingIp


def resource(router: RouterRows, ip: FloatingIp) -> fault.Resource:
    return fault.Resource(
        kinds.FLOATING_IP,
        ip.id,
        project_id=ip.project_id,
        ip_address=ip.floating_ip_address,
        part_of=router.resource.id,
    )


def faults(snapshot: Snapshot, router: RouterRows) -> Iterator[Fault]:
    wanted = {ip.id: ip for ip in router.floating_ips if ip.fixed_ip_address}
    rows = [
        (id, row)
        for row in router.parts['nat']
        if (id := row.external_ids.get(ovn.FLOATING_IP))
    ]
    # Of two rows, the right one stays.
    rows.sort(
        key=lambda p: p[0] in wanted and bool(_wrong(wanted[p[0]], p[1]))
    )
    served = set()
    for id, row in rows:
        pointing = f'{row.one("external_ip")} to {row.one("logical_ip")}'
        if id not in wanted:
            # Neutron may have the floating IP, without this association.
            known = snapshot.db.ask(floating_ips.get, id)
            yield (
                router.resource.leftover(
                    row,
                    f'no longer has floating IP {id}, but OVN still '
                    f'translates {pointing}',
                )
                ._replace(writers=[id])
                .compared_with(row, known.revision if known else None)
            )
        elif id in served:
            what = f'has a second NAT row in OVN, from {pointing}'
            yield resource(router, wanted[id]).leftover(row, what)
        elif wrong := _wrong(wanted[id], row):
            yield (
                resource(router, wanted[id])
                .fault(
                    fault.DIFFERENT,
                    ovn.NAT,
                    f'leads to the wrong place: in OVN {wrong}',
                    _write(router, wanted[id], row),
                )
                .compared_with(row, wanted[id].revision)
                .answering_for([row])
            )
        elif wrong := fault.differences(
            *_settings(snapshot, router, wanted[id], row)
        ):
            what = f'has a wrong NAT row: in OVN {wrong}'
            action = _write(router, wanted[id], row)
            yield resource(router, wanted[id]).fault(
                fault.DIFFERENT, fault.OPTIONS, what, action
            )
        served.add(id)
    for id in sorted(wanted.keys() - served):
        ip = wanted[id]
        yield resource(router, ip).fault(
            fault.MISSING,
            ovn.NAT,
            f'has no NAT row in OVN, so {ip.floating_ip_address} does not '
            f'reach {ip.fixed_ip_address}',
            _write(router, ip),
        )


def _wrong(ip: FloatingIp, row: Row) -> str:
    # Neutron clears the port of a member of a load balancer.
    port_id = row.one('logical_port') or ip.fixed_port_id
    return fault.differences(
        ('its type', row.one('type'), 'dnat_and_snat'),
        ('its address', row.one('external_ip'), ip.floating_ip_address),
        ('its target', row.one('logical_ip'), ip.fixed_ip_address),
        ('its port', port_id, ip.fixed_port_id),
    )


def _settings(
    snapshot: Snapshot, router: RouterRows, ip: FloatingIp, row: Row
) -> Iterator[fault.Field]:
    labels, mac = row.external_ids, router.macs.get(ip.floating_port_id)
    is_distributed = deployment.has_distributed_floating_ips(snapshot.conf)
    # Neutron reads these when the port comes up, and when it removes the row.
    if is_distributed:
        yield ovn.EXTERNAL_MAC, labels.get(ovn.EXTERNAL_MAC), mac
    yield (
        ovn.ROUTER_NAME,
        labels.get(ovn.ROUTER_NAME),
        ovn.NEUTRON_PREFIX + router.resource.id,
    )
    yield ovn.FIXED_PORT, labels.get(ovn.FIXED_PORT), ip.fixed_port_id
    # Among several gateways on its network, OVN cannot choose one by itself.
    networks = [gateway.port.network_id for gateway in router.gateways]
    if (
        networks.count(ip.floating_network_id) > 1
        and 'gateway_port' in row.columns
        and is_distributed
        and ovn_rows.has(ovn_rows.GATEWAY_PORT)
    ):
        yield 'its gateway', bool(row.one('gateway_port')), True
    is_stateless = row.map('options').get('stateless') == 'true'
    if is_stateless and not deployment.has_stateless_nat(snapshot.conf):
        yield 'stateless', True, False
    has_mac, port_id = row.one('external_mac'), ip.fixed_port_id or ''
    if has_mac:
        yield 'its MAC', has_mac, mac
    # Neutron keeps the members of a load balancer on the gateway's chassis.
    if (
        not (has_mac and row.one('logical_port'))
        and is_distributed
        and not snapshot.is_load_balanced(ip.fixed_ip_address or '')
    ):
        yield 'its port', row.one('logical_port'), port_id
        if snapshot.is_up(port_id):
            yield 'its MAC', has_mac, mac


def _write(
    router: RouterRows, ip: FloatingIp, existing: Row | None = None
) -> actions.OvnAction:
    kind = actions.Rewrite if existing else actions.Rebuild
    subject = Subject(kinds.FLOATING_IP, ip.id, router.resource.id)
    part = Part(ovn.NAT, {ovn.FLOATING_IP: ip.id}, existing)
    return kind(actions.Stage.ROUTING, [subject], part)
