"""Every check, in the order in which they run and repair."""

from __future__ import annotations

from typing import Iterable

from neutron_consistency import exceptions
from neutron_consistency import text
from neutron_consistency.checks import base
from neutron_consistency.checks import bindings
from neutron_consistency.checks import dhcp
from neutron_consistency.checks import ipam
from neutron_consistency.checks import l3
from neutron_consistency.checks import nova_gone
from neutron_consistency.checks import nova_leftovers
from neutron_consistency.checks import segments

CHECKS: dict[str, base.Check] = {
    check.name: check
    for check in (
        ipam.LeakedAddress(),
        ipam.UnreservedAddress(),
        ipam.OrphanSubnet(),
        ipam.MissingSubnet(),
        segments.LeakedId(),
        segments.UnreservedId(),
        segments.UnusedDynamic(),
        bindings.StaleInactive(),
        bindings.OrphanLevel(),
        # Before the ports' repairs: Neutron 18 deletes no port without one.
        bindings.Missing(),
        dhcp.StrandedPort(),
        dhcp.SurplusPort(),
        dhcp.MissingPort(),
        l3.MissingRouter(),
        l3.MissingFloatingIp(),
        l3.MissingAgent(),
        nova_gone.DeletedServer(),
        nova_gone.UnknownServer(),
        nova_leftovers.AbandonedCreate(),
        nova_leftovers.Rescheduled(),
    )
}


def parse(names: Iterable[str]) -> tuple[list[str], list[str]]:
    """Split names, in any ordinary spelling, into known and unknown ones."""
    wanted = {
        text.parse_check_name(word)
        for name in names
        for word in name.replace(',', ' ').split()
    }
    return [n for n in CHECKS if n in wanted], sorted(wanted - set(CHECKS))


def complaint(source: str, unknown: list[str]) -> exceptions.UsageError:
    return exceptions.UsageError(
        f'{source}: no check is called {text.printable(", ".join(unknown))}. '
        f'The checks are: {", ".join(CHECKS)}.'
    )
