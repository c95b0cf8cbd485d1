"""Each segment on a physical network has its localnet port."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.actions.ovn.placing import Part
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import writes
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import kinds
from neutron_consistency.db.neutron.segments import Segment

_TYPE = 'localnet'


def id_of(row: Row) -> str | None:
    """Return the id of its segment, or of its network on Neutron 16."""
    if row.columns['type'] != _TYPE:
        return None
    return ovn.id_in(row.name, ovn.LOCALNET_PREFIX)


def faults(
    network: fault.Resource,
    members: list[Row],
    segments: list[Segment],
) -> Iterator[Fault]:
    rows = {id: row for row in members if (id := id_of(row))}
    by_name = {row.name: row for row in members}
    physical = [s for s in segments if s.physical_network and not s.is_dynamic]
    for id in sorted(rows.keys() - {network.id, *(s.id for s in segments)}):
        what = f'is still bridged to segment {id} in OVN, which is gone'
        yield network.leftover(rows[id], what)
    for segment in physical:
        if row := by_name.get(ovn.LOCALNET_PREFIX + segment.id):
            yield from _differences(network, row, segment)
        elif not (old := by_name.get(ovn.LOCALNET_PREFIX + network.id)):
            yield network.fault(
                fault.MISSING,
                segment.id,
                f'has no localnet port in OVN for segment {segment.id}, so it '
                f'is cut off from {segment.physical_network}',
                _write(network, segment),
            )
        elif len(physical) == 1:
            yield from _differences(network, old, segment)


def _differences(
    network: fault.Resource, row: Row, segment: Segment
) -> Iterator[Fault]:
    if wrong := fault.differences(
        ('the type', row.one('type'), _TYPE),
        ('the VLAN', ovn.tag(row), segment.segmentation_id or None),
        (
            'the physnet',
            row.map('options').get('network_name'),
            segment.physical_network,
        ),
        ('the address list', set(row.all('addresses')), {'unknown'}),
    ):
        yield network.fault(
            fault.DIFFERENT,
            segment.id,
            f'is bridged to the wrong place in OVN: {wrong}',
            _write(network, segment, row),
        )


def _write(
    network: fault.Resource, segment: Segment, existing: Row | None = None
) -> actions.OvnAction:
    kind = actions.Rewrite if existing else actions.Rebuild
    part = Part(ovn.PORT, {'name': ovn.LOCALNET_PREFIX + segment.id}, existing)
    # Neutron 16 names the one localnet port of a network after the network.
    old = Part(ovn.PORT, {'name': ovn.LOCALNET_PREFIX + network.id}, existing)
    subjects = writes.whole(kinds.NETWORK, network.id)
    return kind(actions.Stage.CONTENT, subjects, part, old)
