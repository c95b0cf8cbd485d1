"""A failed request takes its steps back only if no other request needs them.

A rival is another request that changes the same resource at the same time.
The resource does not always show one: a rival that asks for the gateway which
the failed request has just set is served without a write. So each request
registers with the resource while it runs, and a served request overrules all
other registrations. A clean-up goes ahead only if its own registration is not
overruled, and no rival is running.

A registration is a row of Neutron's provisioningblocks table, because guards
must work without our tables. Neutron reads those rows only for ports, and
deletes them with their resource.
"""

from __future__ import annotations

import contextlib
import time
from typing import Any, Iterator, NamedTuple
import uuid

from neutron_lib import context as n_context
from neutron_lib.db import api as db_api
from oslo_db import exception as db_exc
import sqlalchemy as sa

from neutron_consistency.compat import sessions
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.guards.engine import request

# A row's entity is "_PREFIX START_TIME UUID", and may end in one of two marks.
_PREFIX, _FAILED, _OVERRULED = 'neutron-consistency', ' failed', ' overruled'
# A clean-up waits this long to learn whether a running rival is served.
_SECONDS_TO_WAIT = 10
# A registration that is older than this was left by a killed worker.
_SECONDS_TO_EXPIRE = 600

_block = t.provisioning_blocks.c
_IS_REGISTRATION = _block.entity.like(f'{_PREFIX} %')


class Registration:
    """One request is registered with these resources."""

    def __init__(self) -> None:
        self.entity = f'{_PREFIX} {int(time.time())} {uuid.uuid4()}'
        # This maps each resource's id to its standard_attr_id.
        self.resources: dict[str, int] = {}

    def rows_like(self, entity: str) -> sql.Condition:
        """Select such registrations on this request's resources."""
        attr_ids = sorted(self.resources.values())
        return sa.and_(
            _block.standard_attr_id.in_(attr_ids), _block.entity.like(entity)
        )

    def add(self, db: sql.Connection, table: sql.Table, id: str) -> None:
        query = sql.select(table.c.standard_attr_id).where(table.c.id == id)
        if attr_id := db.execute(query).scalar():
            row = {'standard_attr_id': attr_id, 'entity': self.entity}
            db.execute(t.provisioning_blocks.insert().values(**row))
            self.resources[id.lower()] = attr_id


class CleanUp(NamedTuple):
    """The running request is taking back its steps on this resource."""

    resource_id: str


@contextlib.contextmanager
def registration(context: Any) -> Iterator[Registration]:
    """Yield the request's registration, and remove it when the request ends.

    Calls that Neutron or a guard makes within the request share it.
    """
    if outer := request.current(Registration):
        yield outer
        return
    ours, is_served = Registration(), False
    try:
        with request.during(ours):
            yield ours
        is_served = True
    finally:
        if ours.resources:
            undo = request.Compensation('Request', context)
            with undo.step('remove its provisioning block') as admin:
                _remove(admin, ours, is_served)


@contextlib.contextmanager
def registered(context: Any, table: sql.Table, id: str) -> Iterator[None]:
    """Run a request that changes this resource."""
    if sessions.in_transaction(context):
        # The whole request commits at once, so it has nothing to take back.
        overrule(context.session, table, id)
        yield
        return
    with registration(context) as ours:
        if id.lower() not in ours.resources:
            _add(n_context.get_admin_context(), ours, table, id)
        yield


def overrule(db: sql.Connection, table: sql.Table, id: str) -> None:
    """Stop other requests' clean-ups, if this transaction commits."""
    is_its = table.c.standard_attr_id == _block.standard_attr_id
    _overrule(db, request.current(Registration), is_its & (table.c.id == id))


