"""A router update that fails changes nothing, and two make no spare gateway.

Neutron commits the routes, enable_snat, the old gateway's removal, the new
gateway and the other attributes one after the other. Here enable_snat waits
for a later step, `gateway` keeps the old port, and `router_restore` is the
last resort.
"""

from __future__ import annotations

import copy
import functools
from typing import Any, Callable, NamedTuple

from neutron_lib import constants
from neutron_lib.callbacks import events
from neutron_lib.callbacks import resources
from neutron_lib.db import api as db_api
from oslo_db import exception as db_exc
from oslo_log import log as logging
from oslo_utils import excutils

from neutron_consistency.compat import callbacks
from neutron_consistency.compat import l3 as l3_compat
from neutron_consistency.compat import seams
from neutron_consistency.compat import sessions
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.guards.engine import guard
from neutron_consistency.guards.engine import request
from neutron_consistency.guards.engine import rivals
from neutron_consistency.guards.routers import gateway
from neutron_consistency.guards.routers import gateway_list
from neutron_consistency.guards.routers import gateway_move
from neutron_consistency.guards.routers import ovn_updates
from neutron_consistency.guards.routers import router_restore

LOG = logging.getLogger(__name__)

_GATEWAY = router_restore.GATEWAY


class _Update:
    def __init__(self, context: Any, steps: router_restore.Steps) -> None:
        self.request_id, self.steps = context.request_id, steps
        # Old releases test If-Match at every write, and so allow only one.
        self.may_postpone = not context.get_transaction_constraint()
        self.postponed_snat: bool | None = None
        self.created_ports: set[str] = set()
        self.is_whole = False


class _Delete(NamedTuple):
    router_id: str


