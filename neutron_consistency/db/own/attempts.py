"""Each attempt at a repair has a journal entry of its own.

So no attempt overwrites what an earlier one needs for its undo. The ids of
the attempts at one repair begin alike, which `Entry.repair_id` reads.
"""

from __future__ import annotations

import hashlib
from typing import NamedTuple, Sequence
import uuid

from neutron_consistency.common import constants
from neutron_consistency.compat import sql
from neutron_consistency.db.own import journal
from neutron_consistency.db.own import record
from neutron_consistency.db.own.finding import Finding


class Attempt(NamedTuple):
    finding: Finding
    action: str
    outcome: str
    changes: journal.Changes | None = None
    note: str | None = None

    def alike(self, earlier: list[journal.Entry]) -> list[journal.Entry]:
        """Return those that did the same, to the finding as it is now."""
        since = self.finding.record.first_seen_at
        return [
            each
            for each in earlier
            if each.action == self.action
            and since
            and each.created_at >= since
        ]

    def repair_id(self, earlier: list[journal.Entry]) -> str:
        # An attempt may change its finding, so a pending one comes first.
        for each in earlier:
            if each.outcome == constants.PENDING:
                return each.repair_id
        return sighting(self.finding)[: journal.REPAIR_ID_LENGTH]


def sighting(finding: Finding) -> str:
    """Return a value on which two nodes agree, while the finding lasts."""
    words = f'{finding.id} {finding.record.first_seen_at}'
    return hashlib.sha256(words.encode()).hexdigest()


def unanswered(db: sql.Connection, attempt: Attempt) -> journal.Entry | None:
    """Return the first attempt like this one that is still pending."""
    id = attempt.finding.id
    alike = attempt.alike(journal.attempts(db, [id])[id])
    return next((e for e in alike if e.outcome == constants.PENDING), None)


def add(
    db: sql.Connection, run: record.Run, new: Sequence[Attempt]
) -> list[str]:
    """Journal the attempts, and return the ids of their entries."""
    earlier = journal.attempts(db, [each.finding.id for each in new])
    ids, rows = [], []
    for attempt in new:
        its = earlier[attempt.finding.id]
        # Otherwise a repair that fails in every pass would fill the journal.
        for each in attempt.alike(its):
            is_repeated = each.changes in ({}, attempt.changes)
            if each.outcome == constants.FAILED and is_repeated:
                journal.remove(db, each.id)
        ids.append(
            (attempt.repair_id(its) + uuid.uuid4().hex)[: journal.ID_LENGTH]
        )
        values = journal.values(
            run, event=constants.REPAIR, **attempt._asdict()
        )
        rows.append({'id': ids[-1], 'changes': None, **values})
    journal.add_all(db, rows)
    return ids


def finish(
    db: sql.Connection,
    entries: list[journal.Entry],
    note: str | None,
    add_up: bool,
) -> list[journal.Entry]:
    """Settle each pending attempt at the repairs of these locked entries.

    Return the entries whose repair nobody had finished before.

    :param add_up: If this is true, each attempt made its own changes. Else
        they all asked for one change, and only one of them is done.
    """
    entries = [each for each in entries if each.outcome == constants.PENDING]
    ids = [each.finding_id for each in entries]
    every = journal.outcomes(db, ids)
    first, done, failed = [], [], []
    for entry in entries:
        its = every[entry.finding_id]
        same = [each for each in its if each.id.startswith(entry.repair_id)]
        if all(each.outcome != constants.DONE for each in same):
            first.append(entry)
        done += [each.id for each in same if add_up]
        failed += [each.id for each in its]
    # Each of these leaves alone what an earlier one has settled.
    settled = journal.settle(db, [e.id for e in first], constants.DONE, note)
    ours = {each.id for each in first}
    for ids, outcome, why in (
        (done, constants.DONE, None),
        (failed, constants.FAILED, 'Another attempt repaired it.'),
    ):
        journal.settle(db, [id for id in ids if id not in ours], outcome, why)
    return first if settled else []


def to_undo(db: sql.Connection, entry: journal.Entry) -> list[journal.Entry]:
    """Return the attempts of the entry's repair that stand, the last first."""
    return [
        each
        for each in reversed(journal.repairs(db, finding_id=entry.finding_id))
        if each.repair_id == entry.repair_id and not each.undone_at
    ]
