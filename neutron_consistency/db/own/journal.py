"""The journal says who changed or decided what, and how to take it back."""

from __future__ import annotations

import datetime
import json
from typing import Any, Container, Dict, Iterable, Iterator, NamedTuple
import uuid

from neutron_consistency.common import constants
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db import paging
from neutron_consistency.db import rows
from neutron_consistency.db.own import record
from neutron_consistency.db.own import schema
from neutron_consistency.db.own import tables
from neutron_consistency.db.own.finding import Finding

# This is what an action changed, as JSON. Its undo needs nothing else.
Changes = Dict[str, Any]

ID_LENGTH, REPAIR_ID_LENGTH = 32, 24

_t = tables.journal
_IS_ATTEMPT = _t.c.event == constants.REPAIR
_IS_REPAIR = _IS_ATTEMPT & (_t.c.outcome == constants.DONE)


class Entry(NamedTuple):
    id: str
    finding: Finding
    event: str
    action: str | None
    outcome: str
    actor: str
    note: str | None
    created_at: datetime.datetime
    undone_at: datetime.datetime | None
    run_id: str | None
    reason: str | None
    document: str | None

    @property
    def finding_id(self) -> str:
        return self.finding.id

    @property
    def repair_id(self) -> str:
        """Return the value that all attempts at one repair share."""
        return self.id[:REPAIR_ID_LENGTH]

    @property
    def changes(self) -> Changes:
        return json.loads(self.document or '{}')

    def public(self) -> dict[str, Any]:
        return {
            'finding_id': self.finding_id,
            'check': self.finding.check,
            'time': text.timestamp(self.created_at),
            'actor': self.actor,
            'event': self.event,
            'action': self.action,
            'outcome': self.outcome,
            'undone_at': text.timestamp(self.undone_at),
            **self.finding.columns,
            'note': self.note,
            'changes': self.changes or None,
            'run_id': self.run_id,
            'reason': self.reason,
        }


def values(
    run: record.Run,
    finding: Finding,
    event: str,
    outcome: str = constants.DONE,
    action: str | None = None,
    note: str | None = None,
    changes: Changes | None = None,
) -> dict[str, object]:
    """Return the columns of an entry, but for its id and its time."""
    return {
        **finding.columns,
        'check_name': finding.check,
        'finding_id': finding.id,
        'event': event,
        'action': action,
        'outcome': outcome,
        'note': note,
        'actor': run.actor,
        'run_id': run.id,
        'reason': run.reason,
        **({} if changes is None else {'changes': json.dumps(changes)}),
    }


def write(
    db: sql.Connection,
    run: record.Run,
    finding: Finding,
    event: str,
    outcome: str = constants.DONE,
    *,
    entry_id: str | None = None,
    action: str | None = None,
    note: str | None = None,
) -> None:
    """Add an entry that has no changes, or replace the one with that id."""
    known = schema.storable(
        db, _t, values(run, finding, event, outcome, action, note)
    )
    key = {'id': entry_id or uuid.uuid4().hex}
    rows.put(db, _t, key, created_at=clock.Now(), **known)


def add_all(db: sql.Connection, entries: list[dict[str, object]]) -> None:
    """Add the entries, each with its id, in one statement."""
    if entries:
        known, now = schema.storable(db, _t, entries[0]), clock.now(db)
        kept = ({name: each[name] for name in known} for each in entries)
        rows.insert_all(db, _t, [{**each, 'created_at': now} for each in kept])


def _entry(row: sql.Row) -> Entry:
    finding = schema.finding_of(row.finding_id, row)
    plain = (getattr(row, key) for key in Entry._fields[2:-1])
    return Entry._make([row.id, finding, *plain, row.changes])


def _where(db: sql.Connection, *conditions: sql.Condition) -> Iterator[Entry]:
    query = schema.select(db, _t).where(*conditions)
    return map(_entry, db.execute(query.order_by(_t.c.created_at)))


def locked(db: sql.Connection, entry_ids: list[str]) -> list[Entry]:
    """Lock the entries, and return them as they are now."""
    query = schema.select(db, _t).with_for_update()
    return list(map(_entry, paging.among(db, query, _t.c.id, entry_ids)))


