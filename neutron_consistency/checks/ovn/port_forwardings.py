"""A floating IP's port forwardings are in load balancers on its router."""

from __future__ import annotations

from typing import Any, Iterator, Tuple

from neutron_consistency.actions.ovn import edits
from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import floating_ips
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.look import Look
from neutron_consistency.checks.ovn.router_pairs import Pair
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import text
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import forwardings

# A protocol, an outer socket and an inner one.
Entry = Tuple[str, str, str]

_PLUGIN = 'port_forwarding_plugin'
_COLUMN = 'load_balancer'
# The API takes others too, but the driver neither writes nor deletes them.
_PROTOCOLS = ('tcp', 'udp')


def balancers(pair: Pair) -> list[Row]:
    """Those of port forwardings. Octavia's are on the router too."""
    return [
        row
        for row in pair.parts[_COLUMN]
        if row.external_ids.get(ovn.DEVICE_OWNER) == _PLUGIN
        and ovn.FLOATING_IP in row.external_ids
    ]


def other_routers(look: Look, pair: Pair, balancer: Row) -> list[Row]:
    """A balancer keeps its name when its floating IP moves."""
    clause = [_COLUMN, 'includes', ovsdb.reference(balancer.uuid)]
    own = {row.uuid for row in pair.rows}
    holders = look.north.select(ovn.ROUTER, 'ports', clause)
    return [row for row in holders if row.uuid not in own]


def _leave_to(
    look: Look, pair: Pair, balancer: Row, others: list[Row]
) -> actions.Remove:
    """Takes it off this router, and off the switches that are not theirs."""
    uuids = [uuid for router in others for uuid in router.all('ports')]
    ports = look.north.get(ovn.ROUTER_PORT, 'external_ids', uuids)
    theirs = {port.external_ids.get(ovn.NETWORK) for port in ports}
    clause = [_COLUMN, 'includes', ovsdb.reference(balancer.uuid)]
    switches = look.north.select(ovn.SWITCH, 'name', clause)
    holders = [row for row in switches if row.name not in theirs]
    holders += [r for r in pair.rows if balancer.uuid in r.all(_COLUMN)]
    return actions.Remove(
        *(
            edits.Link(row.table, row.uuid, _COLUMN, balancer.uuid, adds=False)
            for row in holders
        )
    )


def _wanted(pair: Pair, ip: Any) -> Iterator[tuple[Entry, str]]:
    """With its balancer's name. Each port of a range has one of its own."""
    for f in map(forwardings.from_row, pair.forwardings[ip.id]):
        name = f'pf-floatingip-{ip.id}-{f.protocol}'
        for port in f.outer_ports:
            outer = f'{ip.floating_ip_address}:{port}'
            entry = f.protocol, outer, f'{f.address}:{f.inner_port(port)}'
            yield entry, f'{name}-{port}' if len(f.outer_ports) > 1 else name


def faults(look: Look, pair: Pair) -> Iterator[Fault]:
    wanted = {ip.id: dict(_wanted(pair, ip)) for ip in pair.floating_ips}
    present: set[Entry] = set()
    for row in balancers(pair):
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
        elif others := other_routers(look, pair, row):
            action = _leave_to(look, pair, row, others)
        else:
            yield pair.resource.leftover(row, what)
            continue
        yield pair.resource.fault(fault.LEFTOVER, row.uuid, what, action)
    for ip in pair.floating_ips:
        absent = wanted[ip.id].keys() - present
        if lacking := {entry for entry in absent if entry[0] in _PROTOCOLS}:
            named = paging.grouped((wanted[ip.id][e], e) for e in lacking)
            yield floating_ips.resource(pair, ip).fault(
                fault.MISSING,
                ovn.BALANCER,
                f'does not forward {_words(lacking)} in OVN',
                _add(look, pair, ip.id, named),
            )


def _add(
    look: Look, pair: Pair, ip_id: str, lacking: dict[str, list[Entry]]
) -> actions.Correct:
    """Neutron 18's task would write them anew in every later round."""
    networks = {port.network_id for port in pair.ports if not port.is_gateway}
    switches = look.by_id(ovn.SWITCH, networks)
    if not pair.row or networks - switches.keys():
        return actions.Correct(needs="its router and that router's networks")
    uuids = [uuid for each in switches.values() for uuid in each]
    holders = [pair.row, *look.north.get(ovn.SWITCH, _COLUMN, uuids)]
    members = [set(holder.all(_COLUMN)) for holder in holders]
    # They outlive a lost router.
    clause = ovn.has_external_id(ovn.FLOATING_IP, ip_id)
    found = look.north.select(ovn.BALANCER, 'name vips', clause)
    rows = {row.name: row for row in found}
    labels = {
        ovn.DEVICE_OWNER: _PLUGIN,
        ovn.FLOATING_IP: ip_id,
        ovn.ROUTER_NAME: pair.row.name,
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
                external_ids=ovsdb.map_of(labels),
            )
        changes.append(change)
        changes += [
            edits.Link(holder.table, holder.uuid, _COLUMN, change.uuid)
            for holder, has in zip(holders, members)
            if change.uuid not in has
        ]
    return actions.Correct(*changes, relies_on=[pair.row])


def _words(entries: set[Any]) -> str:
    return text.listed(['{} {} to {}'.format(*e) for e in sorted(entries)], 3)
