"""Stored findings: when each was first seen, and what was decided."""

from __future__ import annotations

import datetime
from typing import Any, Iterable, NamedTuple

import sqlalchemy as sa

from neutron_consistency import constants
from neutron_consistency import finding as finding_module
from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db import rows
from neutron_consistency.db.own import tables

_t = tables.findings
_UNDECIDED = {'reason': None, 'decided_by': None, 'decided_at': None}


class Record(NamedTuple):
    """What is stored about a finding, beyond what a scan can tell."""

    state: str = constants.NEW
    first_seen_at: datetime.datetime | None = None
    action: str | None = None


UNSEEN = Record()


def records(
    db: sql.Connection, found: list[finding_module.Finding]
) -> dict[str, Record]:
    """Those records that still hold for the findings as they now are."""
    versions = {finding.id: finding.version for finding in found}
    query = sql.select(
        _t.c.id, _t.c.version, _t.c.state, _t.c.first_seen_at, _t.c.action
    ).where(_t.c.id.in_(list(versions)))
    return {
        row.id: Record(row.state, row.first_seen_at, row.action)
        for row in db.execute(query)
        if row.version == versions[row.id] or row.state == constants.DISMISSED
    }


def sight(
    db: sql.Connection,
    found: list[finding_module.Finding],
    confirm_before: datetime.datetime,
) -> None:
    """Note that the findings were seen just now."""
    by_id = {finding.id: finding for finding in found}
    these = _t.c.id.in_(list(by_id))
    now = clock.now(db)
    query = sql.select(_t.c.id, _t.c.version, _t.c.detail).where(these)
    for row in db.execute(query).fetchall():
        finding = by_id.pop(row.id)
        update = _t.update().where(_t.c.id == row.id)
        if row.version != finding.version:
            # The clock restarts and an approval lapses. A dismissal stands.
            db.execute(
                update.where(_t.c.state != constants.DISMISSED).values(
                    **_afresh(finding, now), **_UNDECIDED
                )
            )
        if (row.version, row.detail) != (finding.version, finding.detail):
            db.execute(update.values(**_described(finding)))

    db.execute(_t.update().where(these).values(last_seen_at=now))
    lasting = sa.and_(
        these,
        _t.c.state == constants.NEW,
        _t.c.first_seen_at <= confirm_before,
    )
    db.execute(_t.update().where(lasting).values(state=constants.CONFIRMED))
    new = [
        {'id': f.id, 'last_seen_at': now, **_described(f), **_afresh(f, now)}
        for f in by_id.values()
    ]
    rows.insert_all(db, _t, new)


def _described(finding: finding_module.Finding) -> dict[str, Any]:
    return {
        'check_name': finding.check,
        'repair': finding.repair,
        'detail': finding.detail,
        'version': finding.version,
        'actions': ','.join(action.verb for action in finding.actions),
        **finding.place,
    }


def _afresh(
    finding: finding_module.Finding, now: datetime.datetime
) -> dict[str, Any]:
    return {
        'state': constants.NEW,
        'first_seen_at': now,
        'action': finding.default_verb,
    }


def unseen_since(
    db: sql.Connection, check: str, moment: datetime.datetime
) -> list[sql.Row]:
    place = (_t.c[key] for key in constants.PLACE)
    query = sql.select(_t.c.id, *place).where(
        sa.and_(_t.c.check_name == check, _closable(moment))
    )
    return list(db.execute(query))


def close(
    db: sql.Connection, ids: Iterable[str], unseen: datetime.datetime
) -> None:
    db.execute(
        _t.delete().where(sa.and_(_t.c.id.in_(list(ids)), _closable(unseen)))
    )


def _closable(moment: datetime.datetime) -> Any:
    # A dismissal must survive a fault that comes and goes.
    return sa.and_(
        _t.c.last_seen_at < moment, _t.c.state != constants.DISMISSED
    )


def close_for_subnet(db: sql.Connection, subnet_id: str) -> None:
    # A dismissed port may outlive its subnet.
    outlives = sa.and_(
        _t.c.state == constants.DISMISSED, _t.c.port_id.isnot(None)
    )
    db.execute(
        _t.delete().where(sa.and_(_t.c.subnet_id == subnet_id, ~outlives))
    )


def claim(db: sql.Connection, finding_id: str, record: Record) -> bool:
    """Close a finding, unless someone has closed or judged it meanwhile."""
    delete = _t.delete().where(_as_planned(finding_id, record))
    return bool(db.execute(delete).rowcount)


def is_as_planned(db: sql.Connection, finding_id: str, record: Record) -> bool:
    query = sql.select(_t.c.id).where(_as_planned(finding_id, record))
    return db.execute(query.with_for_update()).first() is not None


def _as_planned(finding_id: str, record: Record) -> Any:
    return sa.and_(
        rows.matching(
            _t,
            id=finding_id,
            first_seen_at=record.first_seen_at,
            action=record.action,
        ),
        _t.c.state != constants.DISMISSED,
    )


def get(db: sql.Connection, finding_id: str) -> Any:
    return rows.get(db, _t, id=finding_id)


def decide(db: sql.Connection, row: Any, **decision: Any) -> bool:
    """Store a decision, unless the finding has changed since it was read."""
    unchanged = rows.matching(_t, id=row.id, version=row.version)
    update = _t.update().where(unchanged)
    values = {'decided_at': clock.Now(), **decision}
    return bool(db.execute(update.values(**values)).rowcount)


def remove(db: sql.Connection, finding_id: str) -> None:
    db.execute(_t.delete().where(_t.c.id == finding_id))


def counts(db: sql.Connection) -> dict[tuple[str, str], int]:
    """By check and state."""
    key = (_t.c.check_name, _t.c.state)
    query = sql.select(*key, sa.func.count()).group_by(*key)
    return {(check, state): n for check, state, n in db.execute(query)}


def purge(db: sql.Connection, unseen: datetime.datetime) -> None:
    """Forget dismissals whose fault has long been gone."""
    db.execute(_t.delete().where(_t.c.last_seen_at < unseen))
