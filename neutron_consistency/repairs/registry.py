"""Finds the repair that a journal entry names."""

from __future__ import annotations

from typing import Any

from neutron_consistency import exceptions
from neutron_consistency.repairs import bindings
from neutron_consistency.repairs import ipam
from neutron_consistency.repairs import ports
from neutron_consistency.repairs import segments

_ACTIONS: tuple[Any, ...] = (
    ipam.ReleaseAddress,
    ipam.ReserveAddress,
    ipam.RemoveIpamSubnet,
    segments.ReleaseSegmentId,
    segments.ReserveSegmentId,
    segments.DeleteDynamicSegment,
    bindings.RemoveLevels,
    bindings.DeleteInactiveBinding,
    bindings.RestoreBinding,
    ports.DeletePort,
    ports.UnbindPort,
)


def by_name(name: str) -> Any:
    for action in _ACTIONS:
        if action.name == name:
            return action
    raise exceptions.Refused(
        f'The repair {name} was made by a newer neutron-consistency.'
    )
