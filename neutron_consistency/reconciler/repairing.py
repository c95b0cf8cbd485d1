"""Carry out one repair, exactly once, and journal it.

An action in SQL shares one transaction with its journal entry. A request is
journalled as pending first. Whoever comes next, after a crash or from another
node, may send it again, since it is conditional.
"""

from __future__ import annotations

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
from neutron_consistency.db.own import attempts
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import journal
from neutron_consistency.db.own import record
from neutron_consistency.db.own import scans
from neutron_consistency.reconciler import scheduling

LOG = logging.getLogger(__name__)

# This is far longer than any request can take.
_GIVE_UP_AFTER = datetime.timedelta(hours=1)
_TAKEN = 'Another process has dealt with it, or it was dismissed.'


def carry_out(
    cloud: Cloud, step: scheduling.Step, run: record.Run
) -> scheduling.Step:
    """Return the step with its outcome. A failure stops no other repair."""
    assert step.action
    repair = _Repair(cloud, step, step.action, run)
    try:
        try:
            if why := ovn_holders.Holders(cloud).obstacle(step.action):
                raise exceptions.NotYet(why)
            step.action.execute(cloud, repair)
        except exceptions.Changed as error:
            repair.withdraw(str(error))
            gone = isinstance(error, exceptions.Gone)
            outcome = constants.GONE if gone else constants.CHANGED
            return step._replace(outcome=outcome, note=str(error))
        except exceptions.Pending as error:
            repair.note_pending(str(error))
            return step._replace(outcome=constants.PENDING, note=str(error))
    except exceptions.NotYet as error:
        return step._replace(outcome=constants.WAITING, note=str(error))
    except Exception as error:
        note = describe_failure(error)
        repair.note_failure(error, note)
        return step._replace(outcome=constants.FAILED, note=note)
    return step._replace(outcome=constants.REPAIRED, note=repair.note)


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
            _finish(cloud, entry.id, None if is_proven else actions.UNCERTAIN)
        # An attempt that was not interrupted has left a note. Its writes were
        # made, so an undo still needs them.
        elif not entry.note and (
            entry.created_at < cloud.db.now() - _GIVE_UP_AFTER
        ):
            note = 'The request was interrupted, and had no effect.'
            cloud.db.write(journal.settle, entry.id, constants.FAILED, note)


def _took_effect(
    cloud: Cloud, action: type[actions.Action], entry: journal.Entry
) -> bool:
    if action.is_proven_by_its_check:
        check = registry.all_checks()[entry.finding.check]
        return not examining.find_again(check, cloud, entry.finding)
    return cloud.db.ask(action.took_effect, entry.changes)


class _Repair:
    """This implements actions.Repair for one attempt."""

    def __init__(
        self,
        cloud: Cloud,
        step: scheduling.Step,
        action: actions.Action,
        run: record.Run,
    ) -> None:
        self._cloud, self._action, self._run = cloud, action, run
        self._finding, self._record = step.finding, step.finding.record
        # This attempt has written that entry, which it has yet to settle.
        self._entry_id: str | None = None
        self.note: str | None = None

    def _attempts(self, db: sql.Connection) -> attempts.Attempts:
        return attempts.Attempts(
            db, self._finding, self._action.name, self._run
        )

    def recheck(self) -> actions.Action:
        check = registry.all_checks()[self._finding.check]
        again = examining.recheck(check, self._cloud, self._finding)
        action = again.action(self._action.verb)
        assert action  # The verbs are part of a finding's version.
        return action

    def commit(
        self, work: Callable[[sql.Connection], actions.Changes]
    ) -> None:
        def write(db: sql.Connection) -> journal.Entry | None:
            if not store.claim(db, self._finding.id, self._record):
                raise exceptions.Gone(_TAKEN)
            changes = work(db)
            entry_id = self._attempts(db).add(constants.DONE, changes)
            scans.count(db, self._finding.check, 'repairs')
            return journal.get(db, entry_id)

        _announce(self._cloud, self._cloud.db.write(write))

    def is_pending(self) -> bool:
        with self._cloud.db.read() as db:
            return bool(self._attempts(db).pending)

    def write_ahead(self, changes: actions.Changes) -> bool:
        def write(db: sql.Connection) -> tuple[str, bool]:
            if not store.is_unchanged(db, self._finding.id, self._record):
                raise exceptions.Gone(_TAKEN)
            earlier = self._attempts(db)
            first = earlier.unanswered()
            # That request may have changed the resource before we read it.
            is_same = first and not self._action.is_proven_by_its_check
            kept = first.changes if first and is_same else changes
            return earlier.add(constants.PENDING, kept), bool(first)

        self._entry_id, was_unanswered = self._cloud.db.write(write)
        return was_unanswered

    def finish(self, note: str | None) -> None:
        self.note = note
        entry_id = self._entry_id
        if not entry_id:
            with self._cloud.db.read() as db:
                pending = self._attempts(db).pending
            entry_id = pending[-1].id if pending else None
        if not (entry_id and _finish(self._cloud, entry_id, note)):
            raise exceptions.Gone(_TAKEN)

    def withdraw(self, why: str) -> None:
        """Close the finding: if it is seen again, its clock starts anew."""

        def write(db: sql.Connection) -> None:
            store.claim(db, self._finding.id, self._record)
            if self._entry_id:
                journal.settle(db, self._entry_id, constants.FAILED, why)

        self._cloud.db.write(write)

    def note_pending(self, why: str) -> None:
        if self._entry_id:
            self._cloud.db.write(
                journal.settle, self._entry_id, constants.PENDING, why
            )

    def note_failure(self, error: Exception, note: str) -> None:
        # A request that was answered has ended. Were it left pending, anyone's
        # later change would be journalled as ours.
        has_ended = (
            isinstance(error, exceptions.Refused)
            or type(error) is exceptions.Unknown
        )

        def write(db: sql.Connection) -> None:
            scans.count(db, self._finding.check, 'failures')
            if not self._entry_id:
                self._attempts(db).add(constants.FAILED, note=note)
            elif has_ended:
                journal.settle(db, self._entry_id, constants.FAILED, note)

        try:
            self._cloud.db.write(write)
        except exceptions.DatabaseError as second:
            LOG.warning('A failed repair is not in the journal. %s', second)


def _finish(cloud: Cloud, entry_id: str, note: str | None) -> bool:
    """Journal that the repair is done. Return False if another was first."""

    def write(db: sql.Connection) -> journal.Entry | None:
        entry = journal.get(db, entry_id)
        action = entry and registry.action(entry.action)
        if not (entry and action):
            return None
        if not attempts.finish(db, entry, note, action.is_proven_by_its_check):
            return None
        store.remove(db, entry.finding_id)
        scans.count(db, entry.finding.check, 'repairs')
        return entry._replace(outcome=constants.DONE, note=note)

    entry = cloud.db.write(write)
    _announce(cloud, entry)
    return bool(entry)


def _announce(cloud: Cloud, entry: journal.Entry | None) -> None:
    if not entry:
        return
    LOG.info(
        'Repaired finding %s (%s): %s',
        entry.finding_id,
        entry.action,
        text.printable(entry.finding.detail),
    )
    payload = entry.public()
    del payload['changes']  # A port's profile may hold credentials.
    cloud.notifier.info('consistency.repair.end', payload)
