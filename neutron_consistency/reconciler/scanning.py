"""The scanner runs the checks for every command. It only reads."""

from __future__ import annotations

import datetime
import functools
import logging
from typing import (
    AbstractSet,
    Callable,
    Iterable,
    Iterator,
    Mapping,
    NamedTuple,
    Sequence,
)

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import examining
from neutron_consistency.checks.engine import finding
from neutron_consistency.checks.engine import ordering
from neutron_consistency.checks.engine import registry
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.db import clock
from neutron_consistency.db import paging
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own.finding import Finding

LOG = logging.getLogger(__name__)

# This is called with a check's name, the steps done, and all its steps.
Progress = Callable[[str, int, int], None]


class Selection(NamedTuple):
    checks: Sequence[str]
    scope: finding.Scope = finding.Scope()
    # Only the findings with these ids are wanted. None means all.
    ids: frozenset[str] | None = None
    # If this is true, the checks were asked for by name, and so must run.
    are_named: bool = False
    # A narrow scan reads only these ids of each kind.
    only: Mapping[str, set[str]] | None = None

    @property
    def is_whole_cloud(self) -> bool:
        return self.scope.is_everything and self.ids is None

    @property
    def has_every_check(self) -> bool:
        return len(self.checks) == len(registry.all_checks())

    def covers(self, found: Finding) -> bool:
        """Return whether the finding passes the filters."""
        return self.scope.covers(found) and (
            self.has_every_check or found.check in self.checks
        )


class Result(NamedTuple):
    check: str
    # The table of checks stores this word.
    outcome: str
    # The user is told this word: OK, FAILED, SKIPPED or NOT_APPLICABLE.
    verdict: str
    # This says why the check did not run. If it did, this is a warning.
    note: str | None
    # The whole scan began then. A check may use rows that an earlier one has
    # read.
    started_at: datetime.datetime
    # After a failure, these may be shown, but not stored or repaired.
    findings: list[Finding]
    # The findings with these ids are neither seen nor gone.
    undecided: AbstractSet[str] = frozenset()


class Scanner:
    def __init__(
        self,
        cloud: Cloud,
        progress: Progress = lambda check, done, total: None,
    ) -> None:
        self._cloud, self._progress = cloud, progress
        # These are the results so far, without their findings.
        self.results: list[Result] = []

    def run(self, selection: Selection) -> Iterator[Result]:
        """Yield each check's result. One failure does not stop the others."""
        cloud, checks = self._cloud, registry.all_checks()
        disabled, _ = registry.parse(cloud.conf.consistency.disabled_checks)
        scan = base.Scan(cloud, selection.scope, selection.only)
        scan.unwanted = checks.keys() - set(selection.checks)
        started_at = cloud.db.now()
        for name in selection.checks:
            self._progress(name, 0, 1)
            scan.on_progress = functools.partial(self._progress, name)
            found: list[Finding] = []
            scan.undecided = set()
            verdict, note = _try(checks[name], scan, found, name in disabled)
            outcome = constants.DISABLED if name in disabled else verdict
            if verdict == constants.NOT_APPLICABLE:
                outcome = constants.SKIPPED
            if selection.are_named and verdict == constants.SKIPPED:
                verdict = constants.FAILED
            result = Result(
                name, outcome, verdict, note, started_at, [], scan.undecided
            )
            self.results.append(result)
            yield result._replace(findings=found)

    def findings(self, selection: Selection) -> Iterator[Finding]:
        """Yield the findings in the order in which they are shown."""
        for result in self.run(selection):
            ordering.sort(result.findings)
            yield from with_records(self._cloud, result.findings)


def _try(
    check: base.Check,
    scan: base.Scan,
    found: list[Finding],
    is_disabled: bool,
) -> tuple[str, str | None]:
    """Return its verdict and note."""
    if is_disabled:
        return constants.SKIPPED, 'it is in [consistency] disabled_checks'
    scan.warning = None
    try:
        examining.examine(check, scan, found)
    except exceptions.NotConfigured as error:
        return constants.SKIPPED, text.printable(error)
    except exceptions.NotApplicable as error:
        return constants.NOT_APPLICABLE, text.printable(error)
    except exceptions.ConsistencyError as error:
        return constants.FAILED, text.printable(error)
    except Exception as error:
        LOG.debug('Check %s failed', check.name, exc_info=True)
        return constants.FAILED, text.shareable(repr(error))
    return constants.OK, scan.warning


def notes(results: Iterable[Result]) -> dict[tuple[str, str], list[str]]:
    """Return each verdict and note once, with the checks that gave it."""
    last = {each.check: each for each in results}.values()
    return paging.grouped(
        ((r.verdict, r.note), r.check) for r in last if r.note
    )


def with_records(cloud: Cloud, found: list[Finding]) -> Iterator[Finding]:
    """Yield each finding with what still holds of its stored record."""
    has_tables = found and cloud.has_tables()
    for batch in paging.batches(found):
        with cloud.db.read() as db:
            stored = store.by_id(db, (f.id for f in batch if has_tables))
            now = clock.now(db)
        for each in batch:
            if old := stored.get(each.id):
                yield each._replace(record=old.record.as_of(each.version, now))
            else:
                yield each
