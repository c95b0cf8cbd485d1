"""OVN follows Neutron when two requests update one router at once.

Neutron has two races here. An add or remove of routes tells OVN the routes
that its transaction saw when it began, and so omits a rival's. And OVN's
client compares the router with OVN's row before its own transaction, so it
may write a difference that is no longer true.
"""

from __future__ import annotations

from typing import Any, Callable

from neutron_lib.db import api as db_api
from oslo_log import log as logging

from neutron_consistency.compat import l3 as l3_compat
from neutron_consistency.compat import ovn_client
from neutron_consistency.compat import seams
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.guards.engine import guard
from neutron_consistency.guards.engine import request

LOG = logging.getLogger(__name__)

_MOST_RETRIES = 10


def _action(verb: str) -> seams.Method:
    return l3_compat.method(
        f'{verb}_extraroutes', 'router_id', 'body', needed=ovn_client.is_used
    )


class OvnUpdates(guard.Part):
    @guard.at(_action('add'))
    @guard.at(_action('remove'))
    def _change_routes(
        self,
        original: Callable[..., Any],
        context: Any,
        router_id: str,
        body: Any = None,
    ) -> Any:
        if not ovn_client.is_used(self._server):
            return original(context, router_id, body)
        return _with_router_locked(context, original, router_id, body)

    @guard.at(ovn_client.ROUTER_UPDATE)
    def _update_in_ovn(
        self,
        original: Callable[..., Any],
        client: Any,
        context: Any,
        new_router: dict[str, Any],
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        """Repeat the update if a rival wrote OVN's router in the meantime."""
        for _ in range(_MOST_RETRIES):
            check = ovn_client.RouterCheck(client, new_router['id'])
            with request.during(check):
                result = original(client, context, new_router, *args, **kwargs)
            # Neutron too drops an update that a later one has overtaken.
            if not check.has_failed or check.is_newer_than(
                new_router['revision_number']
            ):
                return result
            LOG.info(
                'Router update %s: retrying, router %s has changed in OVN',
                context.request_id,
                new_router['id'],
            )
        return original(client, context, new_router, *args, **kwargs)

    @guard.at(ovn_client.ROUTES_UPDATE, during=ovn_client.RouterCheck)
    def _add_check(
        self,
        check: ovn_client.RouterCheck,
        original: Callable[..., Any],
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        """Join OVN's transaction, which each update passes to this method."""
        if transaction := kwargs.get('txn'):
            check.put_first_in(transaction)
        return original(*args, **kwargs)


@db_api.retry_if_session_inactive()
def _with_router_locked(
    context: Any, action: Callable[..., Any], router_id: str, body: Any
) -> Any:
    """Run the action in a transaction that sees all earlier changes.

    The lock comes before the first read, which fixes what MySQL shows.
    """
    query = sql.select(t.attributes.c.id).where(
        t.routers.c.id == router_id,
        t.routers.c.standard_attr_id == t.attributes.c.id,
    )
    with db_api.CONTEXT_WRITER.using(context) as db:
        db.execute(query.with_for_update()).fetchall()
        return action(context, router_id, body)
