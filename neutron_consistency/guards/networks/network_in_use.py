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
from neutron_consistency.db.neutron import networks
from neutron_consistency.guards.engine import request
from neutron_consistency.guards.networks import metadata_port

LOG = logging.getLogger(__name__)


class _Delete:
    def __init__(self, network_id: str) -> None:
        self.network_id = network_id
        self.deleted_ports: list[dict[str, Any]] = []
        self.begin_attempt()

    def begin_attempt(self) -> None:
        # The floating IPs that Neutron wants to delete, each with that call.
        self.postponed: dict[str, Callable[[], None]] = {}
        self.floating_ports: set[str] = set()
        # Until then, other subscribers may remove ports of their own.
        self.under_way = False
        self.tested_for_dhcp = False


class NetworkInUseGuard:
    def __init__(self, core: Any, l3: Any) -> None:
        self._core, self._l3 = core, l3
        self._running: request.Running[_Delete] = request.Running()

    def install(self) -> None:
        self._neutrons_test = ml2.in_use_test(self._core)
        by_id = ('context', 'id')
        if self._l3 is not None:
            l3_compat.require_neutrons(self._l3, 'delete_floatingip')
            seams.wrap(self._l3, 'delete_floatingip', by_id, self._postpone)
        seams.wrap(self._core, 'delete_network', by_id, self._delete)

        on, network = self._running.subscribe, resources.NETWORK
        on(self._begin, network, events.BEFORE_DELETE, callbacks.EARLY)
        on(self._go_ahead, network, events.BEFORE_DELETE, callbacks.LATE)
        on(self._before_port, resources.PORT, events.BEFORE_DELETE)
        on(self._with_port, resources.PORT, events.PRECOMMIT_DELETE)
        on(self._after_port, resources.PORT, events.AFTER_DELETE)
        # The lock must come before the transaction's first read.
        subnet = resources.SUBNET
        on(self._with_subnet, subnet, events.PRECOMMIT_DELETE, callbacks.EARLY)

    def _delete(
        self, original: Callable[..., Any], context: Any, id: str
    ) -> Any:
        delete = _Delete(id)
        refusal = callbacks.unwrapped(n_exc.NetworkInUse)
        try:
            with self._running.during(delete), refusal:
                return original(context, id)
        except Exception:
            with excutils.save_and_reraise_exception():
                metadata_port.restore(
                    self._core, context, delete.deleted_ports
                )

    def _postpone(
        self, original: Callable[..., Any], context: Any, id: str
    ) -> Any:
        delete = self._running.state
        if not delete or delete.under_way:
            return original(context, id)
        delete.postponed[id] = lambda: original(context, id)
        return None

    def _begin(self, delete: _Delete, event: callbacks.Event) -> None:
        delete.begin_attempt()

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
        for delete_floating_ip in delete.postponed.values():
            delete_floating_ip()

    def _with_port(self, delete: _Delete, event: callbacks.Event) -> None:
        if event.resource_id in delete.floating_ports:
            self._refuse_if_used(delete, event.context)

    def _before_port(self, delete: _Delete, event: callbacks.Event) -> None:
        """Neutron's own test cannot see a port that is not yet committed."""
        is_floating = event.resource_id in delete.floating_ports
        if delete.under_way and not (is_floating or delete.tested_for_dhcp):
            delete.tested_for_dhcp = True
            with db_api.CONTEXT_WRITER.using(event.context):
                self._lock_and_refuse_if_used(delete, event.context)

    def _after_port(self, delete: _Delete, event: callbacks.Event) -> None:
        delete.deleted_ports.append(event.state)

    def _with_subnet(self, delete: _Delete, event: callbacks.Event) -> None:
        if delete.under_way:
            self._lock_and_refuse_if_used(delete, event.context)

    def _lock_and_refuse_if_used(self, delete: _Delete, context: Any) -> None:
        if not networks.lock_and_rule_out_ports(
            context.session, delete.network_id, ml2.auto_deleted_owners()
        ):
            self._refuse_if_used(delete, context)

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
            self._neutrons_test(
                context, delete.network_id, delete.floating_ports
            )


def _ports(db: sql.Connection, network_id: str) -> list[sql.Row]:
    owners = ml2.auto_deleted_owners()
    return networks.ports_with_floating_ips(db, network_id, owners)
