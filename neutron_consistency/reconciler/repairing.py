"""Carry out one repair, exactly once, and journal it.

An action in SQL shares one transaction with its journal entry. A request is
journalled as pending first. Whoever comes next, after a crash or from another
node, may send it again, since it is conditional.
"""

from __future__ import annotations

import collections
import datetime
import logging
from typing import Callable

from neutron_consistency.actions import base as actions
from neutron_consistency.actions.ovn import holders as ovn_holders
from neutron_consistency.checks.engine import examining
from neutron_consistency.checks.engine import registry
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.own import attempts
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import journal
from neutron_consistency.db.own import record
from neutron_consistency.db.own import scans
from neutron_consistency.reconciler import scheduling

LOG = logging.getLogger(__name__)

# This is far longer than any request can take.
_GIVE_UP_AFTER = datetime.timedelta(hours=1)
TAKEN = 'Another process has dealt with it, or it was dismissed.'


def carry_out(
    cloud: Cloud, step: scheduling.Step, run: record.Run
) -> scheduling.Step:
    """Return the step with its outcome. A failure stops no other repair."""
    assert isinstance(step.action, actions.SingleAction)
    repair = _Repair(cloud, step, run)
    try:
        if why := ovn_holders.Holders(cloud).obstacle(step.action):
            raise exceptions.NotYet(why)
        step.action.execute(cloud, repair)
    except Exception as error:
        return repair.outcome(error)
    return repair.outcome(None)


def describe_failure(error: Exception) -> str:
    if isinstance(error, exceptions.ConsistencyError):
        return text.printable(error)
    LOG.debug('Unexpected error', exc_info=error)
    return text.shareable(f'Unexpected error: {error!r}')


def settle_pending(cloud: Cloud) -> None:
    """Complete the entries of changes whose effect nobody has seen yet."""
    # Of several attempts at one repair, the last one is the likeliest to have
    # made it.
    for entry in reversed(cloud.db.ask(journal.pending)):
        action = registry.action(entry.action)
        if not action:
            continue  # The newer release that wrote it will settle it.
        try:
            took_effect = _took_effect(cloud, action, entry)
        except Exception as error:
            why = describe_failure(error)
            LOG.warning('Finding %s stays pending. %s', entry.finding_id, why)
            continue
        if took_effect:
            is_proven = action.is_proven_by_its_check
            finish(cloud, [entry.id], None if is_proven else actions.UNCERTAIN)
        # An attempt that was not interrupted has left a note. Its writes were
        # made, so an undo still needs them.
        elif not entry.note and (
            entry.created_at < cloud.db.now() - _GIVE_UP_AFTER
        ):
            note = 'The request was interrupted, and had no effect.'
            cloud.db.write(journal.settle, [entry.id], constants.FAILED, note)


def _took_effect(
    cloud: Cloud, action: type[actions.Action], entry: journal.Entry
) -> bool:
    if action.is_proven_by_its_check:
        check = registry.all_checks()[entry.finding.check]
        return not examining.find_again(check, cloud, entry.finding)
    return cloud.db.ask(action.took_effect, entry.changes)


