"""Approving and dismissing. They only mark a finding; a pass then acts."""

from __future__ import annotations

from typing import Any

from neutron_consistency import constants
from neutron_consistency import exceptions
from neutron_consistency import text
from neutron_consistency.compat import sql
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import journal

MAX_REASON_LENGTH = 1024


def decide(
    db: sql.Connection,
    finding_id: str,
    state: str,
    reason: str,
    actor: str,
    verb: str | None = None,
) -> None:
    """:param state: APPROVED or DISMISSED."""
    if not 0 < len(reason.strip()) <= MAX_REASON_LENGTH:
        raise exceptions.UsageError(
            f'A reason of 1 to {MAX_REASON_LENGTH} characters is required.'
        )
    row = _stored(db, finding_id)
    reason = text.printable(reason.strip())
    decision = {'state': state, 'reason': reason, 'decided_by': actor}
    if state == constants.APPROVED:
        decision['action'] = _chosen_verb(row, verb)
    if not store.decide(db, row, **decision):
        raise exceptions.Changed('The finding has just changed: look again.')
    _journal(db, row, state, actor, reason)


def lift(db: sql.Connection, finding_id: str, actor: str) -> None:
    """End a dismissal. If the fault is still there, it is found afresh."""
    row = _stored(db, finding_id)
    if row.state != constants.DISMISSED:
        raise exceptions.UsageError(f'Finding {finding_id} is not dismissed.')
    store.remove(db, finding_id)
    _journal(db, row, constants.LIFTED, actor, None)


def _stored(db: sql.Connection, finding_id: str) -> Any:
    row = store.get(db, finding_id)
    if not row:
        raise exceptions.NoSuchFinding(finding_id)
    return row


def _chosen_verb(row: Any, verb: str | None) -> str:
    if not row.actions:
        raise exceptions.UsageError(f'Finding {row.id} has no repair.')
    verbs, chosen = row.actions.split(','), verb or row.action
    if chosen not in verbs:
        raise exceptions.UsageError(
            f'Choose an action for finding {row.id}: {" or ".join(verbs)}.'
        )
    return chosen


def _journal(
    db: sql.Connection, row: Any, event: str, actor: str, note: str | None
) -> None:
    journal.write(
        db,
        event=event,
        outcome=constants.DONE,
        actor=actor,
        note=note,
        **journal.subject(row.id, row.check_name, row),
    )
