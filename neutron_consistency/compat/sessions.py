"""These helpers follow a request's transaction, and its writes."""

from __future__ import annotations

import dataclasses
from typing import Any, Callable

from neutron.db import models_v2
from neutron.db.models import l3 as l3_models
from neutron_lib.db import api as db_api
import sqlalchemy as sa
from sqlalchemy import event as sa_event
from sqlalchemy import orm

from neutron_consistency.compat import seams
from neutron_consistency.compat import sql


@dataclasses.dataclass(frozen=True)
class RowEvent(seams.Name):
    """This seam is the write of a row, for which Neutron has no event in time.

    A hook gets (db, row).
    """

    event: str = 'before_insert'

    def attach(self, plugins: seams.Plugins, hook: Callable[..., Any]) -> None:
        db_api.sqla_listen(
            getattr(self.home, self.name),
            self.event,
            lambda mapper, db, row: hook(db, row),
        )

    def pass_by(self, db: sql.Connection, row: Any) -> None:
        pass


BEFORE_SUBNET_INSERT = RowEvent(models_v2, 'Subnet')
AFTER_ADDRESS_INSERT = RowEvent(
    models_v2, 'IPAllocation', event='after_insert'
)
BEFORE_ROUTER_UPDATE = RowEvent(l3_models, 'Router', event='before_update')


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


def before_commit(session: Any, work: Callable[[Any], None]) -> None:
    """Call work(session) when the running transaction has written all rows."""

    def run(_: Any) -> None:
        session.flush()
        work(session)

    sa_event.listen(session, 'before_commit', run, once=True)


def in_transaction(context: Any) -> bool:
    if hasattr(db_api, 'is_session_active'):
        return db_api.is_session_active(context.session)
    return context.session.is_active


def network_as_read(subnet: Any) -> Any:
    """Return a new subnet's network, if the request has read it."""
    key = orm.util.identity_key(models_v2.Network, subnet.network_id.lower())
    session: Any = orm.object_session(subnet)
    return session.identity_map.get(key)


def stored_snat(router: Any) -> bool:
    """Its enable_snat before this step; the API has it only with a gateway."""
    replaced = sa.inspect(router).attrs.enable_snat.history.deleted
    return replaced[0] if replaced else router.enable_snat


def gets_gateway_port(router: Any) -> bool:
    """Return whether this write of the router's row has a new gw_port_id."""
    return any(sa.inspect(router).attrs.gw_port_id.history.added)


def loses_gateway_port(router: Any) -> bool:
    """Return whether this write of the router's row clears gw_port_id."""
    history = sa.inspect(router).attrs.gw_port_id.history
    return router.gw_port_id is None and any(history.deleted)
