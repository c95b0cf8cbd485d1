"""To approve or dismiss only marks a finding. A pass then acts on that."""

from __future__ import annotations

import datetime
from typing import Callable

from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import journal
from neutron_consistency.db.own import record
from neutron_consistency.db.own.finding import Finding

_Decide = Callable[[Finding, datetime.datetime], record.Record]


def approve(
    db: sql.Connection,
    seen: Finding,
    run: record.Run,
    verb: str | None,
) -> None:
    """Approve a finding, unless it has changed since it was seen."""
    id = seen.id
    if not seen.verbs:
        raise exceptions.UsageError(f'Finding {id} has no repair.')
    chosen = verb or seen.record.verb
    if chosen not in seen.verbs:
        raise exceptions.UsageError(
            f'Choose an action for finding {id}: {" or ".join(seen.verbs)}.'
        )

    def decide(stored: Finding, now: datetime.datetime) -> record.Record:
        if stored.record.version != seen.record.version:
            raise exceptions.Changed(
                'The finding has just changed: look again.'
            )
        return stored.record.approved(chosen, run, now)

    _decide(db, [id], run, constants.APPROVED, decide)


def dismiss(
    db: sql.Connection,
    ids: list[str],
    run: record.Run,
    until: datetime.datetime | None = None,
) -> None:
    _decide(
        db,
        ids,
        run,
        constants.DISMISSED,
        lambda stored, now: stored.record.dismissed(run, now, until),
    )


def lift(db: sql.Connection, ids: list[str], run: record.Run) -> None:
    """End dismissals. A fault that is still there is found afresh."""
    _decide(
        db,
        ids,
        run,
        constants.LIFTED,
        lambda stored, now: stored.record.lifted(stored.id),
    )


def _decide(
    db: sql.Connection,
    ids: list[str],
    run: record.Run,
    event: str,
    decide: _Decide,
) -> None:
    def change(
        id: str, stored: Finding | None, now: datetime.datetime
    ) -> Finding | None:
        if not stored:
            raise exceptions.NoSuchFinding(id)
        decided = decide(stored, now)
        journal.write(db, run, stored, event, note=run.reason)
        if decided is record.UNSEEN:
            return None
        return stored._replace(record=decided)

    store.change(db, ids, change)
