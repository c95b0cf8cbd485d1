"""This table has each check's last outcome, and its running totals."""

from __future__ import annotations

from neutron_consistency.common import constants
from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db import rows
from neutron_consistency.db.own import tables

_t = tables.checks


def note_scan(
    db: sql.Connection, check: str, outcome: str, note: str | None, actor: str
) -> None:
    success = {'succeeded_at': clock.Now()} if outcome == constants.OK else {}
    rows.put(
        db,
        _t,
        {'check_name': check},
        outcome=outcome,
        note=note,
        scanned_at=clock.Now(),
        scanned_by=actor,
        **success,
    )


def note_brake(db: sql.Connection, refused: dict[str, int]) -> None:
    for check, number in refused.items():
        rows.put(db, _t, {'check_name': check}, braked=number)


def count(db: sql.Connection, check: str, total: str, number: int = 1) -> None:
    """Add to a check's total of "repairs" or "failures"."""
    more = {total: _t.c[total] + number}
    if not rows.update(db, _t, _t.c.check_name == check, **more):
        db.execute(_t.insert().values({'check_name': check, total: number}))


def by_check(db: sql.Connection) -> dict[str, sql.Row]:
    return {row.check_name: row for row in db.execute(sql.select(_t))}