def _overrule(
    db: sql.Connection, ours: Registration | None, which: sql.Condition
) -> None:
    query = sql.select(t.provisioning_blocks).where(which, _IS_REGISTRATION)
    # A write that finds no row would lock a gap, and so delay new ports.
    for row in db.execute(query).fetchall():
        if ours and row.entity.startswith(ours.entity):
            continue
        here = _block.standard_attr_id == row.standard_attr_id
        its = here & (_block.entity == row.entity)
        if not _is_running(row.entity):
            rows.delete(db, t.provisioning_blocks, its)
        # The row must stay, to show to later requests that this one runs.
        elif not row.entity.endswith(_OVERRULED) and not rows.update(
            db, t.provisioning_blocks, its, entity=row.entity + _OVERRULED
        ):
            has_failed = _block.entity == row.entity + _FAILED
            rows.delete(db, t.provisioning_blocks, here, has_failed)


def renew(db: sql.Connection, id: str) -> bool:
    """Return whether a rival was served, and let later steps be taken back.

    If one was, the caller must keep all the steps that it has made so far.
    """
    ours = request.current(Registration)
    if not ours or id.lower() not in ours.resources:
        return False
    is_overruled = rows.matching(
        t.provisioning_blocks,
        standard_attr_id=ours.resources[id.lower()],
        entity=ours.entity + _OVERRULED,
    )
    return bool(
        rows.update(
            db, t.provisioning_blocks, is_overruled, entity=ours.entity
        )
    )


def _is_running(entity: str) -> bool:
    oldest = f'{_PREFIX} {int(time.time()) - _SECONDS_TO_EXPIRE}'
    return entity > oldest and not entity.endswith(_FAILED)


@contextlib.contextmanager
def cleaning_up(context: Any, id: str) -> Iterator[None]:
    """Run a clean-up of this resource, unless a rival may need its state."""
    require_none(context, id)
    with request.during(CleanUp(id.lower())):
        yield


@db_api.retry_if_session_inactive()
def require_none(context: Any, id: str) -> None:
    """Raise RivalError if a rival was served, or does not end in time.

    Inside a transaction this does not wait, and a new rival cannot begin
    until that transaction ends.
    """
    if not (ours := request.current(Registration)):
        return
    patience = 0 if sessions.in_transaction(context) else _SECONDS_TO_WAIT
    deadline = time.monotonic() + patience
    while True:
        with db_api.CONTEXT_WRITER.using(context) as db:
            if not is_one_running(db, id):
                return
            # Otherwise two requests that both fail would wait for each other.
            rows.update(
                db,
                t.provisioning_blocks,
                ours.rows_like(ours.entity),
                entity=ours.entity + _FAILED,
            )
        if time.monotonic() >= deadline:
            raise request.RivalError
        time.sleep(0.1)


def is_one_running(db: sql.Connection, id: str) -> bool:
    """Return whether a rival is running; raise RivalError if one was served.

    The lock keeps the answer true until the caller's transaction ends.
    """
    ours = request.current(Registration)
    if not ours or id.lower() not in ours.resources:
        return False
    query = sql.select(_block.entity).where(
        _block.standard_attr_id == ours.resources[id.lower()], _IS_REGISTRATION
    )
    entities = {row.entity for row in db.execute(query.with_for_update())}
    others = {each for each in entities if not each.startswith(ours.entity)}
    if entities.isdisjoint([ours.entity, ours.entity + _FAILED]):
        raise request.RivalError
    return any(map(_is_running, others))


@db_api.retry_if_session_inactive()
def _add(context: Any, ours: Registration, table: sql.Table, id: str) -> None:
    # If the resource was just deleted, Neutron has the answer to that.
    is_deleted = contextlib.suppress(db_exc.DBReferenceError)
    with is_deleted, db_api.CONTEXT_WRITER.using(context) as db:
        ours.add(db, table, id)


@db_api.retry_if_session_inactive()
def _remove(context: Any, ours: Registration, is_served: bool) -> None:
    with db_api.CONTEXT_WRITER.using(context) as db:
        if is_served:
            _overrule(db, ours, ours.rows_like('%'))
        rows.delete(
            db, t.provisioning_blocks, ours.rows_like(f'{ours.entity}%')
        )