class RouterUpdateGuard(guard.Guard):
    name, option = 'router-update', 'guard_router_update'
    parts = (
        gateway.GatewayPorts,
        gateway_list.GatewayList,
        ovn_updates.OvnUpdates,
    )
    calls = (
        *seams.public(seams.CORE, 'get_subnet'),
        *seams.public(seams.L3, 'get_routers'),
    )

    @guard.at(l3_compat.method('update_router', 'id', 'router'))
    def _update(
        self, original: Callable[..., Any], context: Any, id: str, router: Any
    ) -> Any:
        asked = set(router['router'])
        # Only OVN's driver sends gw_port_id, when it reverts an update.
        if 'gw_port_id' in asked or not asked & router_restore.RESTORED:
            return original(context, id, router)
        with rivals.registered(context, t.routers, id):
            if asked & {_GATEWAY, 'routes'}:
                return self._update_or_restore(original, context, id, router)
            return original(context, id, router)  # This is one transaction.

    def _update_or_restore(
        self, original: Callable[..., Any], context: Any, id: str, router: Any
    ) -> Any:
        asked = copy.deepcopy(router['router'])
        steps = router_restore.Steps(self._server, id.lower(), asked)
        update = _Update(context, steps)
        try:
            with request.during(update), steps.move.running(context):
                return original(context, id, router)
        except Exception:
            with excutils.save_and_reraise_exception():
                set_back = functools.partial(self._set_back, original)
                if not update.is_whole:
                    router_restore.restore(
                        self._core, self._l3, set_back, context, steps
                    )

    @guard.at(l3_compat.ROUTER_DELETE)
    def _delete(
        self, original: Callable[..., Any], context: Any, id: str
    ) -> Any:
        registered = rivals.registered(context, t.routers, id)
        with registered, request.during(_Delete(id.lower())):
            return original(context, id)

    @guard.at(gateway.ROUTER_STEP, during=_Delete)
    @guard.at(gateway.GATEWAY_STEP, during=_Delete)
    def _keep_snat(self, delete: _Delete, event: callbacks.Event) -> None:
        """ovn-router's delete clears the gateway first, and may be refused."""
        if event.state.id == delete.router_id:
            event.state.enable_snat = sessions.stored_snat(event.state)

    @guard.at(l3_compat.ALL_GATEWAYS_REMOVAL, during=_Delete)
    def _keep_gateways(
        self,
        delete: _Delete,
        original: Callable[..., Any],
        context: Any,
        router_id: str,
    ) -> None:
        """Leave the gateways alone if an interface will stop the delete.

        Some releases test for interfaces only after this step.

        If it is left out and the delete goes ahead, a later one does its work.
        """
        has_interface = rows.exists(
            t.router_ports,
            router_id=router_id,
            port_type=constants.DEVICE_OWNER_ROUTER_INTF,
        )
        with db_api.CONTEXT_WRITER.using(context) as db:
            is_in_use = rows.holds(db, has_interface)
        if not is_in_use:
            original(context, router_id)

    def _set_back(
        self, original: Callable[..., Any], context: Any, id: str, router: Any
    ) -> None:
        """If the old address is taken, the router keeps the new gateway."""
        wanted = router['router'].get(_GATEWAY) or {}
        with gateway_move.Move(self._server, wanted).running(context):
            original(context, id, router)

    @guard.at(sessions.BEFORE_ROUTER_UPDATE, during=rivals.CleanUp)
    def _before_unlink(
        self, clean_up: rivals.CleanUp, db: sql.Connection, router: Any
    ) -> None:
        """Test for rivals again, since a clean-up may have called drivers."""
        is_ours = router.id == clean_up.resource_id
        is_unlink = is_ours and sessions.loses_gateway_port(router)
        if is_unlink and rivals.is_one_running(db, router.id):
            raise request.RivalError

    @guard.on(resources.ROUTER, events.AFTER_UPDATE, callbacks.EARLY, _Update)
    def _step_aside(self, update: _Update, event: callbacks.Event) -> None:
        """If OVN refuses the whole update, its plugin reverts it by itself."""
        if event.resource_id.lower() == update.steps.router_id:
            update.is_whole = True
            request.end(_Update)
            request.end(gateway_move.Move)

    @guard.at(gateway.ROUTER_STEP, during=_Update)
    @guard.at(gateway.GATEWAY_STEP, during=_Update)
    def _with_step(self, update: _Update, event: callbacks.Event) -> None:
        steps, before, router = update.steps, event.previous, event.state
        if router.id != steps.router_id:
            return
        if event.resource == resources.ROUTER:  # Neutron turns it on unasked
            steps.written_ndp = steps.asked.get(router_restore.NDP_PROXY, True)
        snat = sessions.stored_snat(router)
        if not steps.before:
            steps.before, steps.snat_before = copy.deepcopy(before), snat
        if snat == router.enable_snat:
            _write_postponed(update, router)
        elif update.may_postpone:
            update.postponed_snat = router.enable_snat
            router.enable_snat = snat
        else:
            note = functools.partial(
                setattr, steps, 'written_snat', router.enable_snat
            )
            sessions.after_commit(event.context, note)

    @guard.at(sessions.BEFORE_ROUTER_UPDATE, during=_Update)
    def _before_link(
        self, update: _Update, db: sql.Connection, router: Any
    ) -> None:
        is_ours = router.id == update.steps.router_id
        if not (is_ours and sessions.gets_gateway_port(router)):
            return
        # Both requests write this row, so Galera's nodes conflict too.
        query = sql.select(t.routers.c.gw_port_id).where(
            t.routers.c.id == router.id
        )
        present = db.execute(query.with_for_update()).scalar()
        if present not in (None, router.gw_port_id):
            LOG.info(
                'Router update %s: retrying, router %s got gateway port %s '
                'meanwhile',
                update.request_id,
                router.id,
                present,
            )
            # Neutron deletes this request's port before it tries again.
            raise db_exc.RetryRequest(db_exc.DBDeadlock())
        # It may instead be a further gateway that became the first.
        if router.gw_port_id in update.created_ports:
            update.steps.linked_port_id = router.gw_port_id
        _write_postponed(update, router)

    @guard.on(resources.PORT, events.AFTER_CREATE, during=_Update)
    def _after_port_create(
        self, update: _Update, event: callbacks.Event
    ) -> None:
        update.created_ports.add(event.state['id'])

    @guard.on(resources.PORT, events.AFTER_UPDATE, during=_Update)
    def _after_port_update(
        self, update: _Update, event: callbacks.Event
    ) -> None:
        steps = update.steps
        if steps.before and event.state['id'] == steps.before['gw_port_id']:
            steps.written_ips = event.state['fixed_ips']


def _write_postponed(update: _Update, router: Any) -> None:
    if update.postponed_snat is not None:
        router.enable_snat = update.postponed_snat
