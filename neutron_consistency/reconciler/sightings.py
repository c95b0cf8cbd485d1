"""One run of the checks, with what is stored about each finding."""

from __future__ import annotations

from typing import Iterable, Iterator, NamedTuple

from neutron_consistency.checks.engine import finding as finding_module
from neutron_consistency.checks.engine import ordering
from neutron_consistency.clients import cloud as cloud_module
from neutron_consistency.db.own import record as record_module
from neutron_consistency.reconciler import scanning


class Sighting(NamedTuple):
    finding: finding_module.Finding
    record: record_module.Record


def take(
    cloud: cloud_module.Cloud,
    checks: Iterable[str],
    scope: finding_module.Scope,
    results: list[scanning.Result],
    progress: scanning.Progress = lambda check, done, total: None,
) -> Iterator[Sighting]:
    """:param results: gets each check's result, without its findings."""
    for result in scanning.scan(cloud, checks, scope, progress):
        results.append(result._replace(findings=[]))
        ordering.sort(result.findings)
        for pair in scanning.with_records(cloud, result.findings):
            yield Sighting(*pair)
