"""A floating IP has its NAT row, or a load balancer for its forwardings."""

from __future__ import annotations

from typing import Any, Iterator

from neutron_consistency.actions import ovn as actions
from neutron_consistency.actions import ovn_edits as edits
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.router_pairs import Pair
from neutron_consistency.clients import ovn
from neutron_consistency.clients import ovsdb
from neutron_consistency.clients.ovsdb import Row
from neutron_consistency.common import text
from neutron_consistency.db.neutron import forwardings
from neutron_consistency.db.neutron.ovn_revisions import Mark

_FIXED_PORT = 'neutron:fip_port_id'


def balancers(pair: Pair) -> list[Row]:
    """Those of port forwardings. Octavia's are on the router too."""
    return [
        row
        for row in pair.parts['load_balancer']
        if row.labels.get('neutron:device_owner') == 'port_forwarding_plugin'
        and ovn.FLOATING_IP in row.labels
    ]


def faults(pair: Pair) -> Iterator[Fault]:
    yield from _of_nat(pair)
    yield from _of_forwardings(pair)


def _resource(pair: Pair, ip: Any) -> fault.Resource:
    return fault.Resource(
        'floating-ip',
        ip.id,
        project_id=ip.project_id,
        ip_address=ip.floating_ip_address,
        part_of=pair.resource.id,
    )


def _of_nat(pair: Pair) -> Iterator[Fault]:
    wanted = {ip.id: ip for ip in pair.floating_ips if ip.fixed_ip_address}
    rows = [
        (id, row)
        for row in pair.parts['nat']
        if (id := row.labels.get(ovn.FLOATING_IP))
    ]
    # Of two rows, the right one stays.
    rows.sort(
        key=lambda p: p[0] in wanted and bool(_wrong(wanted[p[0]], p[1]))
    )
    served = set()
    for id, row in rows:
        pointing = f'{row.one("external_ip")} to {row.one("logical_ip")}'
        if id not in wanted:
            yield pair.resource.leftover(
                row,
                f'no longer has floating IP {id}, but OVN still translates '
                f'{pointing}',
            )
        elif id in served:
            what = f'has a second NAT row in OVN, from {pointing}'
            yield _resource(pair, wanted[id]).leftover(row, what)
        elif wrong := _wrong(wanted[id], row):
            yield _resource(pair, wanted[id]).fault(
                fault.DIFFERENT,
                ovn.NAT,
                f'leads to the wrong place: in OVN {wrong}',
                _correction(wanted[id], row),
            )
        served.add(id)
    for id in sorted(wanted.keys() - served):
        ip = wanted[id]
        yield _resource(pair, ip).fault(
            fault.MISSING,
            ovn.NAT,
            f'has no NAT row in OVN, so {ip.floating_ip_address} does not '
            f'reach {ip.fixed_ip_address}',
            actions.Rebuild(asks=[Mark('floatingips', id)]),
        )


def _wrong(ip: Any, row: Row) -> str:
    # Neutron clears the port of a member of a load balancer.
    port_id = row.one('logical_port') or ip.fixed_port_id
    return fault.differences(
        ('its type', row.one('type'), 'dnat_and_snat'),
        ('its address', row.one('external_ip'), ip.floating_ip_address),
        ('its target', row.one('logical_ip'), ip.fixed_ip_address),
        ('its port', port_id, ip.fixed_port_id),
    )


def _correction(ip: Any, row: Row) -> actions.Correct:
    """Neutron would delete the row and add another, which has no undo."""
    has_port = row.all('logical_port')
    change = edits.update(
        row,
        type='dnat_and_snat',
        external_ip=ip.floating_ip_address,
        logical_ip=ip.fixed_ip_address,
        logical_port=ip.fixed_port_id if has_port else ovsdb.set_of([]),
        external_ids=ovsdb.map_of(
            {**row.labels, _FIXED_PORT: ip.fixed_port_id}
        ),
    )
    return actions.Correct(change, relies_on=[row])


def _entries(ip: Any, forwarding: Any) -> Iterator[tuple[str, str, str]]:
    """A protocol, an outer and an inner socket, for each port of a range."""
    f = forwardings.from_row(forwarding)
    for port in f.outer_ports:
        outer = f'{ip.floating_ip_address}:{port}'
        yield f.protocol, outer, f'{f.address}:{f.inner_port(port)}'


def _of_forwardings(pair: Pair) -> Iterator[Fault]:
    wanted = {
        ip.id: {e for f in pair.forwardings[ip.id] for e in _entries(ip, f)}
        for ip in pair.floating_ips
    }
    rows = balancers(pair)
    present: set[tuple[str, str, str]] = set()
    for row in rows:
        id, vips = row.labels[ovn.FLOATING_IP], row.map('vips')
        entries = {(row.one('protocol'), *vip) for vip in vips.items()}
        stale = entries - (wanted.get(id, set()) - present)
        present |= entries
        if not stale:
            continue
        what = f'still forwards {_words(stale)} in OVN, for floating IP {id}'
        if stale == entries:
            yield pair.resource.leftover(row, what)
            continue
        rest = ovsdb.map_of({e[1]: e[2] for e in entries - stale})
        action = actions.Remove(edits.update(row, vips=rest), relies_on=[row])
        yield pair.resource.fault(fault.LEFTOVER, row.uuid, what, action)
    for ip in pair.floating_ips:
        if lacking := wanted[ip.id] - present:
            own = (r for r in rows if r.labels[ovn.FLOATING_IP] == ip.id)
            yield _resource(pair, ip).fault(
                fault.MISSING,
                ovn.BALANCER,
                f'does not forward {_words(lacking)} in OVN',
                actions.Rebuild(
                    *map(edits.outdate, own), asks=[Mark('floatingips', ip.id)]
                ),
            )


def _words(entries: set[Any]) -> str:
    return text.listed(['{} {} to {}'.format(*e) for e in sorted(entries)], 3)
