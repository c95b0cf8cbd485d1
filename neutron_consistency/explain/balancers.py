"""This module finds the ports that users gave to load balancers as VIPs.

Octavia leaves no mark on such a port, so only it and OVN can tell.
"""

from __future__ import annotations

import contextlib

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.octavia import balancers
from neutron_consistency.common import exceptions
from neutron_consistency.explain.steps import Steps


def mark_vips(scan: base.Scan, steps: Steps) -> None:
    """Say, for each port that has no known user, whether it is a VIP.

    :raises Unknown: if the cloud has an Octavia, and it gives no answer.
    """
    idle = {
        id: network_id
        for id, network_id in steps.ports.items()
        if id in steps.users and not steps.users[id]
    }
    if not idle:
        return
    has_octavia = False
    # Without a catalog, we cannot tell that the cloud has load balancers.
    with contextlib.suppress(exceptions.Unknown):
        has_octavia = scan.authority('octavia').is_deployed()
    # The checks of OVN report its failure.
    with contextlib.suppress(exceptions.Unknown):
        if scan.cloud.ovn.is_enabled:
            vips = balancers.in_ovn(scan).vip_port_ids
            steps.vips = {id: id in vips for id in idle}
    if not has_octavia:
        return
    steps.vips = {id: steps.vips.get(id) or None for id in idle}
    networks = set(idle.values())
    only = min(networks) if len(networks) == 1 else None
    found = balancers.in_octavia(scan, only).by_network
    given = {each.vip_port_id for id in networks for each in found[id]}
    steps.vips = {id: steps.vips[id] or id in given for id in idle}
