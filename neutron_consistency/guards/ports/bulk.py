"""A bulk port create is all or nothing.

ML2 reserves each address in a transaction of its own, creates all the ports
in another, and then tells the drivers port by port. It publishes no event
when any of that fails, so the call itself is wrapped. Making it a single
transaction is no cure: one address collision would restart the whole bulk.
"""

from __future__ import annotations

from typing import Any, Callable

import netaddr
from neutron_lib import exceptions as n_exc
from neutron_lib.api import validators
from neutron_lib.api.definitions import ip_allocation
from neutron_lib.callbacks import events
from neutron_lib.callbacks import resources
from oslo_log import log as logging
from oslo_utils import excutils

from neutron_consistency.compat import callbacks
from neutron_consistency.compat import ml2
from neutron_consistency.compat import seams
from neutron_consistency.compat import sessions
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import reservations
from neutron_consistency.guards.engine import guard
from neutron_consistency.guards.engine import request
from neutron_consistency.guards.ports import bulk_rollback

LOG = logging.getLogger(__name__)


class _Bulk:
    """This is what one request has done, over all of Neutron's retries."""

    def __init__(self, items: list[dict[str, Any]]) -> None:
        self.items = items
        # These ids come from the events and not from the request, so they are
        # surely ours.
        self.port_ids: list[str] = []
        self.as_committed: dict[str, bulk_rollback.PortRows] = {}
        # note_ports() will run when this session commits.
        self.watched_session: Any = None
        self.committed = False
        self.handed_back: list[dict[str, str]] = []

    @property
    def addresses(self) -> set[reservations.Address]:
        ips = [ip for item in self.items for ip in ml2.reservations(item)]
        return {
            reservations.Address(ip['subnet_id'], str(ip['ip_address']))
            for ip in ips + self.handed_back
        }

    def note_ports(self, db: sql.Connection) -> None:
        self.watched_session = None
        for id, rows in bulk_rollback.read_ports(db, self.port_ids).items():
            self.as_committed.setdefault(id, rows)


class BulkGuard(guard.Guard):
    name, option = 'bulk-ports', 'guard_bulk_ports'
    is_required = True
    calls = seams.public(seams.CORE, 'delete_port')

    def __init__(self, server: guard.Server) -> None:
        super().__init__(server)
        internal_ipam = deployment.has_internal_ipam(server.conf)
        self._is_verified = False
        self._fence = (
            internal_ipam and server.conf.consistency.fence_reservations
        )
        self._rollback = bulk_rollback.Rollback(server.core, internal_ipam)

    def names(self) -> list[str]:
        return [self.name, 'fence'] if self._fence else [self.name]

    @guard.at(
        seams.Method(seams.CORE, 'create_port_bulk', ('context', 'ports'))
    )
    def _create(
        self, original: Callable[..., Any], context: Any, ports: Any
    ) -> Any:
        bulk = _Bulk(ports['ports'])
        _refuse_repeated_macs(context, bulk.items)
        for item in bulk.items:
            ml2.reset_reservations(item)

        try:
            with request.during(bulk):
                created = original(context, ports)
        except Exception:
            with excutils.save_and_reraise_exception():
                self._undo(context, bulk)

        # Where a retry draws new ids, an earlier attempt may have committed.
        returned = {port['id'] for port in created}
        self._rollback.delete_ports(
            context, set(bulk.port_ids) - returned, bulk.as_committed
        )
        self._verify(context, bulk, created)
        return created

    def _verify(
        self, context: Any, bulk: _Bulk, created: list[dict[str, Any]]
    ) -> None:
        """Use a served bulk to test that we see its ports and reservations."""
        has_addresses = any(port['fixed_ips'] for port in created)
        if not {port['id'] for port in created} <= set(bulk.port_ids):
            unseen = 'ports'
        elif not has_addresses:
            return
        elif ml2.reserves_first(self._server) and not bulk.addresses:
            unseen = 'reservations'
        else:
            if not self._is_verified:
                self._server.on_bulk_verdict(True)
            self._is_verified = True
            return
        LOG.error(
            'Bulk %s: the bulk guard and its fence have stopped: this Neutron '
            "does not show them a bulk's %s. Upgrade neutron-consistency.",
            context.request_id,
            unseen,
        )
        self._is_verified = False
        self._server.on_bulk_verdict(False)

    def _undo(self, context: Any, bulk: _Bulk) -> None:
        # Look for ports even with no word of a commit: its answer may be lost.
        found = self._rollback.delete_ports(
            context, set(bulk.port_ids), bulk.as_committed
        )
        # A committed port's address goes with the port. Releasing it here as
        # well would take it from its next owner.
        if not (found or bulk.committed):
            self._rollback.release(context, bulk.addresses)

    @guard.at(ml2.BULK_CLEAN_UP, during=_Bulk)
    def _defer_clean_up(
        self, bulk: _Bulk, original: Any, context: Any, port: Any, ips: Any
    ) -> None:
        """ML2 would release addresses even if their ports have committed."""
        bulk.handed_back.extend(ips or [])

    @guard.on(resources.PORT, events.PRECOMMIT_CREATE, during=_Bulk)
    def _on_insert(self, bulk: _Bulk, event: callbacks.Event) -> None:
        port = event.state
        if not ml2.is_from_bulk(port):
            return
        bulk.port_ids.append(port.id)
        # A retry may give the same port another address.
        bulk.as_committed.pop(port.id, None)
        if port.ip_allocation == ip_allocation.IP_ALLOCATION_DEFERRED:
            # ML2 never saves this, so binding the port gave it no address.
            port.db_obj.ip_allocation = port.ip_allocation
        if bulk.watched_session is not event.context.session:
            bulk.watched_session = event.context.session
            sessions.before_commit(bulk.watched_session, bulk.note_ports)
        # Where there is a fence, each attempt starts with the same port.
        if self._fence and port.id == bulk.port_ids[0]:
            _fence(event.context, bulk.addresses)

    @guard.on(resources.PORT, events.AFTER_CREATE, during=_Bulk)
    def _on_commit(self, bulk: _Bulk, event: callbacks.Event) -> None:
        if event.resource_id in bulk.port_ids:
            bulk.committed = True


def _fence(context: Any, addresses: set[reservations.Address]) -> None:
    if not addresses:
        return
    rows = reservations.locate(context.session, addresses)
    for row in reservations.fence(context.session, rows):
        LOG.warning(
            'Bulk %s: %s in subnet %s was released meanwhile; reserved it '
            'again',
            context.request_id,
            row.ip_address,
            row.subnet_id,
        )


def _refuse_repeated_macs(context: Any, items: list[dict[str, Any]]) -> None:
    """ML2 would take the duplicate for a race, and retry for minutes."""
    seen = set()
    for item in items:
        mac = item['port'].get('mac_address')
        if not validators.is_attr_set(mac):
            continue
        network_id = item['port']['network_id']
        key = (network_id.lower(), netaddr.EUI(mac))
        if key in seen:
            LOG.info(
                'Bulk %s: refused, MAC address %s is repeated in network %s',
                context.request_id,
                mac,
                network_id,
            )
            raise n_exc.MacAddressInUse(net_id=network_id, mac=mac)
        seen.add(key)
