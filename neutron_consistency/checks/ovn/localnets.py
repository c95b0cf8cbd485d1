"""Each segment on a physical network has its localnet port."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.actions.ovn import edits
from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.db.neutron.segments import Segment

_TYPE = 'localnet'
# These depend on the release and its options, so each port has the same.
_COMMON_OPTIONS = ('localnet_learn_fdb', 'mcast_flood', 'mcast_flood_reports')


def id_of(row: Row) -> str | None:
    """Return the id of its segment, or of its network on Neutron 16."""
    if row.columns['type'] != _TYPE:
        return None
    return ovn.id_in(row.name, ovn.LOCALNET_PREFIX)


def faults(
    snapshot: Snapshot,
    network: fault.Resource,
    switch: Row,
    members: list[Row],
    segments: list[Segment],
) -> Iterator[Fault]:
    rows = {id: row for row in members if (id := id_of(row))}
    physical = [s for s in segments if s.physical_network and not s.is_dynamic]
    for id in sorted(rows.keys() - {network.id, *(s.id for s in segments)}):
        what = f'is still bridged to segment {id} in OVN, which is gone'
        yield network.leftover(rows[id], what)
    for segment in physical:
        if row := rows.get(segment.id):
            yield from _differences(network, row, segment)
        elif network.id not in rows:
            yield network.fault(
                fault.MISSING,
                segment.id,
                f'has no localnet port in OVN for segment {segment.id}, so it '
                f'is cut off from {segment.physical_network}',
                _add(snapshot, switch, segment),
            )
        elif len(physical) == 1:
            yield from _differences(network, rows[network.id], segment)


def _differences(
    network: fault.Resource, row: Row, segment: Segment
) -> Iterator[Fault]:
    options, tag = row.map('options'), segment.segmentation_id or None
    if wrong := fault.differences(
        ('the VLAN', ovn.tag(row), tag),
        ('the physnet', options.get('network_name'), segment.physical_network),
    ):
        options['network_name'] = segment.physical_network or ''
        values = _tags(tag, is_requested=bool(row.all('tag_request')))
        yield network.fault(
            fault.DIFFERENT,
            segment.id,
            f'is bridged to the wrong place in OVN: {wrong}',
            actions.Correct(
                edits.update(row, options=ovsdb.map_of(options), **values)
            ),
        )


def _tags(tag: int | None, is_requested: bool) -> ovsdb.Json:
    """Return the columns that set the VLAN.

    An old Neutron writes only `tag`, which a `tag_request` would override.
    """
    columns = ('tag', 'tag_request') if is_requested else ('tag',)
    return dict.fromkeys(columns, tag or ovsdb.set_of([]))


def _add(snapshot: Snapshot, switch: Row, segment: Segment) -> actions.Correct:
    """Add a port like the cloud's others, since Neutron never rebuilds one."""
    columns = 'name type options tag tag_request external_ids'
    rows = snapshot.north.select(ovn.PORT, columns, ['type', '==', _TYPE])
    others = [row for row in rows if id_of(row)]
    model = others[0].map('options') if others else {}
    options = {key: model[key] for key in _COMMON_OPTIONS if key in model}
    options['network_name'] = segment.physical_network or ''
    has_physnet = any(ovn.PHYSNET in row.external_ids for row in others)
    tagged = [row for row in others if ovn.tag(row)]
    is_requested = (
        any(row.all('tag_request') for row in tagged)
        if tagged
        else ovn.PHYSNET in switch.external_ids
    )
    return actions.Correct(
        *edits.add(
            switch,
            'ports',
            ovn.PORT,
            name=ovn.LOCALNET_PREFIX + segment.id,
            type=_TYPE,
            addresses='unknown',
            options=ovsdb.map_of(options),
            external_ids=ovsdb.map_of(
                {ovn.PHYSNET: options['network_name']} if has_physnet else {}
            ),
            **_tags(segment.segmentation_id, is_requested),
        )
    )
