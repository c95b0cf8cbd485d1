"""A floating IP's port forwardings are in load balancers on its router."""

from __future__ import annotations

from typing import Iterator, Tuple

from neutron_consistency.actions.ovn import edits
from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import floating_ips
from neutron_consistency.checks.ovn import writes
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.router_rows import RouterRows
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.drafter import Subject
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import kinds
from neutron_consistency.common import text
from neutron_consistency.compat import ovn_rows
from neutron_consistency.db.neutron.floating_ips import FloatingIp

# An entry has a protocol, an outer socket and an inner one.
Entry = Tuple[str, str, str]

_COLUMN = 'load_balancer'
# The API takes others too, but the driver neither writes nor deletes them.
_PROTOCOLS = ('tcp', 'udp')


def is_neutrons(balancer: Row) -> bool:
    """Return whether it is a port forwarding's, and not Octavia's."""
    labels = balancer.external_ids
    is_forwarding = labels.get(ovn.DEVICE_OWNER) == ovn.FORWARDING_OWNER
    return is_forwarding and ovn.FLOATING_IP in labels


def balancers(router: RouterRows) -> list[Row]:
    return list(filter(is_neutrons, router.parts[_COLUMN]))


def other_routers(
    snapshot: Snapshot, router: RouterRows, balancer: Row
) -> list[Row]:
    """Return the other routers that have it, as after a floating IP's move."""
    own = {row.uuid for row in router.rows}
    holders = snapshot.north.holders(ovn.ROUTER, _COLUMN, balancer, 'ports')
    return [row for row in holders if row.uuid not in own]


def _leave_to(
    snapshot: Snapshot, router: RouterRows, balancer: Row, others: list[Row]
) -> actions.Remove:
    """Take it off this router, and off the switches that the others lack."""
    uuids = [uuid for router in others for uuid in router.all('ports')]
    ports = snapshot.north.get(ovn.ROUTER_PORT, 'external_ids', uuids)
    theirs = {port.external_ids.get(ovn.NETWORK) for port in ports}
    switches = snapshot.north.holders(ovn.SWITCH, _COLUMN, balancer)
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
            names = {wanted[ip.id][entry] for entry in lacking}
            yield (
                floating_ips.resource(router, ip)
                .fault(
                    fault.MISSING,
                    ovn.BALANCER,
                    f'does not forward {_words(lacking)} in OVN',
                    _add(router, ip, names),
                )
                ._replace(touches=list(_forwardings_of(ip, lacking)))
            )
        elif wanted[ip.id]:
            yield from _off_switches(
                snapshot, router, ip, set(wanted[ip.id].values())
            )


def _forwardings_of(ip: FloatingIp, entries: set[Entry]) -> Iterator[str]:
    """Yield the ids of the port forwardings that have one of the entries."""
    for each in ip.forwardings:
        own = _wanted(ip._replace(forwardings=[each]))
        if not entries.isdisjoint(entry for entry, _ in own):
            yield each.id


def _off_switches(
    snapshot: Snapshot, router: RouterRows, ip: FloatingIp, names: set[str]
) -> Iterator[Fault]:
    """Yield a fault if a server behind the router cannot use them."""
    ids = {p.port.network_id for p in router.ports if not p.is_gateway}
    own = [row for row in balancers(router) if row.name in names]
    for switch in snapshot.north.named(
        ovn.SWITCH, _COLUMN, ovn.row_names(ids)
    ):
        lacking = {
            row.name for row in own if row.uuid not in switch.all(_COLUMN)
        }
        if lacking and ovn_rows.has(ovn_rows.FORWARDING_ON_SWITCH):
            id = ovn.id_in(switch.name)
            what = f'does not forward for the servers of network {id} in OVN'
            action = _add(router, ip, names)
            yield floating_ips.resource(router, ip).fault(
                fault.MISSING, fault.OPTIONS, what, action
            )
            return


def _add(
    router: RouterRows, ip: FloatingIp, names: set[str]
) -> actions.Rebuild:
    subject = Subject(kinds.PORT_FORWARDING, ip.id, router.resource.id)
    parts = (writes.named(ovn.BALANCER, name) for name in sorted(names))
    return actions.Rebuild(actions.Stage.ROUTING, [subject], *parts)


def _words(entries: set[Entry]) -> str:
    return text.listed(['{} {} to {}'.format(*e) for e in sorted(entries)], 3)
