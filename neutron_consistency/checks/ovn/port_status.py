"""A port's status in Neutron follows OVN, by events that can get lost."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn.fault import Fault
from neutron_consistency.checks.ovn.snapshot import Snapshot
from neutron_consistency.checks.ovn.wanted_ports import WantedPort
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import northd
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import terms
from neutron_consistency.db.neutron import ovn_revisions

# Neutron sets these ACTIVE by OVN's event, though they are never bound.
_UNBOUND = (terms.INTERFACE, terms.DVR_INTERFACE)


def faults(snapshot: Snapshot, port: WantedPort, row: Row) -> Iterator[Fault]:
    is_up = row.one('up')
    if (
        not port.is_enabled
        or is_up is None
        or (is_up and port.status == terms.ACTIVE)
    ):
        return
    if row.one('type') == 'router':
        # A killed repair may have left its row down, so `up` does not count.
        if (
            port.status != terms.ACTIVE
            and _is_routing(snapshot, port)
            and _is_settled(snapshot, port)
        ):
            yield _down(port, row, '')
    elif not _follows_its_chassis(port, row):
        return
    elif port.status == terms.ACTIVE:
        if (
            snapshot.is_claimed(port.id) is False
            # The ports of a dead host share the one finding of ovn-host-down.
            and snapshot.is_alive(port.host)
            and _is_settled(snapshot, port)
        ):
            yield port.resource.fault(
                fault.DOWN,
                terms.ACTIVE,
                'is ACTIVE in Neutron, but no chassis has it up. If its '
                'server is stopped, a restart of Neutron corrects that',
                None,
            )
    # A new northd does not set `up` again if something has cleared it.
    elif port.status == 'DOWN' and (is_up or snapshot.is_claimed(port.id)):
        yield _down(port, row, ", so its server's build would time out")


def _down(port: WantedPort, row: Row, effect: str) -> Fault:
    what = f'is DOWN in Neutron, though OVN has it up{effect}'
    return port.resource.fault(fault.DOWN, ovn.PORT, what, actions.Wake(row))


def _is_routing(snapshot: Snapshot, port: WantedPort) -> bool:
    """A gateway is ACTIVE only once a chassis carries it."""
    if port.device_owner == terms.GATEWAY:
        return bool(snapshot.is_claimed(northd.GATEWAY_PREFIX + port.id))
    return port.device_owner in _UNBOUND


def _follows_its_chassis(port: WantedPort, row: Row) -> bool:
    return (
        port.vif_type in ('ovs', 'vhostuser')
        and not row.one('type')
        and not port.waits_for_another_agent
        and not port.is_migrating
    )


def _is_settled(snapshot: Snapshot, port: WantedPort) -> bool:
    """Return whether a busy Neutron has had time for the port's events."""
    return not snapshot.db.ask(ovn_revisions.has_just_changed, port.id)
