"""Records how servers' ports are born and claimed.

The statements run in the request's own transaction, so the history is exactly
as true as the port, and costs no commit.
"""

from __future__ import annotations

import time
from typing import Any

from neutron_lib.api.definitions import portbindings
from neutron_lib.callbacks import events
from neutron_lib.callbacks import resources
from oslo_log import log as logging

from neutron_consistency.common import constants
from neutron_consistency.compat import callbacks
from neutron_consistency.compat import ml2
from neutron_consistency.db.neutron import server_ports
from neutron_consistency.db.own import port_history
from neutron_consistency.db.own import tables
from neutron_consistency.guards.engine import guard
from neutron_consistency.guards.engine import own_table

LOG = logging.getLogger(__name__)

_SECONDS_BETWEEN_WARNINGS = 3600


class Recorder(guard.Guard):
    name, option = 'port-history', 'record_port_history'
    is_required = True

    def __init__(self, server: guard.Server) -> None:
        super().__init__(server)
        nova_users = server.conf.consistency.nova_users
        self._nova_users = {user.strip().lower() for user in nova_users}
        self._quiet_until = 0.0
        self._table = own_table.OwnTable(tables.port_events, self._warn)

    @guard.on(resources.PORT, events.PRECOMMIT_CREATE, callbacks.LATE)
    def _on_create(self, event: callbacks.Event) -> None:
        port = event.state
        # Nova creates its ports one by one, with nothing but a device_id.
        if ml2.is_from_bulk(port) or port['device_owner'] or _host(port):
            return
        if _is_tracked(port):
            self._add(event.context, port, port_history.BORN)

    @guard.on(resources.PORT, events.PRECOMMIT_UPDATE, callbacks.LATE)
    def _on_update(self, event: callbacks.Event) -> None:
        old, new = event.payload.states[0], event.payload.desired_state
        same_device = old['device_id'] == new['device_id']
        if _is_tracked(new) and new['device_owner']:
            if not (same_device and _is_tracked(old)):
                self._add(event.context, new, port_history.SUPPLIED)
            elif not old['device_owner']:
                self._add(event.context, new, port_history.CLAIMED)
            elif _host(new) and not _host(old):
                self._add(event.context, new, port_history.BOUND)
        elif (_is_tracked(old) or _is_tracked(new)) and not (
            same_device and old['device_owner'] == new['device_owner']
        ):
            # A new use clears the history too. The last use may have ended on
            # a host without the plugin, and its events must not count for this
            # one.
            self._end_use(event.context, old, new)

    def _end_use(
        self, context: Any, old: dict[str, Any], new: dict[str, Any]
    ) -> None:
        """Erase the port's history, if Nova or an admin has released it.

        A member's new label takes no port away from its server.
        """
        is_released = not (new['device_owner'] or _host(new))
        if self.is_nova(context) or (is_released and context.is_admin):
            self._table.run(context, port_history.erase, old['id'])
            return
        self._table.run(context, port_history.erase_origin, old['id'])
        if _is_tracked(old) and old['device_owner']:
            self._add(context, old, port_history.RELABELLED)

    @guard.on(resources.PORT, events.PRECOMMIT_DELETE, callbacks.LATE)
    def _on_delete(self, event: callbacks.Event) -> None:
        if _is_tracked(event.state):
            self._table.run(
                event.context, port_history.erase, event.state['id']
            )

    def _add(self, context: Any, port: dict[str, Any], kind: str) -> None:
        statement = port_history.add(
            port['id'],
            kind=kind,
            device_id=port['device_id'],
            host=_host(port),
            request_id=context.global_request_id,
            by_nova=self.is_nova(context),
        )
        self._table.run(context, lambda db: db.execute(statement))

    def is_nova(self, context: Any) -> bool:
        """Return whether Nova has sent the request.

        A name is not enough: any domain may have a user called nova.
        """
        # We may share Nova's user, and an undo must not make evidence.
        if (context.global_request_id or '').startswith(constants.OUR_REQUEST):
            return False
        callers = (
            (context.user_name, context.user_id, context.roles),
            (
                context.service_user_name,
                context.service_user_id,
                context.service_roles,
            ),
        )
        return any(
            self._nova_users
            & {(name or '').lower(), (id or '').lower()} - {''}
            and {'admin', 'service'} & {role.lower() for role in roles}
            for name, id, roles in callers
        )

    def _warn(self, cause: object) -> None:
        if time.monotonic() >= self._quiet_until:
            self._quiet_until = time.monotonic() + _SECONDS_BETWEEN_WARNINGS
            LOG.warning(
                'Port history is not being recorded. Has '
                '"neutron-db-manage upgrade heads" been run? %s',
                cause,
            )


def _is_tracked(port: dict[str, Any]) -> bool:
    return server_ports.names_a_server(port['device_owner'], port['device_id'])


def _host(port: dict[str, Any]) -> str:
    host = port.get(portbindings.HOST_ID)
    return host if isinstance(host, str) else ''