def entries(
    db: sql.Connection,
    finding_id: str | None = None,
    run_id: str | None = None,
    since: datetime.datetime | None = None,
) -> Iterator[Entry]:
    """Return the entries that fit every given filter, the oldest first."""
    key = {'finding_id': finding_id, 'run_id': run_id}
    conditions = [_t.c[name] == v for name, v in key.items() if v]
    if since:
        conditions.append(_t.c.created_at >= since)
    return _where(db, *conditions)


def findings(db: sql.Connection, finding_ids: list[str]) -> dict[str, Finding]:
    found = _where(db, _t.c.finding_id.in_(finding_ids))
    return {entry.finding_id: entry.finding for entry in found}


def pending(db: sql.Connection) -> list[Entry]:
    return list(_where(db, _t.c.outcome == constants.PENDING))


def attempts(
    db: sql.Connection, finding_ids: list[str]
) -> dict[str, list[Entry]]:
    """Return each attempt to repair each finding, the oldest first."""
    return paging.grouped(
        (entry.finding_id, entry)
        for batch in paging.batches(finding_ids)
        for entry in _where(db, _IS_ATTEMPT, _t.c.finding_id.in_(batch))
    )


def outcomes(
    db: sql.Connection, finding_ids: list[str]
) -> dict[str, list[sql.Row]]:
    """Return only the id and the outcome of each of attempts()."""
    query = sql.select(_t.c.finding_id, _t.c.id, _t.c.outcome)
    found = paging.among(
        db, query.where(_IS_ATTEMPT), _t.c.finding_id, finding_ids
    )
    return paging.grouped((row[0], row) for row in found)


def done(db: sql.Connection, entry_ids: Iterable[str]) -> list[str]:
    """Return those of the entries whose repair is done."""
    query = sql.select(_t.c.id).where(_IS_REPAIR)
    return [row.id for row in paging.among(db, query, _t.c.id, entry_ids)]


def repairs(db: sql.Connection, **key: str) -> list[Entry]:
    """Return the done repairs of a finding_id or a run_id, oldest first."""
    return list(_where(db, _IS_REPAIR, rows.matching(_t, **key)))


def repaired_since(db: sql.Connection, moment: datetime.datetime) -> set[str]:
    query = sql.select(_t.c.finding_id).where(
        _IS_REPAIR, _t.c.created_at >= moment
    )
    return {row[0] for row in db.execute(query)}


def undone_repairs(db: sql.Connection) -> list[Entry]:
    """Return the repairs that someone undid, or began to undo."""
    query = sql.select(_t.c.finding_id).where(_t.c.event == constants.UNDO)
    ids = {row[0] for row in db.execute(query)}
    return [
        entry
        for batch in paging.batches(ids)
        for entry in _where(db, _IS_REPAIR, _t.c.finding_id.in_(batch))
    ]


def settle(
    db: sql.Connection, entry_ids: list[str], outcome: str, note: str | None
) -> int:
    """Give the outcome to those that are pending, and return their number."""
    is_pending = _t.c.outcome == constants.PENDING
    return sum(
        rows.update(
            db, _t, is_pending, _t.c.id.in_(batch), outcome=outcome, note=note
        )
        for batch in paging.batches(entry_ids)
    )


def mark_undone(db: sql.Connection, entry_id: str) -> bool:
    this = rows.matching(_t, id=entry_id, undone_at=None)
    return bool(rows.update(db, _t, this, undone_at=clock.Now()))


def remove(db: sql.Connection, *entry_ids: str) -> None:
    rows.delete(db, _t, _t.c.id.in_(entry_ids))


def expired(
    db: sql.Connection, before: datetime.datetime, but: Container[str]
) -> list[str]:
    """Return the ids of old entries, except those of the findings in `but`."""
    query = sql.select(_t.c.id, _t.c.finding_id).where(
        _t.c.created_at < before
    )
    return [row.id for row in db.execute(query) if row.finding_id not in but]
