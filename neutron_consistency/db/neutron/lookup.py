"""This module turns a name or id that an operator gives into an id."""

from __future__ import annotations

import contextlib

from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.common.resources import Directory
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import kind_tables
from neutron_consistency.db.neutron import tables as t

# A resource of these kinds can be given by its name.
NAMED = ('network', 'subnet', 'segment', 'router', 'port', 'security-group')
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


def owners(db: sql.Connection, kind: str, name_or_id: str) -> dict[str, str]:
    """Return the project of each resource that has this name or id.

    An id comes back as Neutron spells it, whether or not it exists.
    """
    table, name = kind_tables.TABLE[kind], name_or_id.strip()
    columns = (c for c in table.c if c.name in ('id', 'name', 'project_id'))
    query = sql.select(*columns).order_by(table.c.id)
    ids, rows = [], []
    with contextlib.suppress(exceptions.UsageError):
        ids = [text.parse_uuid(name, kind)]
        rows = list(db.execute(query.where(table.c.id.in_(ids))))
    if not rows and name and text.is_storable(name):
        spellings = [name_or_id, name]
        rows = list(db.execute(query.where(table.c.name.in_(spellings))))
        # MySQL ignores case. An exact name wins over its look-alikes.
        for spelling in spellings:
            rows = [row for row in rows if row.name == spelling] or rows
    found = {row.id: getattr(row, 'project_id', None) or '' for row in rows}
    return found or dict.fromkeys(ids, '')


def only(
    kind: str,
    name: str,
    owners: dict[str, str],
    directory: Directory | None = None,
) -> str:
    """Return the only resource's id, or raise an error that lists them all.

    :param directory: This has loaded the names of the projects.
    """
    if not owners:
        raise exceptions.UsageError(
            f'{name!r} is not a {kind} id, and no {kind} has that name.'
        )
    if len(owners) > 1:
        names = {
            p: directory.get('project', p) if directory else p
            for p in owners.values()
        }
        choices = [
            f'{id} of project {names[p]}' if p else id
            for id, p in owners.items()
        ]
        raise exceptions.UsageError(
            f'{len(owners)} {kind}s are called {name!r}. Give one of '
            f'their ids: {text.printable(text.listed(choices, _MOST_SHOWN))}'
        )
    return next(iter(owners))


def floating_ip(db: sql.Connection, address: str) -> str:
    """Return its id."""
    floating, held = t.floating_ips.c, t.addresses.c
    ids = sql.select(floating.id).where(
        floating.floating_ip_address == address
    )
    # Its own column has no index, but its port may have lost the address.
    by_port = ids.where(
        held.ip_address == address, held.port_id == floating.floating_port_id
    )
    found = db.execute(by_port).fetchall() or db.execute(ids).fetchall()
    if not found:
        raise exceptions.NotFound(
            f'There is no floating IP {address}. To see who has that address, '
            f'use: explain {address}'
        )
    return only('floating IP', address, {row.id: '' for row in found})


def exists(db: sql.Connection, kind: str, id: str) -> bool:
    """Return whether it exists. A deleted subnet does while IPAM has it."""
    columns = [kind_tables.TABLE[kind].c.id]
    if kind == 'subnet':
        columns.append(t.ipam_subnets.c.neutron_subnet_id)
    return any(_first(db, column, [id]) for column in columns)


def stored_project_id(db: sql.Connection, project_id: str) -> str | None:
    """Return the id as Neutron's rows spell it, or None if no row has it."""
    spellings = text.project_spellings(project_id)
    found = (_first(db, table.c.project_id, spellings) for table in _OWNED)
    return next(filter(None, found), None)


def _first(
    db: sql.Connection, column: sql.Column, values: list[str]
) -> str | None:
    query = sql.select(column).where(column.in_(values)).limit(1)
    return db.execute(query).scalar()
