"""From the name or id that an operator gives, to an id."""

from __future__ import annotations

import contextlib

from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import tables as t

TABLES = {
    'network': t.networks,
    'subnet': t.subnets,
    'segment': t.segments,
    'router': t.routers,
    'port': t.ports,
    'security-group': t.security_groups,
}
_OWNED = (
    t.networks,
    t.subnets,
    t.routers,
    t.floating_ips,
    t.security_groups,
    t.ports,
    t.quotas,
    t.trunks,
    x.subnet_pools,
    x.address_scopes,
    x.qos_policies,
    x.meters,
)
_MOST_SHOWN = 20


def resolve(db: sql.Connection, kind: str, name_or_id: str) -> str:
    """An id comes back as Neutron spells it, whether or not it exists.

    :raises UsageError: for a name that fits no resource, or several.
    """
    table, name = TABLES[kind], name_or_id.strip()
    id = None
    with contextlib.suppress(exceptions.UsageError):
        id = text.parse_uuid(name, kind)
    if id and exists(db, kind, id):
        return id
    ids = []
    if name and name == text.printable(name):  # or it could not be stored
        query = sql.select(table.c.id, table.c.name).where(
            table.c.name.in_([name, name_or_id])
        )
        rows = list(db.execute(query.order_by(table.c.id)))
        # MySQL ignores case. An exact name wins over its look-alikes.
        ids = [r.id for r in [r for r in rows if r.name == name] or rows]
    if len(ids) > 1:
        shown = ids[:_MOST_SHOWN] + ['...'] * (len(ids) > _MOST_SHOWN)
        raise exceptions.UsageError(
            f'{len(ids)} {kind}s are called {name!r}. Give one of their ids: '
            f'{", ".join(shown)}'
        )
    if not (found := ids[0] if ids else id):
        raise exceptions.UsageError(
            f'{name!r} is not a {kind} id, and no {kind} has that name.'
        )
    return found


def exists(db: sql.Connection, kind: str, id: str) -> bool:
    return _first(db, TABLES[kind].c.id, [id]) is not None


def stored_project_id(db: sql.Connection, project_id: str) -> str | None:
    """The id as Neutron's rows spell it; None if the project has none."""
    spellings = text.project_spellings(project_id)
    found = (_first(db, table.c.project_id, spellings) for table in _OWNED)
    return next(filter(None, found), None)


def _first(
    db: sql.Connection, column: sql.Column, values: list[str]
) -> str | None:
    query = sql.select(column).where(column.in_(values)).limit(1)
    return db.execute(query).scalar()
