"""Runs checks, and stores what they saw."""

from __future__ import annotations

import datetime
import functools
import logging
from typing import Callable, Iterable, Iterator, NamedTuple

from neutron_consistency import cloud as cloud_module
from neutron_consistency import constants
from neutron_consistency import exceptions
from neutron_consistency import finding
from neutron_consistency import text
from neutron_consistency.checks import base
from neutron_consistency.checks import registry
from neutron_consistency.db import paging
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import scans

LOG = logging.getLogger(__name__)

# Called with a check's name, the steps done, and the steps in all.
Progress = Callable[[str, int, int], None]


class Result(NamedTuple):
    check: str
    outcome: str
    note: str | None
    started_at: datetime.datetime
    # After a failure these may be shown, but nothing else.
    findings: list[finding.Finding]


def scan(
    cloud: cloud_module.Cloud,
    checks: Iterable[str] = registry.CHECKS,
    scope: finding.Scope = finding.Scope(),  # noqa: B008
    progress: Progress = lambda check, done, total: None,
) -> Iterator[Result]:
    """Reads only. One check's failure does not stop the others."""
    disabled, _ = registry.parse(cloud.conf.consistency.disabled_checks)
    shared = base.Scan(cloud, scope)
    for name in checks:
        shared.on_progress = functools.partial(progress, name)
        shared.on_progress(0, 1)
        started_at = cloud.db.now()
        found: list[finding.Finding] = []
        if name in disabled:
            why = 'it is in [consistency] disabled_checks'
            yield Result(name, constants.DISABLED, why, started_at, found)
        else:
            yield Result(name, *_run(name, shared, found), started_at, found)


def _run(
    name: str, shared: base.Scan, found: list[finding.Finding]
) -> tuple[str, str | None]:
    try:
        found.extend(
            filter(shared.scope.covers, registry.CHECKS[name].find(shared))
        )
    except exceptions.NotApplicable as error:
        return constants.SKIPPED, str(error)
    except exceptions.ConsistencyError as error:
        return constants.FAILED, str(error)
    except Exception as error:
        LOG.debug('Check %s failed', name, exc_info=True)
        return constants.FAILED, text.printable(repr(error))
    return constants.OK, None


def record(
    cloud: cloud_module.Cloud, result: Result, scope: finding.Scope, actor: str
) -> None:
    """Start the clock of new findings, and close those that have gone."""
    if result.outcome in (constants.OK, constants.DISABLED):
        grace = datetime.timedelta(seconds=cloud.conf.consistency.grace_period)
        for batch in paging.batches(result.findings):
            cloud.db.write(store.sight, batch, result.started_at - grace)
        with cloud.db.read() as db:
            unseen = store.unseen_since(db, result.check, result.started_at)
        for ids in paging.batches(r.id for r in unseen if scope.covers(r)):
            cloud.db.write(store.close, ids, result.started_at)
    if scope.is_everything:
        cloud.db.write(
            scans.note_scan, result.check, result.outcome, result.note, actor
        )


def with_records(
    cloud: cloud_module.Cloud,
    found: list[finding.Finding],
    stored: bool = True,
) -> Iterator[tuple[finding.Finding, store.Record]]:
    """:param stored: whether our tables exist."""
    for batch in paging.batches(found):
        records = {}
        if stored:
            with cloud.db.read() as db:
                records = store.records(db, batch)
        for each in batch:
            yield each, records.get(each.id, store.UNSEEN)
