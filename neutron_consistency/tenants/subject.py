"""This module finds the resource of their own that a tenant asks about."""

from __future__ import annotations

import contextlib

from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import kind_tables
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.explain import findings
from neutron_consistency.explain import kinds
from neutron_consistency.tenants.viewer import Viewer

_MOST_SHOWN = 20


class NotOwner(exceptions.ConsistencyError):
    """The tenant sees the resource, but it is another project's."""


def ask_operator(subject_id: str) -> str:
    return f'Ask your operator, and quote {subject_id}.'


def resolve(
    read: findings.Read, viewer: Viewer, kind: str, name_or_id: str
) -> str:
    """Return its id. What is hidden gets the same error as what is absent."""
    id = None
    with contextlib.suppress(exceptions.UsageError):
        id = text.parse_uuid(name_or_id, kind)
    if id and viewer.owns(kind, id):
        return id
    if id and viewer.sees(kind, id):
        raise NotOwner(
            f'Only the project that owns {kind} {id} can ask about it.'
        )
    with read() as db:
        ids = _named(db, viewer.project_id, kind, name_or_id.strip())
    own = [each for each in ids if viewer.owns(kind, each)]
    if len(own) == 1:
        return own[0]
    if own:
        raise exceptions.UsageError(
            f'Your project has more than one {kind} called {name_or_id!r}. '
            f'Give an id, such as: {", ".join(own)}'
        )
    if kind == 'floating-ip':
        id = id or text.parse_address(name_or_id)
    if id:
        raise kinds.NoSuchResource(kind, id)
    raise exceptions.UsageError(
        f'{name_or_id!r} is not a {kind} id, and no {kind} of your project '
        'is called that.'
    )


def _named(
    db: sql.Connection, project_id: str, kind: str, name: str
) -> list[str]:
    if kind == 'floating-ip':
        table, key = t.floating_ips, t.floating_ips.c.floating_ip_address
        with contextlib.suppress(exceptions.UsageError):
            name = text.parse_address(name)
    else:
        table = kind_tables.TABLE[kind]
        key = table.c.name
    if not (name and text.is_storable(name) and 'project_id' in table.c):
        return []
    query = sql.select(table.c.id, key).order_by(table.c.id)
    query = query.where(key == name, table.c.project_id == project_id)
    rows = list(db.execute(query.limit(_MOST_SHOWN)))
    # MySQL ignores case. An exact name wins over its look-alikes.
    return [id for id, each in rows if each == name] or [id for id, _ in rows]
