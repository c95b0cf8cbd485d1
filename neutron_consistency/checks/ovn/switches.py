"""Each network has one switch, with its localnet ports and no other's port."""

from __future__ import annotations

import functools
from typing import Callable, Collection, Iterable, Iterator

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.actions.ovn.built_rows import BuiltRows
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import localnets
from neutron_consistency.checks.ovn import ports
from neutron_consistency.checks.ovn import wanted_ports
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import kinds
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import networks
from neutron_consistency.db.neutron import ovn_revisions
from neutron_consistency.db.neutron import records
from neutron_consistency.db.neutron import segments
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.segments import Segment

_COLUMNS = 'name ports acls external_ids'
_SWITCHES_AT_ONCE = 100
# So many ports are in memory at once, unless one network has more.
_PORTS_PER_PAGE = 2000


def faults(
    snapshot: Snapshot, only: Collection[str] | None
) -> Iterator[Fault]:
    for page in _pages(snapshot, only):
        uuids = [
            u for rows in page.values() for s in rows for u in s.all('ports')
        ]
        found = snapshot.north.get(ovn.PORT, ports.COLUMNS, uuids)
        yield from _compare(
            snapshot, page, {row.uuid: row for row in found}, None
        )


def of_ports(
    port_ids: set[str],
) -> Callable[[Snapshot, Collection[str] | None], Iterator[Fault]]:
    """Return a function like faults(), which reads only these ports."""
    return functools.partial(_port_faults, port_ids)


def _port_faults(
    port_ids: set[str], snapshot: Snapshot, only: Collection[str] | None
) -> Iterator[Fault]:
    for page in _pages(snapshot, only):
        bridged = [
            s for s in snapshot.db.ask(_segments, page) if s.physical_network
        ]
        ids = {id for s in bridged for id in (s.id, s.network_id)}
        names = port_ids | {ovn.LOCALNET_PREFIX + id for id in ids}
        found = snapshot.named(ovn.PORT, ports.COLUMNS, names)
        yield from _compare(
            snapshot, page, {r.uuid: r for r in found}, port_ids
        )


def _segments(db: sql.Connection, network_ids: Iterable[str]) -> list[Segment]:
    return records.among(
        db, segments.find, t.segments.c.network_id, network_ids
    )


def _pages(
    snapshot: Snapshot, only: Collection[str] | None
) -> Iterator[dict[str, list[Row]]]:
    """Yield the switches of each network that either side has, in pages."""
    switches = snapshot.by_id(ovn.SWITCH, only)
    ids = snapshot.ids(t.networks.c.id, only) | switches.keys()
    for batch in paging.batches(sorted(ids), _SWITCHES_AT_ONCE):
        uuids = [uuid for id in batch for uuid in switches.get(id, ())]
        rows = {
            r.uuid: r for r in snapshot.north.get(ovn.SWITCH, _COLUMNS, uuids)
        }
        page, size = {}, 0
        for id in batch:
            page[id] = [rows[u] for u in switches.get(id, ()) if u in rows]
            size += sum(len(switch.all('ports')) for switch in page[id])
            if size >= _PORTS_PER_PAGE or id == batch[-1]:
                yield page
                page, size = {}, 0


def _compare(
    snapshot: Snapshot,
    page: dict[str, list[Row]],
    rows: dict[str, Row],
    port_ids: set[str] | None,
) -> Iterator[Fault]:
    groups = snapshot.groups_of(list(rows))
    with snapshot.db.read() as db:
        in_neutron = networks.by_id(db, page)
        own = paging.grouped((s.network_id, s) for s in _segments(db, page))
        wanted = wanted_ports.of_networks(db, list(page), port_ids)
    # New releases can give each VLAN segment a switch, named by its id.
    segment_switches = snapshot.ids(
        t.segments.c.id, page.keys() - in_neutron.keys()
    )
    for id, switches in page.items():
        switches.sort(key=lambda s: (-len(s.all('ports')), s.uuid))
        members = [
            rows[u] for s in switches for u in s.all('ports') if u in rows
        ]
        if id in segment_switches:
            continue
        if id not in in_neutron:
            yield from _orphans(snapshot, id, switches, members)
            continue
        if not switches and _may_have_no_switch(snapshot, own[id]):
            continue
        network = fault.Resource(
            kinds.NETWORK, id, None, in_neutron[id].project_id, id
        )
        switch = switches[0] if switches else None
        yield from _of_switch(network, switches, own[id])
        if switch:
            yield from localnets.faults(
                snapshot, network, switch, members, own[id]
            )
        yield from ports.faults(
            snapshot, network, switch, members, wanted[id], groups
        )


def _may_have_no_switch(snapshot: Snapshot, own: list[Segment]) -> bool:
    is_on = getattr(
        snapshot.conf.ovn, 'logical_switch_per_vlan_segment', False
    )
    return is_on and all(s.network_type == 'vlan' for s in own)


def _of_switch(
    network: fault.Resource, switches: list[Row], own: list[Segment]
) -> Iterator[Fault]:
    if not switches:
        names = [
            ovn.LOCALNET_PREFIX + id
            for id in (network.id, *(s.id for s in own))
        ]
        built = BuiltRows.named(
            ovn.SWITCH, ovn.NEUTRON_PREFIX + network.id, ports={'name': names}
        )
        yield network.fault(
            fault.MISSING,
            ovn.SWITCH,
            'has no switch in OVN, so none of its ports can send or receive',
            actions.Rebuild(
                asks=[ovn_revisions.Key('networks', network.id)], builds=built
            ),
        )
    for twin in switches[1:]:
        what = 'has a second switch in OVN, and a new port may land on either'
        if twin.all('ports') or twin.all('acls'):
            yield network.kept(twin, what, 'both switches are in use')
        else:
            yield network.leftover(twin, what)


def _orphans(
    snapshot: Snapshot, id: str, switches: list[Row], members: list[Row]
) -> Iterator[Fault]:
    """Yield the switches of a network that Neutron no longer has."""
    network = fault.Resource(kinds.NETWORK, id, network_id=id)
    has_foreign_ports = not all(
        ports.is_neutrons(snapshot, row) or localnets.id_of(row)
        for row in members
    )
    what = 'is gone, but OVN still has its switch, with any VLAN that it had'
    for switch in switches:
        if ovn.NETWORK not in switch.external_ids:
            continue
        if has_foreign_ports or switch.all('acls'):
            why = "it has ports or ACLs that are not Neutron's"
            yield network.kept(switch, what, why)
        else:
            # A live port shows that Neutron's database may have been restored.
            sign = ports.restore_sign(snapshot, members)
            yield network.leftover(switch, what)._replace(restore_sign=sign)
