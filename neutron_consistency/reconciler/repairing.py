"""Carries out one repair, exactly once, and journals it.

A repair in SQL shares one transaction with its journal entry. A request is
journalled as pending first. Whoever comes next, after a crash or from another
node, takes up the same entry: the request is conditional, so it can be sent
again.
"""

from __future__ import annotations

import datetime
import hashlib
import logging
from typing import Any

from neutron_consistency import cloud as cloud_module
from neutron_consistency import constants
from neutron_consistency import exceptions
from neutron_consistency import text
from neutron_consistency.checks import registry as checks
from neutron_consistency.compat import sql
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import journal
from neutron_consistency.db.own import scans
from neutron_consistency.reconciler import planning
from neutron_consistency.repairs import base
from neutron_consistency.repairs import registry as repairs

LOG = logging.getLogger(__name__)

# Far longer than any request can take.
_GIVE_UP_AFTER = datetime.timedelta(hours=1)
_TAKEN = 'Another process has dealt with it, or it was dismissed.'


def carry_out(
    cloud: cloud_module.Cloud, step: planning.Step, actor: str
) -> planning.Step:
    """Return the step with its outcome. A failure stops no other repair."""
    repair = _Repair(cloud, step, actor)
    try:
        try:
            repair.run()
        except exceptions.Changed as error:
            repair.withdraw(str(error))
            gone = isinstance(error, exceptions.Gone)
            outcome = constants.GONE if gone else constants.CHANGED
            return step._replace(outcome=outcome, note=str(error))
    except exceptions.ConsistencyError as error:
        repair.note_failure(error)
        return step._replace(outcome=constants.FAILED, note=str(error))
    return step._replace(outcome=constants.REPAIRED)


def settle_pending(cloud: cloud_module.Cloud) -> None:
    """Complete the entries of requests whose answer never came."""
    with cloud.db.read() as db:
        entries = journal.pending(db)
    for entry in entries:
        if _took_effect(cloud, entry.action, journal.changes(entry)):
            _finish(cloud, entry.id)
        elif entry.created_at < cloud.db.now() - _GIVE_UP_AFTER:
            note = 'The request was interrupted, and had no effect.'
            cloud.db.write(journal.settle, entry.id, constants.FAILED, note)


class _Repair:
    def __init__(
        self, cloud: cloud_module.Cloud, step: planning.Step, actor: str
    ) -> None:
        self._cloud, self._action = cloud, step.action
        self._finding, self._record = step.finding, step.record
        # Every try at this sighting of this finding shares one entry.
        sighting = f'{step.finding.id} {step.record.first_seen_at}'
        self._entry_id = hashlib.sha256(sighting.encode()).hexdigest()[:32]
        self._entry = {
            **journal.subject(
                step.finding.id, step.finding.check, step.finding
            ),
            'event': constants.REPAIR,
            'action': step.action.name,
            'actor': actor,
        }
        self._sent = False

    def run(self) -> None:
        checks.CHECKS[self._finding.check].recheck(self._cloud, self._finding)
        if isinstance(self._action, base.SqlAction):
            _announce(self._cloud, self._cloud.db.write(self._apply))
        else:
            self._request()

    def _apply(self, db: sql.Connection) -> Any:
        if not store.claim(db, self._finding.id, self._record):
            raise exceptions.Gone(_TAKEN)
        changes = self._action.apply(db, self._cloud.conf)
        self._journal(db, constants.DONE, changes)
        scans.count(db, self._finding.check, 'repairs')
        return journal.get(db, self._entry_id)

    def _request(self) -> None:
        try:
            changes = self._action.describe(self._cloud.neutron)
        except exceptions.Refused:
            # A 404 is a weak token's, unless the port has just gone.
            checks.CHECKS[self._finding.check].recheck(
                self._cloud, self._finding
            )
            raise
        sent_before = self._cloud.db.write(self._write_ahead, changes)
        self._sent = True
        try:
            self._action.send(self._cloud.neutron, changes)
        except exceptions.ConsistencyError as error:
            if not _took_effect(self._cloud, self._action.name, changes):
                raise
            if not (sent_before or isinstance(error, exceptions.Unknown)):
                # Were it journalled as ours, undo would reverse their work.
                raise exceptions.Gone('Someone else was quicker.') from error
        if not _finish(self._cloud, self._entry_id):
            raise exceptions.Gone(_TAKEN)

    def _write_ahead(self, db: sql.Connection, changes: Any) -> bool:
        """Return whether an earlier try is still without an answer."""
        if not store.is_as_planned(db, self._finding.id, self._record):
            raise exceptions.Gone(_TAKEN)
        earlier = journal.get(db, self._entry_id)
        self._journal(db, constants.PENDING, changes)
        return bool(earlier and earlier.outcome == constants.PENDING)

    def _journal(
        self,
        db: sql.Connection,
        outcome: str,
        changes: Any,
        note: str | None = None,
    ) -> None:
        journal.write(
            db,
            self._entry_id,
            changes,
            outcome=outcome,
            note=note,
            **self._entry,
        )

    def withdraw(self, why: str) -> None:
        """Close the finding: if it is seen again, its clock starts anew."""

        def write(db: sql.Connection) -> None:
            store.claim(db, self._finding.id, self._record)
            if self._sent:
                journal.settle(db, self._entry_id, constants.FAILED, why)

        self._cloud.db.write(write)

    def note_failure(self, error: exceptions.ConsistencyError) -> None:
        def write(db: sql.Connection) -> None:
            scans.count(db, self._finding.check, 'failures')
            entry = journal.get(db, self._entry_id)
            if self._sent and isinstance(error, exceptions.Refused):
                journal.settle(db, entry.id, constants.FAILED, str(error))
            elif not entry or entry.outcome == constants.FAILED:
                self._journal(db, constants.FAILED, None, str(error))
            # Otherwise a request may yet take effect, and stays pending.

        try:
            self._cloud.db.write(write)
        except exceptions.DatabaseError as second:
            LOG.warning('A failed repair is not in the journal. %s', second)


def _took_effect(cloud: cloud_module.Cloud, action: str, changes: Any) -> bool:
    with cloud.db.read() as db:
        return repairs.by_name(action).took_effect(db, changes)


def _finish(cloud: cloud_module.Cloud, entry_id: str) -> bool:
    """Return False if another process was first."""

    def write(db: sql.Connection) -> Any:
        if not journal.settle(db, entry_id, constants.DONE, None):
            return None
        entry = journal.get(db, entry_id)
        store.remove(db, entry.finding_id)
        scans.count(db, entry.check_name, 'repairs')
        return entry

    entry = cloud.db.write(write)
    if entry:
        _announce(cloud, entry)
    return bool(entry)


def _announce(cloud: cloud_module.Cloud, entry: Any) -> None:
    LOG.info(
        'Repaired finding %s (%s): %s',
        entry.finding_id,
        entry.action,
        text.printable(entry.detail),
    )
    payload = journal.public(entry)
    del payload['changes']  # a port's profile may hold credentials
    cloud.notifier.info('consistency.repair.end', payload)
