"""The journal: who changed or decided what, and how to take it back."""

from __future__ import annotations

import datetime
import json
from typing import Any
import uuid

import sqlalchemy as sa

from neutron_consistency import constants
from neutron_consistency import text
from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db import rows
from neutron_consistency.db.own import tables

_t = tables.journal


def subject(finding_id: str, check: str, item: Any) -> dict[str, Any]:
    """:param item: a finding, a stored finding or a journal entry."""
    place = {key: getattr(item, key) for key in constants.PLACE}
    return {
        'finding_id': finding_id,
        'check_name': check,
        'detail': item.detail,
        **place,
    }


def write(
    db: sql.Connection,
    entry_id: str | None = None,
    changes: Any = None,
    **values: Any,
) -> None:
    """Add an entry, or replace an earlier try at the same thing."""
    if changes is not None:
        values['changes'] = json.dumps(changes)
    key = {'id': entry_id or uuid.uuid4().hex}
    rows.put(db, _t, key, created_at=clock.Now(), **values)


def get(db: sql.Connection, entry_id: str) -> Any:
    """The entry as it is now, locked."""
    query = sql.select(_t).where(_t.c.id == entry_id).with_for_update()
    return db.execute(query).first()


def settle(
    db: sql.Connection, entry_id: str, outcome: str, note: str | None
) -> bool:
    """Give an entry its outcome. Of several callers, one gets True."""
    update = _t.update().where(
        sa.and_(
            _t.c.id == entry_id,
            _t.c.outcome.notin_([constants.DONE, outcome]),
        )
    )
    return bool(db.execute(update.values(outcome=outcome, note=note)).rowcount)


def changes(entry: Any) -> Any:
    return json.loads(entry.changes) if entry.changes else None


def public(entry: Any) -> dict[str, Any]:
    return {
        'finding_id': entry.finding_id,
        'check': entry.check_name,
        'time': text.timestamp(entry.created_at),
        'actor': entry.actor,
        'event': entry.event,
        'action': entry.action,
        'outcome': entry.outcome,
        'undone_at': text.timestamp(entry.undone_at),
        **{key: getattr(entry, key) for key in constants.PLACE},
        'detail': entry.detail,
        'note': entry.note,
        'changes': changes(entry),
    }


def pending(db: sql.Connection) -> list[sql.Row]:
    query = sql.select(_t).where(_t.c.outcome == constants.PENDING)
    return list(db.execute(query))


def entries(db: sql.Connection, finding_id: str | None = None) -> Any:
    """Oldest first."""
    query = sql.select(_t).order_by(_t.c.created_at)
    if finding_id:
        query = query.where(_t.c.finding_id == finding_id)
    return db.execute(query)


def last_repair(db: sql.Connection, finding_id: str) -> Any:
    query = sql.select(_t).where(
        rows.matching(
            _t,
            finding_id=finding_id,
            event=constants.REPAIR,
            outcome=constants.DONE,
        )
    )
    return db.execute(query.order_by(_t.c.created_at.desc()).limit(1)).first()


def mark_undone(db: sql.Connection, entry_id: str) -> bool:
    update = _t.update().where(rows.matching(_t, id=entry_id, undone_at=None))
    return bool(db.execute(update.values(undone_at=clock.Now())).rowcount)


def undone_findings(db: sql.Connection) -> set[str]:
    query = sql.select(_t.c.finding_id).where(_t.c.undone_at.isnot(None))
    return {row[0] for row in db.execute(query)}


def purge(db: sql.Connection, before: datetime.datetime) -> None:
    db.execute(_t.delete().where(_t.c.created_at < before))
