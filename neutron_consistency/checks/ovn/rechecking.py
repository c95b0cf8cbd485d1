"""This module runs the checks of OVN again, for a whole batch of findings."""

from __future__ import annotations

import collections
from typing import Sequence

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import examining
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.engine import registry
from neutron_consistency.checks.ovn import fault
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.clients.ovn import drafter
from neutron_consistency.common import kinds
from neutron_consistency.db.own.finding import Finding

# The comparison of routers takes the ids of floating IPs too.
_READ_AS = {
    kinds.FLOATING_IP: kinds.ROUTER,
    fault.PORT_GROUP: kinds.SECURITY_GROUP,
}


def find(cloud: Cloud, earlier: Sequence[Finding]) -> list[Finding]:
    """Return all that the resources of these findings have now."""
    only = collections.defaultdict(set)
    for each in earlier:
        kind = kinds.Kind(each.resource_type or '')
        only[str(_READ_AS.get(kind, kind))].add(each.resource_id or '')
        if kind == kinds.PORT and each.network_id:
            only[kinds.NETWORK].add(each.network_id)
        if kind == kinds.NETWORK:
            only[drafter.DNS_RECORDS].add(each.resource_id or '')
    scan = base.Scan(cloud, finding.Scope(), only, is_recheck=True)
    found: list[Finding] = []
    # A status shows no harm, and would need the southbound database.
    harms = set(fault.CHECKS) - {fault.DOWN}
    for name in harms.union(each.check for each in earlier):
        examining.examine(registry.all_checks()[name], scan, found)
    return found
