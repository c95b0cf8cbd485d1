"""Carries out one repair, exactly once, and journals it.

An action in SQL shares one transaction with its journal entry. A request is
journalled as pending first. Whoever comes next, after a crash or from another
node, takes up the same entry: the request is conditional, so it can be sent
again.
"""

from __future__ import annotations

import datetime
import functools
import hashlib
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
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import journal
from neutron_consistency.db.own import record
from neutron_consistency.db.own import scans
from neutron_consistency.reconciler import scheduling

LOG = logging.getLogger(__name__)

# Far longer than any request can take.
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
    except exceptions.NotYet as error:
        return step._replace(outcome=constants.WAITING, note=str(error))
    except exceptions.Pending as error:
        return step._replace(outcome=constants.PENDING, note=str(error))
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
    """Complete the entries of requests whose answer never came."""
    with cloud.db.read() as db:
        entries = journal.pending(db)
    for entry in entries:
        action = registry.action(entry.action)
        if not action:
            continue  # a newer release's, which will settle it
        try:
            took_effect = _took_effect(cloud, action, entry)
        except Exception as error:
            why = describe_failure(error)
            LOG.warning('Finding %s stays pending. %s', entry.finding_id, why)
            continue
        if took_effect:
            is_proven = action.is_proven_by_its_check
            _finish(cloud, entry.id, None if is_proven else actions.UNCERTAIN)
        elif entry.created_at < cloud.db.now() - _GIVE_UP_AFTER:
            note = 'The request was interrupted, and had no effect.'
            cloud.db.write(journal.settle, entry.id, constants.FAILED, note)


def _took_effect(
    cloud: Cloud, action: type[actions.Action], entry: journal.Entry
) -> bool:
    if action.is_proven_by_its_check:
        check = registry.all_checks()[entry.finding.check]
        return not examining.find_again(check, cloud, entry.finding)
    with cloud.db.read() as db:
        return action.took_effect(db, entry.changes)


class _Repair:
    """Implements actions.Repair."""

    def __init__(
        self,
        cloud: Cloud,
        step: scheduling.Step,
        action: actions.Action,
        run: record.Run,
    ) -> None:
        self._cloud, self._verb = cloud, action.verb
        self._finding, self._record = step.finding, step.finding.record
        # Every try at this sighting of this finding shares one entry.
        sighting = f'{step.finding.id} {step.finding.record.first_seen_at}'
        self._entry_id = hashlib.sha256(sighting.encode()).hexdigest()[:32]
        self._is_written_ahead = self._was_unanswered = False
        self.note: str | None = None
        self._journal = functools.partial(
            journal.write,
            run=run,
            finding=step.finding,
            event=constants.REPAIR,
            entry_id=self._entry_id,
            action=action.name,
        )

    def recheck(self) -> actions.Action:
        check = registry.all_checks()[self._finding.check]
        again = examining.recheck(check, self._cloud, self._finding)
        action = again.action(self._verb)
        assert action  # the verbs are part of a finding's version
        return action

    def commit(
        self, work: Callable[[sql.Connection], actions.Changes]
    ) -> None:
        def write(db: sql.Connection) -> journal.Entry | None:
            if not store.claim(db, self._finding.id, self._record):
                raise exceptions.Gone(_TAKEN)
            self._journal(db, outcome=constants.DONE, changes=work(db))
            scans.count(db, self._finding.check, 'repairs')
            return journal.get(db, self._entry_id)

        _announce(self._cloud, self._cloud.db.write(write))

    def write_ahead(self, changes: actions.Changes) -> bool:
        def write(db: sql.Connection) -> bool:
            if not store.is_unchanged(db, self._finding.id, self._record):
                raise exceptions.Gone(_TAKEN)
            earlier = journal.get(db, self._entry_id)
            self._journal(db, outcome=constants.PENDING, changes=changes)
            return bool(earlier and earlier.outcome == constants.PENDING)

        self._was_unanswered = self._cloud.db.write(write)
        self._is_written_ahead = True
        return self._was_unanswered

    def finish(self, note: str | None) -> None:
        self.note = note
        if not _finish(self._cloud, self._entry_id, note):
            raise exceptions.Gone(_TAKEN)

    def withdraw(self, why: str) -> None:
        """Close the finding: if it is seen again, its clock starts anew."""

        def write(db: sql.Connection) -> None:
            store.claim(db, self._finding.id, self._record)
            if self._is_written_ahead:
                journal.settle(db, self._entry_id, constants.FAILED, why)

        self._cloud.db.write(write)

    def note_failure(self, error: Exception, note: str) -> None:
        # A request that was answered has ended. Were it left pending, anyone's
        # later change would be journalled as ours.
        has_ended = isinstance(error, exceptions.Refused) or (
            type(error) is exceptions.Unknown and not self._was_unanswered
        )

        def write(db: sql.Connection) -> None:
            scans.count(db, self._finding.check, 'failures')
            entry = journal.get(db, self._entry_id)
            if not entry or entry.outcome == constants.FAILED:
                self._journal(db, outcome=constants.FAILED, note=note)
            elif self._is_written_ahead and has_ended:
                journal.settle(db, entry.id, constants.FAILED, note)

        try:
            self._cloud.db.write(write)
        except exceptions.DatabaseError as second:
            LOG.warning('A failed repair is not in the journal. %s', second)


def _finish(cloud: Cloud, entry_id: str, note: str | None) -> bool:
    """Return False if another process was first."""

    def write(db: sql.Connection) -> journal.Entry | None:
        if not journal.settle(db, entry_id, constants.DONE, note):
            return None
        entry = journal.get(db, entry_id)
        assert entry
        store.remove(db, entry.finding_id)
        scans.count(db, entry.finding.check, 'repairs')
        return entry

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
    del payload['changes']  # a port's profile may hold credentials
    cloud.notifier.info('consistency.repair.end', payload)
