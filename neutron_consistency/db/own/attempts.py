"""Each attempt at a repair has a journal entry of its own.

So no attempt overwrites what an earlier one needs for its undo. The ids of
the attempts at one repair begin alike, which `Entry.repair_id` reads.
"""

from __future__ import annotations

import hashlib
import uuid

from neutron_consistency.common import constants
from neutron_consistency.compat import sql
from neutron_consistency.db.own import journal
from neutron_consistency.db.own import record
from neutron_consistency.db.own.finding import Finding


class Attempts:
    """These are the earlier attempts at a finding, in one transaction."""

    def __init__(
        self,
        db: sql.Connection,
        finding: Finding,
        action: str,
        run: record.Run,
    ) -> None:
        self._db, self._finding = db, finding
        self._action, self._run = action, run
        entries = journal.attempts(db, finding.id)
        self.pending = [e for e in entries if e.outcome == constants.PENDING]
        since = finding.record.first_seen_at
        # These did the same as we do, to the finding as it is now.
        self._alike = [
            each
            for each in entries
            if each.action == action and since and each.created_at >= since
        ]

    def unanswered(self) -> journal.Entry | None:
        """Return the first attempt like ours that is still pending."""
        return next((e for e in self._alike if e in self.pending), None)

    def add(
        self,
        outcome: str,
        changes: journal.Changes | None = None,
        note: str | None = None,
    ) -> str:
        """Journal one more attempt, and return the id of its entry."""
        # Otherwise a repair that fails in every pass would fill the journal.
        for each in self._alike:
            is_repeated = each.changes in ({}, changes)
            if each.outcome == constants.FAILED and is_repeated:
                journal.remove(self._db, each.id)
        entry_id = (self._repair_id() + uuid.uuid4().hex)[: journal.ID_LENGTH]
        journal.write(
            self._db,
            self._run,
            self._finding,
            constants.REPAIR,
            outcome,
            entry_id=entry_id,
            action=self._action,
            note=note,
            changes=changes,
        )
        return entry_id

    def _repair_id(self) -> str:
        # An attempt may change its finding, so a pending one comes first.
        if self.pending:
            return self.pending[0].repair_id
        # Two nodes that cannot yet see each other's entries agree on this.
        sighting = f'{self._finding.id} {self._finding.record.first_seen_at}'
        digest = hashlib.sha256(sighting.encode()).hexdigest()
        return digest[: journal.REPAIR_ID_LENGTH]


def finish(
    db: sql.Connection, entry: journal.Entry, note: str | None, add_up: bool
) -> bool:
    """Settle every pending attempt, and return whether that was still to do.

    :param add_up: If this is true, each attempt made its own changes. Else
        they all asked for one change, and only one of them is done.
    """
    if entry.outcome != constants.PENDING:
        return False
    entries = journal.attempts(db, entry.finding_id)
    is_first = not any(
        each.repair_id == entry.repair_id and each.outcome == constants.DONE
        for each in entries
    )
    if is_first and not journal.settle(db, entry.id, constants.DONE, note):
        return False
    for each in entries:
        if add_up and each.repair_id == entry.repair_id:
            outcome, why = constants.DONE, None
        else:
            outcome, why = constants.FAILED, 'Another attempt repaired it.'
        if each.outcome == constants.PENDING:
            journal.settle(db, each.id, outcome, why)
    return is_first


def to_undo(db: sql.Connection, entry: journal.Entry) -> list[journal.Entry]:
    """Return the attempts of the entry's repair that stand, the last first."""
    return [
        each
        for each in reversed(journal.repairs(db, finding_id=entry.finding_id))
        if each.repair_id == entry.repair_id and not each.undone_at
    ]
