"""A survey finds what a command selects, and accounts for each named id."""

from __future__ import annotations

import datetime
import functools
from typing import Iterable, Iterator, NamedTuple

from neutron_consistency.checks.engine import finding
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.db import paging
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import journal
from neutron_consistency.db.own import record
from neutron_consistency.db.own import scans
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.reconciler import scanning
from neutron_consistency.reconciler import undoing


class Absence(NamedTuple):
    """The scan did not yield a finding that was named."""

    # This is true if its check looked for it. Otherwise it may still be there.
    is_gone: bool
    note: str


class Survey:
    """A survey scans once. If it has a run, it stores what it sees."""

    def __init__(
        self,
        cloud: Cloud,
        selection: scanning.Selection,
        run: record.Run | None,
        progress: scanning.Progress,
    ) -> None:
        self._cloud, self._selection = cloud, selection
        self.results: list[scanning.Result] = []
        # This maps a finding's former id to its id of today.
        self.renamed: dict[str, str] = {}
        # The database has refused these findings. Each id has the reason.
        self.unstored: dict[str, str] = {}
        self.unseen = set(selection.ids or ())
        self.undone = undoing.UndoneRepairs()
        self._known: dict[str, Finding] = {}
        self._records: dict[str, record.Record] = {}
        if cloud.has_tables():
            self._read_stored()
        narrowed = selection._replace(checks=self._checks())
        for result in scanning.Scanner(cloud, progress).run(narrowed):
            if run:
                result = self._store(result, run)
            self.results.append(self._selected(result))
            if selection.ids is not None and not self.unseen:
                # The other checks' troubles do not concern these findings.
                self.results = [r for r in self.results if r.findings]
                break

    def findings(self) -> Iterator[Finding]:
        return (each for result in self.results for each in result.findings)

    def with_records(self, result: scanning.Result) -> Iterable[Finding]:
        """Return the findings. What we have just stored is not read again."""
        if not all(each.id in self._records for each in result.findings):
            return scanning.with_records(self._cloud, result.findings)
        return (
            f._replace(record=self._records[f.id]) for f in result.findings
        )

    def completed(self) -> list[str]:
        return [r.check for r in self.results if r.outcome == constants.OK]

    def _read_stored(self) -> None:
        self._cloud.db.ask(self.undone.read)
        for ids in paging.batches(self.unseen):
            with self._cloud.db.read() as db:
                self._known.update(journal.findings(db, ids))
                self._known.update(store.by_id(db, ids))

    def _checks(self) -> list[str]:
        checks = self._selection.checks
        if self.unseen and self.unseen <= self._known.keys():
            theirs = {stored.check for stored in self._known.values()}
            return [name for name in checks if name in theirs]
        return list(checks)

    def _store(
        self, result: scanning.Result, run: record.Run
    ) -> scanning.Result:
        """Store the result. It has failed if a finding cannot be stored."""
        scope = self._selection.scope
        refused = _store_sightings(self._cloud, result, scope, self._records)
        self.unstored.update(refused)
        outcome = constants.FAILED if refused else result.outcome
        if refused:
            id, why = min(refused.items())
            note = (
                f'{len(refused)} finding(s) could not be stored, such as '
                f'{id}. {why}'
            )
            result = result._replace(verdict=constants.FAILED, note=note)
        if self._selection.is_whole_cloud:
            self._cloud.db.write(
                scans.note_scan, result.check, outcome, result.note, run.actor
            )
        return result

    def _selected(self, result: scanning.Result) -> scanning.Result:
        wanted = self._selection.ids
        if wanted is None:
            return result
        selected = []
        for each in result.findings:
            former = self.undone.former_ids(each) & wanted
            if former or each.id in wanted:
                selected.append(each)
                self.unseen -= {each.id, *former}
                self.renamed.update(dict.fromkeys(former, each.id))
        return result._replace(findings=selected)

    def absences(self) -> list[Absence]:
        """Return why each id was not seen. A mistyped one is a UsageError."""
        return [self._absence(id) for id in sorted(self.unseen)]

    def _absence(self, id: str) -> Absence:
        stored, selection = self._known.get(id), self._selection
        if not stored:
            if absence := self._undecided(id):
                return absence
            if any(r.outcome == constants.FAILED for r in self.results):
                note = f'Finding {id} was not seen, but a check has failed.'
                return Absence(False, note)
            is_all = (
                selection.scope.is_everything and selection.has_every_check
            )
            where = '' if is_all else ' within these filters'
            raise exceptions.NoSuchFinding(id, where)
        if not selection.covers(stored):
            raise exceptions.UsageError(
                f'The filters leave out finding {id}, of {stored.check}.'
            )
        return self.absence_in(stored.check, id)

    def _undecided(self, id: str) -> Absence | None:
        if any(id in result.undecided for result in self.results):
            note = (
                f'Finding {id} may still be there: a request is changing it.'
            )
            return Absence(False, note)
        return None

    def absence_in(self, check: str, id: str) -> Absence:
        if absence := self._undecided(id):
            return absence
        if check in self.completed():
            return Absence(True, f'Finding {id} is no longer found.')
        notes = (r.note for r in self.results if r.check == check)
        why = next(notes, 'this version has no such check')
        note = (
            f'Finding {id} was not looked for, as {check} did not run: {why}'
        )
        return Absence(False, note)


def _store_sightings(
    cloud: Cloud,
    result: scanning.Result,
    scope: finding.Scope,
    records: dict[str, record.Record],
) -> dict[str, str]:
    """Start the clock of new findings, and close those that have gone.

    Return the reason for each finding that the database has refused. The
    records of the others go into `records`.
    """
    refused: dict[str, str] = {}
    if result.outcome not in (constants.OK, constants.DISABLED):
        return refused
    grace = datetime.timedelta(seconds=cloud.conf.consistency.grace_period)

    def write(batch: list[Finding]) -> None:
        by_id = {each.id: each for each in batch}
        sight = functools.partial(_sighted, by_id, result.started_at - grace)
        try:
            records.update(cloud.db.write(store.change, list(by_id), sight))
        except exceptions.DatabaseError as error:
            # If this write fails too, the findings are not the cause.
            cloud.db.write(store.remove, '')
            if len(batch) == 1:
                refused[batch[0].id] = str(error)
                return
            middle = len(batch) // 2
            write(batch[:middle])
            write(batch[middle:])

    for batch in paging.batches(result.findings):
        write(batch)
    unseen = cloud.db.ask(store.unseen_since, result.check, result.started_at)
    kept = {*refused, *result.undecided}
    gone = (s.id for s in unseen if scope.covers(s) and s.id not in kept)
    for ids in paging.batches(gone):
        cloud.db.write(store.close, ids, result.started_at)
    return refused


def _sighted(
    seen: dict[str, Finding],
    confirm_before: datetime.datetime,
    id: str,
    stored: Finding | None,
    now: datetime.datetime,
) -> Finding:
    found, old = seen[id], stored.record if stored else record.UNSEEN
    new = old.sighted(found.version, found.default_verb, now, confirm_before)
    return found._replace(record=new, last_seen_at=now)
