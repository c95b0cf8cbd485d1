"""A router keeps its gateway port until the next one exists.

Neutron deletes the old gateway port before it tests and creates the new one.
Here the new port is created first, so that IPAM and the drivers refuse in
their own words, and Neutron is handed that port when it asks for one.
"""

from __future__ import annotations

import contextlib
import copy
import time
from typing import Any, Callable, ClassVar, Iterator, NamedTuple

import netaddr
from neutron.plugins.ml2.common import exceptions as ml2_exc
from neutron_lib import constants
from neutron_lib import exceptions as n_exc
from neutron_lib.callbacks import events
from neutron_lib.callbacks import resources
from neutron_lib.db import api as db_api
from neutron_lib.plugins import utils as plugin_utils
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
from neutron_consistency.guards.routers import parking

LOG = logging.getLogger(__name__)

# New releases publish the step of enable_snat for the gateway.
ROUTER_STEP, GATEWAY_STEP = (
    seams.Event(kind, events.PRECOMMIT_UPDATE, callbacks.EARLY)
    for kind in (resources.ROUTER, resources.ROUTER_GATEWAY)
)


class Move:
    """A request for a gateway, over all of Neutron's retries."""

    def __init__(
        self, wanted: dict[str, Any], seconds_for_a_rival: float = 20
    ) -> None:
        self.wanted = wanted
        # By the id of their network, in lower case.
        self.prepared_ports: dict[str, dict[str, Any]] = {}
        self.has_removed = False
        self.linked_ports: set[str] = set()
        self.waits_until = time.monotonic() + seconds_for_a_rival


class _Preparation(NamedTuple):
    router_id: str


class _Removal:
    def __init__(self, router: Any) -> None:
        self.port_id = router.gw_port['id']
        self.ndp_proxy_switch = l3_compat.ndp_proxy_switch(router)
        self.is_unlinked = False


