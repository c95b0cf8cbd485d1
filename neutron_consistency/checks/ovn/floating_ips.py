"""A floating IP that leads to a port has its NAT row."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.actions.ovn import edits
from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.actions.ovn.built_rows import BuiltRows
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.router_rows import RouterRows
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import kinds
from neutron_consistency.db.neutron import floating_ips
from neutron_consistency.db.neutron import ovn_revisions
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
                    _correction(wanted[id], row),
                )
                .compared_with(row, wanted[id].revision)
                .answering_for([row])
            )
        served.add(id)
    for id in sorted(wanted.keys() - served):
        ip = wanted[id]
        target = {
            'logical_ip': [ip.fixed_ip_address],
            ovn.FIXED_PORT: [ip.fixed_port_id],
        }
        yield resource(router, ip).fault(
            fault.MISSING,
            ovn.NAT,
            f'has no NAT row in OVN, so {ip.floating_ip_address} does not '
            f'reach {ip.fixed_ip_address}',
            actions.Rebuild(
                asks=[ovn_revisions.Key('floatingips', id)],
                builds=BuiltRows.with_external_id(
                    ovn.NAT, ovn.FLOATING_IP, id, target
                ),
            ),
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


def _correction(ip: FloatingIp, row: Row) -> actions.Correct:
    """Correct the row ourselves: Neutron would replace it, with no undo."""
    has_port = row.all('logical_port')
    change = edits.update(
        row,
        type='dnat_and_snat',
        external_ip=ip.floating_ip_address,
        logical_ip=ip.fixed_ip_address,
        logical_port=ip.fixed_port_id if has_port else ovsdb.set_of([]),
        external_ids=ovsdb.map_of(
            {**row.external_ids, ovn.FIXED_PORT: ip.fixed_port_id or ''}
        ),
    )
    return actions.Correct(change, relies_on=[row])
