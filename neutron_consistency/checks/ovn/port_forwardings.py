"""A floating IP's port forwardings are in load balancers on its router."""

from __future__ import annotations

from typing import Iterator, Tuple

from neutron_consistency.actions.ovn import edits
from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import floating_ips
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.router_rows import RouterRows
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import text
from neutron_consistency.db import paging
from neutron_consistency.db.neutron.floating_ips import FloatingIp

# An entry has a protocol, an outer socket and an inner one.
Entry = Tuple[str, str, str]

_COLUMN = 'load_balancer'
# The API takes others too, but the driver neither writes nor deletes them.
_PROTOCOLS = ('tcp', 'udp')


def balancers(router: RouterRows) -> list[Row]:
    """Return the balancers of port forwardings, without Octavia's."""
    return [
        row
        for row in router.parts[_COLUMN]
        if row.external_ids.get(ovn.DEVICE_OWNER) == ovn.FORWARDING_OWNER
        and ovn.FLOATING_IP in row.external_ids
    ]


def other_routers(
    snapshot: Snapshot, router: RouterRows, balancer: Row
) -> list[Row]:
    """Return the other routers that have it, as after a floating IP's move."""
    clause = [_COLUMN, 'includes', ovsdb.reference(balancer.uuid)]
    own = {row.uuid for row in router.rows}
    holders = snapshot.north.select(ovn.ROUTER, 'ports', clause)
    return [row for row in holders if row.uuid not in own]


def _leave_to(
    snapshot: Snapshot, router: RouterRows, balancer: Row, others: list[Row]
) -> actions.Remove:
    """Take it off this router, and off the switches that the others lack."""
    uuids = [uuid for router in others for uuid in router.all('ports')]
    ports = snapshot.north.get(ovn.ROUTER_PORT, 'external_ids', uuids)
    theirs = {port.external_ids.get(ovn.NETWORK) for port in ports}
    clause = [_COLUMN, 'includes', ovsdb.reference(balancer.uuid)]
    switches = snapshot.north.select(ovn.SWITCH, 'name', clause)
    holders = [row for row in switches if row.name not in theirs]
    holders += [r for r in router.rows if balancer.uuid in r.all(_COLUMN)]
    return actions.Remove(
        *(
            edits.Link(row.table, row.uuid, _COLUMN, balancer.uuid, adds=False)
            for row in holders
        )
    )


def _wanted(ip: FloatingIp) -> Iterator[tuple[Entry, str]]:
    """Yield each entry with its balancer's name. A range has one per port."""
    for f in ip.forwardings:
        name = f'pf-floatingip-{ip.id}-{f.protocol}'
        for port in f.outer_ports:
            outer = f'{ip.floating_ip_address}:{port}'
            entry = f.protocol, outer, f'{f.address}:{f.inner_port(port)}'
            yield entry, f'{name}-{port}' if len(f.outer_ports) > 1 else name


def faults(snapshot: Snapshot, router: RouterRows) -> Iterator[Fault]:
    wanted = {ip.id: dict(_wanted(ip)) for ip in router.floating_ips}
    present: set[Entry] = set()
    for row in balancers(router):
        id, vips = row.external_ids[ovn.FLOATING_IP], row.map('vips')
        entries = {(row.one('protocol'), *vip) for vip in vips.items()}
        own = wanted.get(id, {})
        stale = {e for e in entries if e in present or e not in own}
        present |= entries
        if not stale:
            continue
        what = f'still forwards {_words(stale)} in OVN, for floating IP {id}'
        if stale != entries:
            rest = ovsdb.map_of({e[1]: e[2] for e in entries - stale})
            action = actions.Remove(
                edits.update(row, vips=rest), relies_on=[row]
            )
        elif others := other_routers(snapshot, router, row):
            action = _leave_to(snapshot, router, row, others)
        else:
            yield router.resource.leftover(row, what)._replace(writers=[id])
            continue
        found = router.resource.fault(fault.LEFTOVER, row.uuid, what, action)
        yield found._replace(writers=[id], removes=row).answering_for([row])
    for ip in router.floating_ips:
        absent = wanted[ip.id].keys() - present
        if lacking := {entry for entry in absent if entry[0] in _PROTOCOLS}:
            named = paging.grouped((wanted[ip.id][e], e) for e in lacking)
            yield (
                floating_ips.resource(router, ip)
                .fault(
                    fault.MISSING,
                    ovn.BALANCER,
                    f'does not forward {_words(lacking)} in OVN',
                    _add(snapshot, router, ip.id, named),
                )
                ._replace(touches=list(_forwardings_of(ip, lacking)))
            )


def _forwardings_of(ip: FloatingIp, entries: set[Entry]) -> Iterator[str]:
    """Yield the ids of the port forwardings that have one of the entries."""
    for each in ip.forwardings:
        own = _wanted(ip._replace(forwardings=[each]))
        if not entries.isdisjoint(entry for entry, _ in own):
            yield each.id


def _add(
    snapshot: Snapshot,
    router: RouterRows,
    ip_id: str,
    lacking: dict[str, list[Entry]],
) -> actions.Correct:
    """Add them ourselves: Neutron 18's task would do so in every round."""
    networks = {p.port.network_id for p in router.ports if not p.is_gateway}
    switches = snapshot.by_id(ovn.SWITCH, networks)
    if not router.row or networks - switches.keys():
        return actions.Correct(needs="its router and that router's networks")
    uuids = [uuid for each in switches.values() for uuid in each]
    holders = [router.row, *snapshot.north.get(ovn.SWITCH, _COLUMN, uuids)]
    members = [set(holder.all(_COLUMN)) for holder in holders]
    # The balancers outlive a lost router.
    clause = ovn.has_external_id(ovn.FLOATING_IP, ip_id)
    found = snapshot.north.select(ovn.BALANCER, 'name vips', clause)
    rows = {row.name: row for row in found}
    external_ids = {
        ovn.DEVICE_OWNER: ovn.FORWARDING_OWNER,
        ovn.FLOATING_IP: ip_id,
        ovn.ROUTER_NAME: router.row.name,
        ovn.REVISION: '-1',
    }
    changes: list[edits.Edit] = []
    for name, entries in sorted(lacking.items()):
        vips = {outer: inner for _, outer, inner in entries}
        if row := rows.get(name):
            vips = {**row.map('vips'), **vips}
            change = edits.update(row, vips=ovsdb.map_of(vips))
        else:
            change = edits.new(
                ovn.BALANCER,
                name=name,
                protocol=entries[0][0],
                vips=ovsdb.map_of(vips),
                external_ids=ovsdb.map_of(external_ids),
            )
        changes.append(change)
        changes += [
            edits.Link(holder.table, holder.uuid, _COLUMN, change.uuid)
            for holder, has in zip(holders, members)
            if change.uuid not in has
        ]
    return actions.Correct(*changes, relies_on=[router.row])


def _words(entries: set[Entry]) -> str:
    return text.listed(['{} {} to {}'.format(*e) for e in sorted(entries)], 3)