class GatewayPorts(guard.Guard):
    """A part of the router-update guard."""

    calls: ClassVar[tuple[seams.Name, ...]] = (
        l3_compat.FLOATING_IP_TEST,
        l3_compat.UNLINK,
        l3_compat.OVERLAP_TEST,
        l3_compat.POLICY_LOOK_UP,
        l3_compat.ROUTER_ROW,
        *seams.public(
            seams.CORE,
            'delete_port',
            'get_port',
            'get_ports',
            'get_subnets_by_network',
        ),
    )

    @contextlib.contextmanager
    def moving(self, context: Any, move: Move) -> Iterator[None]:
        try:
            with request.during(move):
                yield
        finally:
            for port in move.prepared_ports.values():
                undo = request.Compensation('Router update', context)
                with undo.step(f'delete unused port {port["id"]}') as admin:
                    self._core.delete_port(
                        admin, port['id'], l3_port_check=False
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
            self._prepare(context, move, router, new_network_id)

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

    def _prepare(
        self, context: Any, move: Move, router: Any, network_id: str
    ) -> None:
        attributes = _port_for(router.id, network_id, move.wanted)
        try:
            l3_compat.look_up_new_policy(context, router, move.wanted)
            staying = [
                link
                for link in router.attached_ports
                if link.port_id != router.gw_port_id
            ]
            self._refuse_overlap(context, staying, network_id)
            self._create_parked(context, move, attributes)
        except Exception as error:
            is_conflict = isinstance(error, n_exc.Conflict)
            if is_conflict and _is_in_the_way(router.gw_port, attributes):
                return
            LOG.info(
                'Router update %s: refused, router %s keeps its gateway',
                context.request_id,
                router.id,
            )
            raise

    def prepare_further(
        self, context: Any, move: Move, router_id: str, info: dict[str, Any]
    ) -> None:
        """For a gateway besides the first, on a network that has none."""
        interfaces = [
            link
            for link in self._l3._get_router(context, router_id).attached_ports
            if link.port_type != constants.DEVICE_OWNER_ROUTER_GW
        ]
        self._refuse_overlap(context, interfaces, info['network_id'])
        attributes = _port_for(router_id, info['network_id'], info)
        self._create_parked(context, move, attributes)

    def _create_parked(
        self, context: Any, move: Move, attributes: dict[str, Any]
    ) -> None:
        with request.during(_Preparation(attributes['device_id'])):
            port = plugin_utils.create_port(
                self._core, context.elevated(), {'port': attributes}
            )
        move.prepared_ports[attributes['network_id'].lower()] = port

    @guard.on(resources.PORT, events.PRECOMMIT_CREATE, during=_Preparation)
    def _park(self, preparation: _Preparation, event: callbacks.Event) -> None:
        db, id = event.context.session, preparation.router_id
        parking.relabel(db, event.resource_id, id, parking.device(id))

    @guard.at(
        seams.Method(seams.CORE, 'update_port', ('context', 'id', 'port'))
    )
    def _pass_over_parked(
        self, original: Callable[..., Any], context: Any, id: str, port: Any
    ) -> Any:
        """A new SLAAC subnet tells the drivers of each port on its network.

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

    def _refuse_overlap(
        self, context: Any, staying: list[Any], network_id: str
    ) -> None:
        networks = {link.port.network_id.lower() for link in staying}
        # Neutron's test is costly, and it runs again in any case.
        if networks and _may_overlap(context, network_id.lower(), networks):
            subnets = self._core.get_subnets_by_network(context, network_id)
            l3_compat.refuse_overlap(
                self._l3, context, staying, network_id, subnets
            )

    @guard.at(
        seams.Method(seams.CORE, 'create_port', ('context', 'port')), Move
    )
    def _hand(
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


def _port_for(
    router_id: str, network_id: str, info: dict[str, Any]
) -> dict[str, Any]:
    return {
        'project_id': '',
        'network_id': network_id,
        'fixed_ips': copy.deepcopy(info.get('external_fixed_ips'))
        or constants.ATTR_NOT_SPECIFIED,
        'device_id': router_id,
        'device_owner': constants.DEVICE_OWNER_ROUTER_GW,
        'admin_state_up': True,
        'name': '',
    }


def _is_in_the_way(old: Any, new: dict[str, Any]) -> bool:
    """Neutron also moves a gateway to its own network, if the case differs."""
    if old['network_id'].lower() != new['network_id'].lower():
        return False
    own = {None, *(str(ip['ip_address']) for ip in old['fixed_ips'])}
    asked = new['fixed_ips'] if isinstance(new['fixed_ips'], list) else [{}]
    return any(ip.get('ip_address') in own for ip in asked)


def _may_overlap(context: Any, network_id: str, others: set[str]) -> bool:
    query = sql.select(t.subnets.c.network_id, t.subnets.c.cidr).where(
        t.subnets.c.network_id.in_([network_id, *others])
    )
    with db_api.CONTEXT_WRITER.using(context) as db:
        subnets = db.execute(query).fetchall()
    new, held = (
        netaddr.IPSet(
            row.cidr for row in subnets if row.network_id.lower() in ids
        )
        for ids in ({network_id}, others)
    )
    return bool(new & held)


def _link_again(context: Any, router_id: str, removal: _Removal) -> None:
    """Neutron commits an empty gw_port_id, and then deletes the port."""
    port_id = removal.port_id
    link = rows.matching(t.router_ports, router_id=router_id, port_id=port_id)
    condition = sa.and_(
        rows.matching(t.routers, id=router_id, gw_port_id=None),
        sql.exists(t.router_ports, link),
    )
    update = t.routers.update().where(condition).values(gw_port_id=port_id)
    undo = request.Compensation('Gateway removal', context)
    with undo.step(f'give port {port_id} back to router {router_id}'):
        # The request's own context: it may have the router's row locked.
        with db_api.CONTEXT_WRITER.using(context) as db:
            linked = db.execute(update).rowcount
            if linked and removal.ndp_proxy_switch is not None:
                db.merge(removal.ndp_proxy_switch)
        if linked:
            undo.log(f'router {router_id} keeps gateway port {port_id}')
