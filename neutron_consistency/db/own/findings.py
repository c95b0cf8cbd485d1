"""This module stores findings. `Record` decides their state."""

from __future__ import annotations

import collections
import datetime
import json
import sys
from typing import Any, Callable, Iterable, Mapping, Optional

import sqlalchemy as sa

from neutron_consistency.common import constants
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db import paging
from neutron_consistency.db import rows
from neutron_consistency.db.own import schema
from neutron_consistency.db.own import tables
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.db.own.record import Record

# A change gets an id, the stored finding and the time. It returns the new one.
Change = Callable[
    [str, Optional[Finding], datetime.datetime], Optional[Finding]
]

_t = tables.findings
_IS_DISMISSED = _t.c.state == constants.DISMISSED
_OUTLIVES_SUBNET = sa.and_(_IS_DISMISSED, _t.c.port_id.isnot(None))
_LISTS = ('addresses', 'touches', 'commands')
_API_NAMES = {'check': 'check_name', 'tenant_id': 'project_id'}


def of_row(row: sql.Row) -> Finding:
    is_timed = row.until_decided_at == row.decided_at
    # The words are interned, since a pass may hold 100,000 records.
    record = Record(
        sys.intern(row.state),
        sys.intern(row.version),
        row.first_seen_at,
        row.action and sys.intern(row.action),
        row.reason,
        row.decided_by,
        row.decided_at,
        row.dismissed_until if is_timed else None,
    )
    return schema.finding_of(row.id, row)._replace(
        repair_class=row.repair,
        stored_verbs=tuple(row.actions.split(',')) if row.actions else (),
        must_choose=not record.verb,
        record=record,
        last_seen_at=row.last_seen_at,
        braked=bool(row.braked),
        **_read_fields(row),
    )


def _read_fields(row: sql.Row) -> dict[str, Any]:
    fields = json.loads(row.fields or '{}')
    # An older node stores a new version of the finding, and leaves the fields.
    if fields.get('version') != row.version:
        return {}
    return {
        'has_fields': True,
        'row': fields.get('row'),
        'may_be_in_use': fields.get('may_be_in_use', False),
        **{name: tuple(fields.get(name, ())) for name in _LISTS},
    }


def _fields(stored: Finding) -> str | None:
    if not stored.has_fields:
        return None
    names = ('row', 'may_be_in_use', *_LISTS)
    fields = {name: v for name in names if (v := getattr(stored, name))}
    return json.dumps({'version': stored.record.version, **fields})


def mentions(db: sql.Connection, *values: str) -> sql.Condition:
    """Select each finding whose fields may have one of these values.

    That includes those whose fields are unknown. The caller reads the fields
    to be sure.
    """
    fields = schema.columns(db, _t)['fields']
    version = sa.literal('{"version": "') + _t.c.version + '"'
    return sa.or_(
        fields.is_(None),
        ~fields.startswith(version),
        *(fields.contains(json.dumps(v), autoescape=True) for v in values),
    )


def _values(stored: Finding) -> dict[str, object]:
    record = stored.record
    return {
        **stored.columns,
        'check_name': stored.check,
        'repair': stored.repair_class,
        'actions': ','.join(stored.verbs),
        'fields': _fields(stored),
        'last_seen_at': stored.last_seen_at,
        'state': record.state,
        'version': record.version,
        'first_seen_at': record.first_seen_at,
        'action': record.verb,
        'reason': record.reason,
        'decided_by': record.decided_by,
        'decided_at': record.decided_at,
        'dismissed_until': record.dismissed_until,
        'until_decided_at': record.dismissed_until and record.decided_at,
    }


def find(db: sql.Connection, *conditions: sql.Condition) -> list[Finding]:
    query = schema.select(db, _t).where(*conditions)
    return [of_row(row) for row in db.execute(query)]


def by_id(db: sql.Connection, ids: Iterable[str]) -> dict[str, Finding]:
    return {
        each.id: each
        for batch in paging.batches(ids)
        for each in find(db, _t.c.id.in_(batch))
    }


def change(
    db: sql.Connection, ids: list[str], how: Change
) -> dict[str, Record]:
    """Lock the findings, and store what becomes of each; None removes it.

    Return the records that are stored now.
    """
    query = schema.select(db, _t).where(_t.c.id.in_(ids)).with_for_update()
    stored = {row.id: of_row(row) for row in db.execute(query)}
    now = clock.now(db)
    kept = set(schema.storable(db, _t, dict.fromkeys(_t.c.keys())))
    new, records = [], {}
    # Most rows change alike, so they share a statement.
    alike = collections.defaultdict(list)
    for id in ids:
        before = stored.get(id)
        after = how(id, before, now)
        if not after:
            remove(db, id)
            continue
        records[id] = after.record
        values = {k: v for k, v in _values(after).items() if k in kept}
        if before:
            old = _values(before)
            news = tuple((k, v) for k, v in values.items() if v != old[k])
            alike[news].append(id)
        else:
            new.append({'id': id, **values})
    for news, these in alike.items():
        if news:
            rows.update(db, _t, _t.c.id.in_(these), **dict(news))
    rows.insert_all(db, _t, new)
    return records


def unseen_since(
    db: sql.Connection, check: str, moment: datetime.datetime
) -> list[Finding]:
    return find(db, _t.c.check_name == check, _closable(moment))


def dismissed(db: sql.Connection) -> list[Finding]:
    return find(db, _IS_DISMISSED)


def close(
    db: sql.Connection, ids: Iterable[str], unseen: datetime.datetime
) -> None:
    rows.delete(db, _t, _t.c.id.in_(list(ids)), _closable(unseen))


