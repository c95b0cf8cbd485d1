"""Each network has one switch, with its localnet ports and no other's port."""

from __future__ import annotations

import functools
from typing import Callable, Collection, Iterable, Iterator

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.actions.ovn.placing import Part
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import localnets
from neutron_consistency.checks.ovn import ports
from neutron_consistency.checks.ovn import wanted_ports
from neutron_consistency.checks.ovn import writes
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import kinds
from neutron_consistency.compat import ovn_rows
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import networks
from neutron_consistency.db.neutron import records
from neutron_consistency.db.neutron import segments
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.segments import Segment

_COLUMNS = 'name ports acls other_config external_ids'
_SWITCHES_AT_ONCE = 100
# So many ports are in memory at once, unless one network has more.
_PORTS_PER_PAGE = 2000


def faults(
    snapshot: Snapshot,
    only: Collection[str] | None,
    port_ids: set[str] | None = None,
) -> Iterator[Fault]:
    """:param port_ids: Of these networks' ports, only these are compared."""
    for page in _pages(snapshot, only):
        rows = _ports(snapshot, page, port_ids)
        yield from _compare(
            snapshot, page, {r.uuid: r for r in rows}, port_ids
        )


def of_ports(
    port_ids: set[str],
) -> Callable[[Snapshot, Collection[str] | None], Iterator[Fault]]:
    return functools.partial(faults, port_ids=port_ids)


def _ports(
    snapshot: Snapshot, page: dict[str, list[Row]], port_ids: set[str] | None
) -> Iterable[Row]:
    """Return the switch ports with these ids, and the localnet ports."""
    uuids = [u for rows in page.values() for s in rows for u in s.all('ports')]
    # Only all its ports show whether the switch of a gone network may go.
    if port_ids is None or page.keys() - snapshot.ids(t.networks.c.id, page):
        return snapshot.north.get(ovn.PORT, ports.COLUMNS, uuids)
    bridged = [
        s
        for s in snapshot.db.ask(segments.of_networks, page)
        if s.physical_network
    ]
    ids = {id for s in bridged for id in (s.id, s.network_id)}
    names = port_ids | {ovn.LOCALNET_PREFIX + id for id in ids}
    # The name of a localnet port whose segment is gone is not among those.
    bridges = snapshot.localnet_ports.intersection(uuids)
    if len(names) <= ovsdb.FEW:
        named = list(snapshot.north.named(ovn.PORT, ports.COLUMNS, names))
        more = bridges.difference(row.uuid for row in named)
        return [*named, *snapshot.north.get(ovn.PORT, ports.COLUMNS, more)]
    if len(uuids) > 2 * len(names):
        found = snapshot.north.get(ovn.PORT, 'name', uuids)
        uuids = [*bridges.union(r.uuid for r in found if r.name in names)]
    return snapshot.north.get(ovn.PORT, ports.COLUMNS, uuids)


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
        own = paging.grouped(
            (s.network_id, s) for s in segments.of_networks(db, page)
        )
        wanted = wanted_ports.of_networks(db, list(page), port_ids)
        tagged = _with_inner_tags(db, page)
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
        yield from _of_switch(network, switches)
        if switch:
            yield from _settings(
                snapshot, network, switch, own[id], id in tagged
            )
            yield from localnets.faults(network, members, own[id])
        asked = [r for r in members if port_ids is None or r.name in port_ids]
        yield from ports.faults(snapshot, network, asked, wanted[id], groups)


def _may_have_no_switch(snapshot: Snapshot, own: list[Segment]) -> bool:
    is_on = deployment.has_switch_per_segment(snapshot.conf)
    return is_on and all(s.network_type == 'vlan' for s in own)


def _with_inner_tags(db: sql.Connection, ids: Iterable[str]) -> set[str]:
    """Return the networks that carry the VLAN tags of their servers."""
    network = t.networks.c
    qinq = records.if_present(db, t.networks, 'qinq')
    query = sql.select(network.id, network.vlan_transparent, qinq)
    return {
        row[0]
        for row in paging.among(db, query, network.id, ids)
        if any(row[1:])
    }


def _settings(
    snapshot: Snapshot,
    network: fault.Resource,
    switch: Row,
    own: list[Segment],
    has_tags: bool,
) -> Iterator[Fault]:
    config, key = switch.map('other_config'), fault.OPTIONS
    snoops = snapshot.conf.OVS.igmp_snooping_enable
    wrong = fault.differences(
        ('vlan-passthru', config.get('vlan-passthru') == 'true', has_tags),
        ('mcast_snoop', config.get('mcast_snoop') == 'true', snoops),
    )
    has, types = (
        switch.external_ids.get(ovn.NETWORK_TYPE),
        {s.network_type for s in own},
    )
    # A network of several segments has no one type, but still the label.
    is_right = has is not None and (len(own) != 1 or has in (*types, 'None'))
    if not (wrong or is_right) and own and ovn_rows.has(ovn_rows.NETWORK_TYPE):
        key = fault.LABELS
        wrong = fault.differences(('its type', has, min(types)))
        wrong += ', so Neutron fails on its new ports'
    if wrong:
        subjects = writes.whole(kinds.NETWORK, network.id)
        action = actions.Rewrite(
            actions.Stage.HOLDER, subjects, writes.over(switch)
        )
        yield network.fault(
            fault.DIFFERENT, key, f'has a wrong switch: in OVN {wrong}', action
        )


def _of_switch(
    network: fault.Resource, switches: list[Row]
) -> Iterator[Fault]:
    if not switches:
        yield network.fault(
            fault.MISSING,
            ovn.SWITCH,
            'has no switch in OVN, so none of its ports can send or receive',
            actions.Rebuild(
                actions.Stage.HOLDER,
                writes.whole(kinds.NETWORK, network.id),
                writes.named(ovn.SWITCH, ovn.NEUTRON_PREFIX + network.id),
                Part(ovn.PORT, {'type': 'localnet'}),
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
        ports.is_neutrons(row) or localnets.id_of(row) for row in members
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
