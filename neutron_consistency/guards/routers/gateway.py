"""A router keeps its gateway port until the next one exists.

Neutron deletes the old gateway port before it tests and creates the new one.
Here the new port is created first, so that IPAM and the drivers refuse in
their own words, and Neutron is handed that port when it asks for one.
"""

from __future__ import annotations

import contextlib
import copy
from typing import Any, Callable, ClassVar, Iterator

import netaddr
from neutron_lib import constants
from neutron_lib.callbacks import events
from neutron_lib.callbacks import resources
from neutron_lib.db import api as db_api
from neutron_lib.plugins import utils as plugin_utils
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

LOG = logging.getLogger(__name__)


class Move:
    """A request for a gateway, over all of Neutron's retries."""

    def __init__(self, wanted: dict[str, Any]) -> None:
        self.wanted = wanted
        self.prepared_port: dict[str, Any] | None = None
        self.has_removed = False


class _Removal:
    def __init__(self, port_id: str) -> None:
        self.port_id = port_id
        self.is_unlinked = False


class GatewayPorts(guard.Guard):
    """A part of the router-update guard."""

    calls: ClassVar[tuple[seams.Name, ...]] = (
        l3_compat.FLOATING_IP_TEST,
        l3_compat.OVERLAP_TEST,
        l3_compat.POLICY_LOOK_UP,
        *seams.public(seams.CORE, 'delete_port', 'get_subnets_by_network'),
    )

    @contextlib.contextmanager
    def moving(self, context: Any, move: Move) -> Iterator[None]:
        try:
            with request.during(move):
                yield
        finally:
            if port := move.prepared_port:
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
        if not old or old['network_id'] == new_network_id:
            return original(*arguments, **kwargs)
        if move and new_network_id and not sessions.in_transaction(context):
            self._prepare(context, move, router, new_network_id)

        removal = _Removal(old['id'])
        try:
            with request.during(removal):
                return original(*arguments, **kwargs)
        except Exception:
            with excutils.save_and_reraise_exception():
                if removal.is_unlinked:
                    _link_again(context, router_id, removal.port_id)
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
        admin = context.elevated()
        if move.prepared_port or self._l3.router_gw_port_has_floating_ips(
            admin, router.id
        ):
            return  # a retry; or Neutron's next step refuses
        attributes = {
            'project_id': '',
            'network_id': network_id,
            'fixed_ips': copy.deepcopy(move.wanted.get('external_fixed_ips'))
            or constants.ATTR_NOT_SPECIFIED,
            'device_id': router.id,
            'device_owner': constants.DEVICE_OWNER_ROUTER_GW,
            'admin_state_up': True,
            'name': '',
        }
        try:
            l3_compat.look_up_new_policy(context, router, move.wanted)
            self._refuse_overlap(context, router, network_id)
            move.prepared_port = plugin_utils.create_port(
                self._core, admin, {'port': attributes}
            )
        except Exception:
            LOG.info(
                'Router update %s: refused, router %s keeps its gateway',
                context.request_id,
                router.id,
            )
            raise

    def _refuse_overlap(
        self, context: Any, router: Any, network_id: str
    ) -> None:
        staying = [
            link
            for link in router.attached_ports
            if link.port_id != router.gw_port_id
        ]
        networks = {link.port.network_id for link in staying}
        # Neutron's test is costly, and it runs again in any case.
        if networks and _may_overlap(context, network_id, networks):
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
        if prepared := move.prepared_port:
            names = ('network_id', 'device_id', 'device_owner')
            if all(port['port'].get(n) == prepared[n] for n in names):
                move.prepared_port = None
                return prepared
        return original(context, port)


def _may_overlap(context: Any, network_id: str, others: set[str]) -> bool:
    query = sql.select(t.subnets.c.network_id, t.subnets.c.cidr).where(
        t.subnets.c.network_id.in_([network_id, *others])
    )
    with db_api.CONTEXT_WRITER.using(context) as db:
        subnets = db.execute(query).fetchall()
    new, held = (
        netaddr.IPSet(row.cidr for row in subnets if row.network_id in ids)
        for ids in ({network_id}, others)
    )
    return bool(new & held)


def _link_again(context: Any, router_id: str, port_id: str) -> None:
    """Neutron commits an empty gw_port_id, and then deletes the port."""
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
        if linked:
            undo.log(f'router {router_id} keeps gateway port {port_id}')
