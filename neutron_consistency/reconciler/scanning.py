"""Runs checks, and stores what they saw."""

from __future__ import annotations

import datetime
import functools
import logging
from typing import Callable, Iterable, Iterator, NamedTuple

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import examining
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.engine import registry
from neutron_consistency.clients import cloud as cloud_module
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.db import clock
from neutron_consistency.db import paging
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import record as record_module
from neutron_consistency.db.own import schema

LOG = logging.getLogger(__name__)

# Called with a check's name, the steps done, and the steps in all.
Progress = Callable[[str, int, int], None]


class Result(NamedTuple):
    check: str
    outcome: str
    # Why it did not run; or, if it did, a warning.
    note: str | None
    started_at: datetime.datetime
    # After a failure these may be shown, but nothing else.
    findings: list[finding.Finding]


def scan(
    cloud: cloud_module.Cloud,
    checks: Iterable[str] | None = None,
    scope: finding.Scope = finding.Scope(),  # noqa: B008
    progress: Progress = lambda check, done, total: None,
) -> Iterator[Result]:
    """Reads only. One check's failure does not stop the others."""
    shared = base.Scan(cloud, scope)
    for name in registry.all_checks() if checks is None else checks:
        shared.on_progress = functools.partial(progress, name)
        yield run(name, shared)


def run(name: str, shared: base.Scan) -> Result:
    shared.on_progress(0, 1)
    started_at = shared.db.now()
    found: list[finding.Finding] = []
    if name in registry.parse(shared.conf.consistency.disabled_checks)[0]:
        why = 'it is in [consistency] disabled_checks'
        return Result(name, constants.DISABLED, why, started_at, found)
    return Result(name, *_outcome(name, shared, found), started_at, found)


def _outcome(
    name: str, shared: base.Scan, found: list[finding.Finding]
) -> tuple[str, str | None]:
    shared.warning = None
    try:
        examining.examine(registry.all_checks()[name], shared, found)
    except exceptions.NotApplicable as error:
        return constants.SKIPPED, text.printable(error)
    except exceptions.ConsistencyError as error:
        return constants.FAILED, text.printable(error)
    except Exception as error:
        LOG.debug('Check %s failed', name, exc_info=True)
        return constants.FAILED, text.shareable(repr(error))
    return constants.OK, shared.warning


def record(
    cloud: cloud_module.Cloud, result: Result, scope: finding.Scope
) -> None:
    """Start the clock of new findings, and close those that have gone."""
    if result.outcome not in (constants.OK, constants.DISABLED):
        return
    grace = datetime.timedelta(seconds=cloud.conf.consistency.grace_period)
    for batch in paging.batches(result.findings):
        by_id = {each.id: each for each in batch}
        sight = functools.partial(_sighted, by_id, result.started_at - grace)
        cloud.db.write(store.change, list(by_id), sight)
    with cloud.db.read() as db:
        unseen = store.unseen_since(db, result.check, result.started_at)
    gone = (s.subject.finding_id for s in unseen if scope.covers(s.subject))
    for ids in paging.batches(gone):
        cloud.db.write(store.close, ids, result.started_at)


def _sighted(
    seen: dict[str, finding.Finding],
    confirm_before: datetime.datetime,
    id: str,
    stored: record_module.StoredFinding | None,
    now: datetime.datetime,
) -> record_module.StoredFinding:
    found, old = seen[id], stored.record if stored else record_module.UNSEEN
    new = old.sighted(found.version, found.default_verb, now, confirm_before)
    return found.stored(new, now)


def with_records(
    cloud: cloud_module.Cloud, found: Iterable[finding.Finding]
) -> Iterator[tuple[finding.Finding, record_module.Record]]:
    """Each with what still holds for it. Without our tables, nothing does."""
    has_tables = None
    for batch in paging.batches(found):
        with cloud.db.read() as db:
            if has_tables is None:
                has_tables = schema.is_present(db)
            ids = (each.id for each in batch)
            stored = store.by_id(db, ids) if has_tables else {}
            now = clock.now(db)
        for each in batch:
            if each.id in stored:
                yield each, stored[each.id].record.as_of(each.version, now)
            else:
                yield each, record_module.UNSEEN
