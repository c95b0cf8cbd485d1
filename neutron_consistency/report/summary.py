"""Findings counted by check, project, network, subnet or host."""

from __future__ import annotations

import collections
from typing import Callable, Counter, Iterable, NamedTuple

from neutron_consistency.checks.engine import finding
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.common import constants
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import lookup
from neutron_consistency.db.neutron import ports

# What findings can be grouped by, and the name of its column.
KEYS = {
    'check': 'check',
    'project': 'project_id',
    'network': 'network_id',
    'subnet': 'subnet_id',
    'host': 'host',
}


class Group(NamedTuple):
    # None for the findings that have no project, network, subnet or host.
    key: str | None
    name: str | None
    findings: int
    # By repair class.
    safe: int
    approval: int
    none: int


def count(
    cloud: Cloud, findings: Iterable[finding.Finding], kind: str
) -> list[Group]:
    """The largest group first, and no names yet."""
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


def names(
    cloud: Cloud,
    kind: str,
    ids: Iterable[str | None],
    tell: Callable[[str], None],
) -> dict[str, str]:
    wanted = set(filter(None, ids))
    if kind == 'project' and wanted:
        return cloud.project_names(wanted, tell)
    if kind not in lookup.TABLES:
        return {}
    c = lookup.TABLES[kind].c
    with cloud.db.read() as db:
        found = paging.among(db, sql.select(c.id, c.name), c.id, wanted)
        return {id: name for id, name in found if name}


def _hosts(cloud: Cloud, findings: list[finding.Finding]) -> list[str | None]:
    of_ports = cloud.db.ask(ports.hosts, [f.port_id for f in findings])
    return [
        each.resource_id
        if each.resource_type == 'host'
        else each.host or of_ports.get(each.port_id or '')
        for each in findings
    ]
