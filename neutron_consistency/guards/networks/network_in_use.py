"""A network delete that a port refuses removes nothing.

Neutron deletes the unassociated floating IPs, tests once for ports in use,
and then deletes the DHCP ports and each subnet in a transaction of its own.
Here the floating IPs wait for that test, and each later step repeats it.
"""

from __future__ import annotations

from typing import Any, Callable

from neutron_lib import exceptions as n_exc
from neutron_lib.callbacks import events
from neutron_lib.callbacks import resources
from neutron_lib.db import api as db_api
from oslo_log import log as logging
from oslo_utils import excutils

from neutron_consistency.compat import callbacks
from neutron_consistency.compat import l3 as l3_compat
from neutron_consistency.compat import ml2
from neutron_consistency.compat import seams
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import networks
from neutron_consistency.guards.engine import guard
from neutron_consistency.guards.engine import request
from neutron_consistency.guards.networks import metadata_port

LOG = logging.getLogger(__name__)


class _Delete:
    def __init__(self, network_id: str) -> None:
        self.network_id = network_id
        self.deleted_ports: list[dict[str, Any]] = []
        # Neutron does not test for this, and fails in its last step.
        self.evpn_can_refuse = ml2.evpn_keeps_networks()
        self.begin_attempt()

    def begin_attempt(self) -> None:
        # Neutron wants to delete these floating IPs. Each id has that call.
        self.postponed: dict[str, Callable[[], None]] = {}
        self.floating_ports: set[str] = set()
        # Until then, other subscribers may remove ports of their own.
        self.under_way = False
        self.tested_for_dhcp = False


def _has_l3(plugins: seams.Plugins) -> bool:
    return plugins.l3 is not None


class NetworkInUseGuard(guard.Guard):
    name, option = 'network-in-use', 'guard_network_in_use'
    calls = (
        ml2.IN_USE_TEST,
        ml2.AUTO_DELETED_OWNERS,
        *seams.public(seams.CORE, 'get_networks', 'create_port'),
        *seams.public(seams.L3, 'get_floatingip', needed=_has_l3),
    )

    @guard.at(seams.Method(seams.CORE, 'delete_network', ('context', 'id')))
    def _delete(
        self, original: Callable[..., Any], context: Any, id: str
    ) -> Any:
        delete = _Delete(id)
        refusal = callbacks.unwrapped(n_exc.NetworkInUse)
        try:
            with request.during(delete), refusal:
                return original(context, id)
        except Exception:
            with excutils.save_and_reraise_exception():
                metadata_port.restore(
                    self._core, context, delete.deleted_ports
                )

    @guard.at(
        l3_compat.method('delete_floatingip', 'id', needed=_has_l3), _Delete
    )
    def _postpone(
        self,
        delete: _Delete,
        original: Callable[..., Any],
        context: Any,
        id: str,
    ) -> Any:
        if delete.under_way:
            return original(context, id)
        delete.postponed[id] = lambda: original(context, id)
        return None

    @guard.on(
        resources.NETWORK, events.BEFORE_DELETE, callbacks.EARLY, _Delete
    )
    def _begin(self, delete: _Delete, event: callbacks.Event) -> None:
        delete.begin_attempt()

    @guard.on(resources.NETWORK, events.BEFORE_DELETE, callbacks.LATE, _Delete)
    def _go_ahead(self, delete: _Delete, event: callbacks.Event) -> None:
        delete.under_way, context = True, event.context
        if not delete.postponed:
            return
        with db_api.CONTEXT_WRITER.using(context) as db:
            networks.lock(db, delete.network_id)
            ports = _ports(db, delete.network_id)
            for port in ports:
                if port.floating_ip_id not in delete.postponed:
                    continue
                if not (
                    context.is_admin or port.project_id == context.project_id
                ):
                    # It raises what the delete would, if the caller may not.
                    self._l3.get_floatingip(context, port.floating_ip_id)
                delete.floating_ports.add(port.id)
            self._refuse_for(ports, delete, context)
            _refuse_if_in_evpn(db, delete)
        for delete_floating_ip in delete.postponed.values():
            delete_floating_ip()

    @guard.on(resources.PORT, events.PRECOMMIT_DELETE, during=_Delete)
    def _with_port(self, delete: _Delete, event: callbacks.Event) -> None:
        if event.resource_id in delete.floating_ports:
            self._refuse_if_used(delete, event.context)

    @guard.on(resources.PORT, events.BEFORE_DELETE, during=_Delete)
    def _before_port(self, delete: _Delete, event: callbacks.Event) -> None:
        """Neutron's own test cannot see a port that is not yet committed."""
        is_floating = event.resource_id in delete.floating_ports
        if delete.under_way and not (is_floating or delete.tested_for_dhcp):
            delete.tested_for_dhcp = True
            with db_api.CONTEXT_WRITER.using(event.context):
                self._lock_and_refuse_if_used(delete, event.context)

    @guard.on(resources.PORT, events.AFTER_DELETE, during=_Delete)
    def _after_port(self, delete: _Delete, event: callbacks.Event) -> None:
        delete.deleted_ports.append(event.state)

    # The lock must come before the transaction's first read.
    @guard.on(
        resources.SUBNET, events.PRECOMMIT_DELETE, callbacks.EARLY, _Delete
    )
    def _with_subnet(self, delete: _Delete, event: callbacks.Event) -> None:
        if delete.under_way:
            self._lock_and_refuse_if_used(delete, event.context)

    def _lock_and_refuse_if_used(self, delete: _Delete, context: Any) -> None:
        if not networks.lock_and_rule_out_ports(
            context.session,
            delete.network_id,
            ml2.auto_deleted_owners(),
            delete.evpn_can_refuse,
        ):
            self._refuse_if_used(delete, context)
            _refuse_if_in_evpn(context.session, delete)

    def _refuse_if_used(self, delete: _Delete, context: Any) -> None:
        ports = _ports(context.session, delete.network_id)
        self._refuse_for(ports, delete, context)

    def _refuse_for(
        self, ports: list[sql.Row], delete: _Delete, context: Any
    ) -> None:
        if users := {port.id for port in ports} - delete.floating_ports:
            LOG.info(
                'Network delete %s: refused, port %s uses network %s',
                context.request_id,
                min(users),
                delete.network_id,
            )
            # Stock would have deleted those ports, and so would not name them.
            ml2.refuse_if_in_use(
                self._core, context, delete.network_id, delete.floating_ports
            )


def _refuse_if_in_evpn(db: sql.Connection, delete: _Delete) -> None:
    is_in = networks.is_in_evpn(delete.network_id)
    if delete.evpn_can_refuse and rows.holds(db, is_in):
        error = n_exc.NetworkInUse(net_id=delete.network_id, reason='')
        error.msg = f'Network {delete.network_id} is still in an EVPN.'
        raise error


def _ports(db: sql.Connection, network_id: str) -> list[sql.Row]:
    owners = ml2.auto_deleted_owners()
    return networks.ports_with_floating_ips(db, network_id, owners)
