"""A request's database session: its transaction, and the rows it adds."""

from __future__ import annotations

from typing import Any, Callable

from neutron.db import models_v2
from neutron_lib.db import api as db_api
from sqlalchemy import event as sa_event
from sqlalchemy import orm

from neutron_consistency.compat import sql


def after_commit(context: Any, work: Callable[[], None]) -> None:
    """Call work() if the running transaction commits."""
    pending = [work]

    def run(session: Any) -> None:
        while pending:
            pending.pop()()

    sa_event.listen(context.session, 'after_commit', run, once=True)
    sa_event.listen(
        context.session, 'after_rollback', lambda _: pending.clear(), once=True
    )


def in_transaction(context: Any) -> bool:
    if hasattr(db_api, 'is_session_active'):
        return db_api.is_session_active(context.session)
    return context.session.is_active


def before_subnet_insert(
    handler: Callable[[sql.Connection, Any, Any], None],
) -> None:
    """Call handler(db, subnet, its network as the request has read it).

    Neutron's first event for a new subnet comes late, or never.
    """

    def listen(mapper: Any, db: sql.Connection, subnet: Any) -> None:
        key = orm.util.identity_key(models_v2.Network, subnet.network_id)
        session: Any = orm.object_session(subnet)
        handler(db, subnet, session.identity_map.get(key))

    db_api.sqla_listen(models_v2.Subnet, 'before_insert', listen)


def after_address_insert(handler: Callable[[str, str], None]) -> None:
    """Call handler(subnet id, port id) when a port gets an address."""
    db_api.sqla_listen(
        models_v2.IPAllocation,
        'after_insert',
        lambda mapper, db, row: handler(row.subnet_id, row.port_id),
    )
