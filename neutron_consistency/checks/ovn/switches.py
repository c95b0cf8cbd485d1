"""Each network has one switch, with its localnet ports and no other's port."""

from __future__ import annotations

import functools
from typing import Any, Callable, Collection, Iterator

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.actions.ovn.built_rows import BuiltRows
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import localnets
from neutron_consistency.checks.ovn import ports
from neutron_consistency.checks.ovn import wanted_ports
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.look import Look
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron import whole_rows
from neutron_consistency.db.neutron.ovn_revisions import Mark

_COLUMNS = 'name ports acls external_ids'
_SWITCHES_AT_ONCE = 100
# What is in memory at one time, unless a single network has more.
_PORTS_PER_PAGE = 2000


def faults(look: Look, only: Collection[str] | None) -> Iterator[Fault]:
    for page in _pages(look, only):
        uuids = [
            u for rows in page.values() for s in rows for u in s.all('ports')
        ]
        found = look.north.get(ovn.PORT, ports.COLUMNS, uuids)
        yield from _compare(look, page, {row.uuid: row for row in found}, None)


def of_ports(
    port_ids: set[str],
) -> Callable[[Look, Collection[str] | None], Iterator[Fault]]:
    """As faults(), but of the networks' ports it reads only these."""
    return functools.partial(_port_faults, port_ids)


def _port_faults(
    port_ids: set[str], look: Look, networks: Collection[str] | None
) -> Iterator[Fault]:
    for page in _pages(look, networks):
        with look.db.read() as db:
            segments = whole_rows.having(db, t.segments.c.network_id, page)
            bridged = [s for s in segments if s.physical_network]
        ids = {id for s in bridged for id in (s.id, s.network_id)}
        names = port_ids | {ovn.LOCALNET_PREFIX + id for id in ids}
        found = look.named(ovn.PORT, ports.COLUMNS, names)
        yield from _compare(look, page, {r.uuid: r for r in found}, port_ids)


def _pages(
    look: Look, only: Collection[str] | None
) -> Iterator[dict[str, list[Row]]]:
    """The switches of each network that either side has."""
    switches = look.by_id(ovn.SWITCH, only)
    ids = look.ids(t.networks.c.id, only) | switches.keys()
    for batch in paging.batches(sorted(ids), _SWITCHES_AT_ONCE):
        uuids = [uuid for id in batch for uuid in switches.get(id, ())]
        rows = {r.uuid: r for r in look.north.get(ovn.SWITCH, _COLUMNS, uuids)}
        page, size = {}, 0
        for id in batch:
            page[id] = [rows[u] for u in switches.get(id, ()) if u in rows]
            size += sum(len(switch.all('ports')) for switch in page[id])
            if size >= _PORTS_PER_PAGE or id == batch[-1]:
                yield page
                page, size = {}, 0


def _compare(
    look: Look,
    page: dict[str, list[Row]],
    rows: dict[str, Row],
    port_ids: set[str] | None,
) -> Iterator[Fault]:
    groups = look.groups_of(list(rows))
    with look.db.read() as db:
        networks = {
            n.id: n for n in whole_rows.having(db, t.networks.c.id, page)
        }
        segments = whole_rows.grouped(db, t.segments.c.network_id, page)
        wanted = wanted_ports.of_networks(db, list(page), port_ids)
    # New releases can give each VLAN segment a switch, named by its id.
    segment_switches = look.ids(t.segments.c.id, page.keys() - networks.keys())
    for id, switches in page.items():
        switches.sort(key=lambda s: (-len(s.all('ports')), s.uuid))
        members = [
            rows[u] for s in switches for u in s.all('ports') if u in rows
        ]
        if id in segment_switches:
            continue
        if id not in networks:
            yield from _orphans(look, id, switches, members)
            continue
        if not switches and _may_have_no_switch(look, segments[id]):
            continue
        network = fault.Resource(
            'network', id, None, networks[id].project_id, id
        )
        switch = switches[0] if switches else None
        yield from _of_switch(network, switches, segments[id])
        if switch:
            yield from localnets.faults(
                look, network, switch, members, segments[id]
            )
        yield from ports.faults(
            look, network, switch, members, wanted[id], groups
        )


def _may_have_no_switch(look: Look, segments: list[Any]) -> bool:
    is_on = getattr(look.conf.ovn, 'logical_switch_per_vlan_segment', False)
    return is_on and all(s.network_type == 'vlan' for s in segments)


def _of_switch(
    network: fault.Resource, switches: list[Row], segments: list[Any]
) -> Iterator[Fault]:
    if not switches:
        names = [
            ovn.LOCALNET_PREFIX + each.id for each in (network, *segments)
        ]
        built = BuiltRows.named(
            ovn.SWITCH, ovn.NEUTRON_PREFIX + network.id, ports={'name': names}
        )
        yield network.fault(
            fault.MISSING,
            ovn.SWITCH,
            'has no switch in OVN, so none of its ports can send or receive',
            actions.Rebuild(asks=[Mark('networks', network.id)], builds=built),
        )
    for twin in switches[1:]:
        what = 'has a second switch in OVN, and a new port may land on either'
        if twin.all('ports') or twin.all('acls'):
            yield network.kept(twin, what, 'both switches are in use')
        else:
            yield network.leftover(twin, what)


def _orphans(
    look: Look, id: str, switches: list[Row], members: list[Row]
) -> Iterator[Fault]:
    network = fault.Resource('network', id, network_id=id)
    is_shared = not all(
        ports.is_neutrons(look, row) or localnets.id_of(row) for row in members
    )
    what = 'is gone, but OVN still has its switch, with any VLAN that it had'
    for switch in switches:
        if ovn.NETWORK not in switch.external_ids:
            continue
        if is_shared or switch.all('acls'):
            why = "it has ports or ACLs that are not Neutron's"
            yield network.kept(switch, what, why)
        else:
            warning = ports.sign_of_life(members)
            yield network.leftover(switch, what)._replace(warning=warning)
