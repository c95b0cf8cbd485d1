"""The journal says who changed or decided what, and how to take it back."""

from __future__ import annotations

import datetime
import json
from typing import Any, Container, Dict, Iterator, NamedTuple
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
_IS_REPAIR = rows.matching(_t, event=constants.REPAIR, outcome=constants.DONE)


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
    changes: Changes | None = None,
) -> None:
    """Add an entry, or replace the one with that id."""
    values = {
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
        'created_at': clock.Now(),
    }
    if changes is not None:
        values['changes'] = json.dumps(changes)
    key = {'id': entry_id or uuid.uuid4().hex}
    rows.put(db, _t, key, **schema.storable(db, _t, values))


def _entry(row: sql.Row) -> Entry:
    finding = schema.finding_of(row.finding_id, row)
    plain = (getattr(row, key) for key in Entry._fields[2:-1])
    return Entry._make([row.id, finding, *plain, row.changes])


def _where(db: sql.Connection, *conditions: sql.Condition) -> Iterator[Entry]:
    query = schema.select(db, _t).where(*conditions)
    return map(_entry, db.execute(query.order_by(_t.c.created_at)))


def get(db: sql.Connection, entry_id: str) -> Entry | None:
    """Lock the entry, and return it as it is now."""
    query = schema.select(db, _t).where(_t.c.id == entry_id)
    row = db.execute(query.with_for_update()).first()
    return _entry(row) if row else None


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


def attempts(db: sql.Connection, finding_id: str) -> list[Entry]:
    """Return each attempt to repair the finding, the oldest first."""
    key = {'finding_id': finding_id, 'event': constants.REPAIR}
    return list(_where(db, rows.matching(_t, **key)))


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
    db: sql.Connection, entry_id: str, outcome: str, note: str | None
) -> bool:
    """Give a pending entry its outcome. Of several callers, one gets True."""
    this = rows.matching(_t, id=entry_id, outcome=constants.PENDING)
    return bool(rows.update(db, _t, this, outcome=outcome, note=note))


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