class Attempt:
    """This ends one attempt at a repair, in the journal and in its step."""

    def __init__(
        self, cloud: Cloud, step: scheduling.Step, run: record.Run
    ) -> None:
        self._cloud, self._step, self._run = cloud, step, run
        self._finding = step.finding
        # This attempt has written that entry, which it has yet to settle.
        self.entry_id: str | None = None
        self.note: str | None = None

    def attempt(
        self,
        outcome: str,
        changes: actions.Changes | None = None,
        note: str | None = None,
    ) -> attempts.Attempt:
        assert self._step.action
        name = self._step.action.name
        return attempts.Attempt(self._finding, name, outcome, changes, note)

    def outcome(self, error: Exception | None) -> scheduling.Step:
        """Return the step as the error, or the lack of one, has left it."""
        if not error:
            return self._step._replace(
                outcome=constants.REPAIRED, note=self.note
            )
        outcome, note = constants.FAILED, describe_failure(error)
        try:
            if isinstance(error, exceptions.NotYet):
                outcome = constants.WAITING
            elif isinstance(error, exceptions.Changed):
                self._cloud.db.write(self._withdraw, note)
                is_gone = isinstance(error, exceptions.Gone)
                outcome = constants.GONE if is_gone else constants.CHANGED
            elif isinstance(error, exceptions.Pending):
                outcome = constants.PENDING
                self._cloud.db.write(self._settle, outcome, note)
            else:
                self._cloud.db.write(self._note_failure, error, note)
        except exceptions.DatabaseError as second:
            LOG.warning(
                'The end of a repair is not in the journal. %s', second
            )
        return self._step._replace(outcome=outcome, note=note)

    def _settle(self, db: sql.Connection, outcome: str, note: str) -> None:
        if self.entry_id:
            journal.settle(db, [self.entry_id], outcome, note)

    def _withdraw(self, db: sql.Connection, why: str) -> None:
        """Close the finding: if it is seen again, its clock starts anew."""
        store.claim(db, self._finding.id, self._finding.record)
        self._settle(db, constants.FAILED, why)

    def _note_failure(
        self, db: sql.Connection, error: Exception, note: str
    ) -> None:
        scans.count(db, self._finding.check, 'failures')
        if not self.entry_id:
            attempts.add(
                db, self._run, [self.attempt(constants.FAILED, note=note)]
            )
        # A request that was answered has ended. Were it left pending, anyone's
        # later change would be journalled as ours.
        elif (
            isinstance(error, exceptions.Refused)
            or type(error) is exceptions.Unknown
        ):
            self._settle(db, constants.FAILED, note)


class _Repair(Attempt):
    """This implements actions.Repair."""

    def recheck(self) -> None:
        check = registry.all_checks()[self._finding.check]
        examining.recheck(check, self._cloud, self._finding)

    def commit(
        self, work: Callable[[sql.Connection], actions.Changes]
    ) -> None:
        def write(db: sql.Connection) -> list[journal.Entry]:
            if not store.claim(db, self._finding.id, self._finding.record):
                raise exceptions.Gone(TAKEN)
            done = self.attempt(constants.DONE, work(db))
            entry_ids = attempts.add(db, self._run, [done])
            scans.count(db, self._finding.check, 'repairs')
            return journal.locked(db, entry_ids)

        _announce(self._cloud, *self._cloud.db.write(write))

    def write_ahead(self, changes: actions.Changes) -> bool:
        def write(db: sql.Connection) -> tuple[list[str], bool]:
            if not store.unchanged(db, [self._finding]):
                raise exceptions.Gone(TAKEN)
            new = self.attempt(constants.PENDING, changes)
            # That request may have changed the resource before we read it.
            if first := attempts.unanswered(db, new):
                new = new._replace(changes=first.changes)
            return attempts.add(db, self._run, [new]), bool(first)

        (self.entry_id,), was_unanswered = self._cloud.db.write(write)
        return was_unanswered

    def finish(self, note: str | None) -> None:
        self.note = note
        if not finish(self._cloud, [self.entry_id or ''], note):
            raise exceptions.Gone(TAKEN)


def finish(cloud: Cloud, entry_ids: list[str], note: str | None) -> set[str]:
    """Journal that the repairs are done. Return those where we were first."""

    def write(db: sql.Connection) -> list[journal.Entry]:
        done = []
        kinds = ((e.action, e) for e in journal.locked(db, entry_ids))
        for name, entries in paging.grouped(kinds).items():
            if action := registry.action(name):
                add_up = action.is_proven_by_its_check
                done += attempts.finish(db, entries, note, add_up)
        store.remove(db, *(each.finding_id for each in done))
        totals = collections.Counter(each.finding.check for each in done)
        for check, number in totals.items():
            scans.count(db, check, 'repairs', number)
        return done

    done = cloud.db.write(write)
    for each in done:
        _announce(cloud, each._replace(outcome=constants.DONE, note=note))
    return {each.id for each in done}


def _announce(cloud: Cloud, entry: journal.Entry) -> None:
    LOG.info(
        'Repaired finding %s (%s): %s',
        entry.finding_id,
        entry.action,
        text.printable(entry.finding.detail),
    )
    payload = entry._replace(document=None).public()
    del payload['changes']  # A port's profile may hold credentials.
    cloud.notifier.info('consistency.repair.end', payload)
