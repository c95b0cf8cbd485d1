"""A router keeps its gateway port until the next one exists.

Neutron deletes the old gateway port before it tests and creates the new one.
Here the new port is created first, so that IPAM and the drivers refuse in
their own words, and Neutron is handed that port when it asks for one.
"""

from __future__ import annotations

import time
from typing import Any, Callable

from neutron.plugins.ml2.common import exceptions as ml2_exc
from neutron_lib import constants
from neutron_lib import exceptions as n_exc
from neutron_lib.callbacks import events
from neutron_lib.callbacks import resources
from neutron_lib.db import api as db_api
from oslo_db import exception as db_exc
from oslo_log import log as logging
from oslo_utils import excutils
import sqlalchemy as sa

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
from neutron_consistency.guards.routers import gateway_move
from neutron_consistency.guards.routers import parking
from neutron_consistency.guards.routers.gateway_move import Move
from neutron_consistency.guards.routers.gateway_move import Preparation

LOG = logging.getLogger(__name__)

# New releases publish the step of enable_snat for the gateway.
ROUTER_STEP, GATEWAY_STEP = (
    seams.Event(kind, events.PRECOMMIT_UPDATE, callbacks.EARLY)
    for kind in (resources.ROUTER, resources.ROUTER_GATEWAY)
)
PORT_CREATE = seams.Method(seams.CORE, 'create_port', ('context', 'port'))
_PORT_UPDATE = seams.Method(
    seams.CORE, 'update_port', ('context', 'id', 'port')
)


class _Removal:
    def __init__(self, router: Any) -> None:
        self.port_id = router.gw_port['id']
        self.ndp_proxy_switch = l3_compat.ndp_proxy_switch(router)
        self.is_unlinked = False


class GatewayPorts(guard.Part):
    calls = (
        l3_compat.FLOATING_IP_TEST,
        l3_compat.UNLINK,
        *gateway_move.CALLS,
        *seams.public(seams.CORE, 'get_port', 'get_ports'),
    )

    @guard.at(l3_compat.GATEWAY_REMOVAL)
    def _remove(
        self,
        original: Callable[..., Any],
        context: Any,
        router_id: str,
        router: Any,
        new_network_id: str | None,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        arguments = (context, router_id, router, new_network_id, *args)
        old, move = router.gw_port, request.current(Move)
        if move:
            move.linked_ports = {row.port_id for row in router.attached_ports}
        if not old or old['network_id'] == new_network_id:
            return original(*arguments, **kwargs)
        if (
            move
            and new_network_id
            # An earlier attempt may have one.
            and new_network_id.lower() not in move.prepared_ports
            and not sessions.in_transaction(context)
            and l3_compat.may_unlink(
                self._l3, request.apart(context), router, *args, **kwargs
            )
        ):
            move.prepare_first(context, router, new_network_id)

        removal = _Removal(router)
        try:
            with request.during(removal):
                return original(*arguments, **kwargs)
        except Exception:
            with excutils.save_and_reraise_exception():
                if removal.is_unlinked:
                    _link_again(context, router_id, removal)
        finally:
            if move and removal.is_unlinked:
                move.has_removed = True

    @guard.on(resources.PORT, events.BEFORE_DELETE, during=_Removal)
    def _before_delete(
        self, removal: _Removal, event: callbacks.Event
    ) -> None:
        removal.is_unlinked |= event.resource_id == removal.port_id

    @guard.on(resources.PORT, events.PRECOMMIT_CREATE, during=Preparation)
    def _park(self, preparation: Preparation, event: callbacks.Event) -> None:
        db, id = event.context.session, preparation.router_id
        parking.relabel(db, event.resource_id, id, parking.device(id))

    @guard.at(_PORT_UPDATE)
    def _pass_over_parked(
        self, original: Callable[..., Any], context: Any, id: str, port: Any
    ) -> Any:
        """Ignore a driver's failure on a port that we have prepared.

        A new SLAAC subnet tells the drivers of each port on its network.

        OVN fails on a parked one, and reads its addresses at the hand-over.
        """
        is_notice = port == {'port': {'id': id}}
        try:
            return original(context, id, port)
        except ml2_exc.MechanismDriverError:
            found = is_notice and self._core.get_port(context.elevated(), id)
            if found and parking.is_parked(found):
                return found
            raise

    @guard.at(_PORT_UPDATE, during=Move)
    def _free_prepared_address(
        self,
        move: Move,
        original: Callable[..., Any],
        context: Any,
        id: str,
        port: Any,
    ) -> Any:
        """Give up the prepared port if a rival has made the same move.

        Neutron then gives our addresses to the rival's port instead.
        """
        if move.prepared_ports and 'fixed_ips' in port['port']:
            linked = self._core.get_port(context.elevated(), id)
            move.discard(context, linked['network_id'])
        return original(context, id, port)

    @guard.at(PORT_CREATE, during=Move)
    def _hand_over(
        self, move: Move, original: Callable[..., Any], context: Any, port: Any
    ) -> Any:
        asked = port['port']
        if asked.get('device_owner') != constants.DEVICE_OWNER_ROUTER_GW:
            return original(context, port)
        id, network_id = asked['device_id'], asked['network_id'].lower()
        prepared = move.prepared_ports.get(network_id)
        if prepared and prepared['device_id'] == id:
            with db_api.CONTEXT_WRITER.using(context) as db:
                is_there = parking.relabel(
                    db, prepared['id'], parking.device(id), id
                )
            del move.prepared_ports[network_id]
            if is_there:
                return prepared
        try:
            return original(context, port)
        except n_exc.Conflict as error:
            # The same request may have taken the address, and will link it.
            filters = {
                'network_id': [asked['network_id']],
                'device_id': [id, parking.device(id)],
            }
            ports = {p['id'] for p in self._core.get_ports(context, filters)}
            is_in_time = time.monotonic() < move.waits_until
            if not (is_in_time and ports - move.linked_ports):
                raise
            LOG.info(
                'Router update %s: retrying, another request is taking '
                'router %s to that network',
                context.request_id,
                id,
            )
            raise db_exc.RetryRequest(error) from None


def _link_again(context: Any, router_id: str, removal: _Removal) -> None:
    """Give the router its gateway port back, after a failed delete.

    Neutron commits an empty gw_port_id, and then deletes the port.
    """
    port_id = removal.port_id
    link = rows.matching(t.router_ports, router_id=router_id, port_id=port_id)
    condition = sa.and_(
        rows.matching(t.routers, id=router_id, gw_port_id=None),
        sql.exists(t.router_ports, link),
    )
    update = t.routers.update().where(condition).values(gw_port_id=port_id)
    undo = request.Compensation('Gateway removal', context)
    with undo.step(f'give port {port_id} back to router {router_id}'):
        # This needs the request's own context, which may hold the row's lock.
        rivals.require_none(context, router_id)
        with db_api.CONTEXT_WRITER.using(context) as db:
            linked = db.execute(update).rowcount
            if linked and removal.ndp_proxy_switch is not None:
                db.merge(removal.ndp_proxy_switch)
        if linked:
            undo.log(f'router {router_id} keeps gateway port {port_id}')
