"""This module counts findings by check, project, network, subnet or host."""

from __future__ import annotations

import collections
from typing import Counter, Iterable, NamedTuple

from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.common import constants
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.own.finding import Finding

# Findings can be grouped by each of these. The value names the column.
KEYS = {
    'check': 'check',
    'project': 'project_id',
    'network': 'network_id',
    'subnet': 'subnet_id',
    'host': 'host',
}


class Group(NamedTuple):
    # The key is None for the findings that have no such resource.
    key: str | None
    name: str | None
    findings: int
    # These count the findings of each repair class.
    safe: int
    approval: int
    none: int


def count(cloud: Cloud, findings: Iterable[Finding], kind: str) -> list[Group]:
    """Return the groups without their names, the largest first."""
    counts: dict[str | None, Counter[str]]
    counts = collections.defaultdict(collections.Counter)
    for batch in paging.batches(findings):
        if kind == 'host':
            keys = _hosts(cloud, batch)
        else:
            keys = [getattr(each, KEYS[kind]) for each in batch]
        for key, each in zip(keys, batch):
            counts[key or None][each.repair_class] += 1
    classes = (constants.SAFE, constants.APPROVAL, constants.NONE)
    groups = (
        Group(key, None, sum(its.values()), *(its[c] for c in classes))
        for key, its in counts.items()
    )
    return sorted(
        groups,
        key=lambda g: (
            g.key != constants.MOST_URGENT,
            -g.findings,
            not g.key,
            g.key,
        ),
    )


def _hosts(cloud: Cloud, findings: list[Finding]) -> list[str | None]:
    of_ports = cloud.db.ask(ports.hosts, [f.port_id for f in findings])
    return [
        each.resource_id
        if each.resource_type == 'host'
        else each.host or of_ports.get(each.port_id or '')
        for each in findings
    ]
