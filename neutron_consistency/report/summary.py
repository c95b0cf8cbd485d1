"""Findings counted by check, project, network, subnet or host."""

from __future__ import annotations

import collections
from typing import Callable, Counter, Iterable, NamedTuple

from neutron_consistency.checks.engine import finding as finding_module
from neutron_consistency.clients import cloud as cloud_module
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import labels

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
    cloud: cloud_module.Cloud,
    findings: Iterable[finding_module.Finding],
    kind: str,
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
    return sorted(groups, key=lambda g: (-g.findings, not g.key, g.key))


def named(
    cloud: cloud_module.Cloud,
    groups: list[Group],
    kind: str,
    tell: Callable[[str], None],
) -> list[Group]:
    """:param tell: hears why projects have no names, if Keystone fails."""
    ids = [group.key for group in groups if group.key]
    found = names(cloud, kind, ids, tell)
    return [g._replace(name=found.get(g.key or '') or None) for g in groups]


def names(
    cloud: cloud_module.Cloud,
    kind: str,
    ids: list[str],
    tell: Callable[[str], None],
) -> dict[str, str]:
    found: dict[str, str] = {}
    if kind in labels.NAMED:
        for batch in paging.batches(ids):
            with cloud.db.read() as db:
                found.update(labels.names(db, kind, batch))
    elif kind == 'project' and ids:
        try:
            found.update(_project_names(cloud, ids))
        except exceptions.ConsistencyError as error:
            tell(f'Projects are shown by id only. {text.printable(error)}')
    return found


def _project_names(
    cloud: cloud_module.Cloud, ids: list[str]
) -> dict[str, str]:
    keystone = cloud.authority('keystone')
    return keystone.project_names(ids) if keystone.is_configured else {}


def _hosts(
    cloud: cloud_module.Cloud, findings: list[finding_module.Finding]
) -> list[str | None]:
    with cloud.db.read() as db:
        of_ports = labels.port_hosts(db, [f.port_id for f in findings])
    return [
        each.resource_id
        if each.resource_type == 'host'
        else each.host or of_ports.get(each.port_id or '')
        for each in findings
    ]