def _closable(moment: datetime.datetime) -> sql.Condition:
    # A dismissal must survive a fault that comes and goes.
    return sa.and_(_t.c.last_seen_at < moment, ~_IS_DISMISSED)


def ending_with(db: sql.Connection, *subnet_ids: str) -> list[str]:
    """Return the findings that the subnets' delete makes void."""
    query = sql.select(_t.c.id).where(
        _t.c.subnet_id.in_(subnet_ids), ~_OUTLIVES_SUBNET
    )
    return [row.id for row in db.execute(query)]


def close_for_subnets(db: sql.Connection, *subnet_ids: str) -> None:
    # This runs in a request. By id, it locks no gap that a scan writes to.
    if ids := ending_with(db, *subnet_ids):
        rows.delete(db, _t, _t.c.id.in_(ids), ~_OUTLIVES_SUBNET)


def claim(db: sql.Connection, finding_id: str, record: Record) -> bool:
    """Close a finding, unless someone has closed or judged it meanwhile."""
    return bool(rows.delete(db, _t, _unchanged(finding_id, record)))


def unchanged(db: sql.Connection, found: list[Finding]) -> list[str]:
    """Lock the findings. Return those that nobody has closed or judged."""
    query = sql.select(_t.c.id, _t.c.first_seen_at, _t.c.action).where(
        ~_IS_DISMISSED
    )
    ids = (each.id for each in found)
    stored = set(
        map(tuple, paging.among(db, query.with_for_update(), _t.c.id, ids))
    )
    return [
        each.id
        for each in found
        if (each.id, each.record.first_seen_at, each.record.verb) in stored
    ]


def _unchanged(finding_id: str, record: Record) -> sql.Condition:
    same = rows.matching(
        _t,
        id=finding_id,
        first_seen_at=record.first_seen_at,
        action=record.verb,
    )
    return sa.and_(same, ~_IS_DISMISSED)


def remove(db: sql.Connection, *finding_ids: str) -> None:
    for batch in paging.batches(finding_ids):
        rows.delete(db, _t, _t.c.id.in_(batch))


def braked(db: sql.Connection) -> Mapping[str, str]:
    """Return the check of each finding that is marked as braked."""
    query = sql.select(_t.c.id, _t.c.check_name).where(
        _t.c.braked == sa.true()
    )
    return {row.id: row.check_name for row in db.execute(query)}


def mark_braked(db: sql.Connection, ids: list[str], braked: bool) -> None:
    rows.update(db, _t, _t.c.id.in_(ids), braked=braked)


def counts(db: sql.Connection) -> dict[tuple[str, str], int]:
    """Return the number of findings for each check and state."""
    key = (_t.c.check_name, _t.c.state)
    query = sql.select(*key, sa.func.count()).group_by(*key)
    return {(check, state): n for check, state, n in db.execute(query)}


def purge(
    db: sql.Connection, unseen: datetime.datetime, looked_for: list[str]
) -> None:
    """Forget what has long been unseen; a dismissal, only if it is gone.

    :param looked_for: These checks have just seen the whole cloud.
    """
    is_gone = sa.or_(~_IS_DISMISSED, _t.c.check_name.in_(looked_for))
    rows.delete(db, _t, _t.c.last_seen_at < unseen, is_gone)


def page(
    db: sql.Connection,
    filters: dict[str, list[str]],
    sorts: list[tuple[str, bool]],
    limit: int | None,
    marker: str | None,
    backwards: bool,
) -> list[Finding]:
    """Return one filtered and sorted page for the REST API.

    :param sorts: In the default order, what is open to all comes first.
    :param marker: The page starts after this id, or before it.
    """
    keys = {
        name: _comparable(_t.c[name], column)
        for name, column in schema.columns(db, _t).items()
    }
    keys.update({alias: keys[name] for alias, name in _API_NAMES.items()})
    query = schema.select(db, _t)
    for name, values in filters.items():
        if name in keys:  # Neutron may let any name through.
            wanted = [text.printable(value) for value in values]
            query = query.where(keys[name].in_(wanted))

    # The id makes the order total, so a marker stands at exactly one place.
    order = [
        (keys[name], ascending != backwards)
        for name, ascending in [*sorts, ('id', True)]
    ]
    if sorts in ([], [('id', True)]):  # This is Neutron's default.
        is_urgent = _t.c.check_name == constants.MOST_URGENT
        rank = sql.case((is_urgent, 0), (~is_urgent, 1))
        order.insert(0, (rank, not backwards))
    if marker:
        query = query.where(_beyond(db, marker, order))
    for key, ascending in order:
        query = query.order_by(key.asc() if ascending else key.desc())
    found = map(of_row, db.execute(query.limit(limit or None)))
    return list(found)[:: -1 if backwards else 1]


def _comparable(declared: sa.Column[object], column: sql.Column) -> sql.Column:
    """NULL compares with nothing, so it stands as the empty string."""
    is_text = isinstance(
        getattr(declared.type, 'impl', declared.type), sa.String
    )
    if is_text and declared.nullable:
        return sa.func.coalesce(column, '')
    return column


def _beyond(
    db: sql.Connection, marker: str, order: list[tuple[sql.Column, bool]]
) -> sql.Condition:
    keys = (key.label(f'key{n}') for n, (key, _) in enumerate(order))
    values = db.execute(sql.select(*keys).where(_t.c.id == marker)).first()
    ties: list[sql.Condition] = []
    steps: list[sql.Condition] = [sa.false()]
    for (key, ascending), value in zip(order, values or ()):
        steps.append(sa.and_(*ties, key > value if ascending else key < value))
        ties.append(key == value)
    return sa.or_(*steps)
