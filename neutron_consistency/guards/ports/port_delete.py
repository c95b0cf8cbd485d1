"""A port whose delete is refused keeps its port forwardings.

Neutron tells the backend that they are gone before it asks the drivers about
the port. A refusal rolls their rows back, and the backend hears nothing of it.
"""

from __future__ import annotations

from typing import Any, Callable

from neutron_lib.callbacks import events
from neutron_lib.callbacks import resources
from neutron_lib.db import api as db_api
from neutron_lib.plugins import constants
from neutron_lib.plugins import directory
from oslo_utils import excutils

from neutron_consistency.compat import callbacks
from neutron_consistency.compat import seams
from neutron_consistency.compat import sessions
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.guards.engine import guard
from neutron_consistency.guards.engine import request


class _Delete:
    has_begun = False


class PortDeleteGuard(guard.Guard):
    name, option = 'port-delete', 'guard_port_delete'

    @guard.at(
        seams.Method(seams.CORE, 'delete_port', ('context', 'id'), seams.ANY)
    )
    def _delete(
        self,
        original: Callable[..., Any],
        context: Any,
        id: str,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        delete = _Delete()
        try:
            with request.during(delete):
                return original(context, id, *args, **kwargs)
        except Exception:
            with excutils.save_and_reraise_exception():
                # An outer transaction still holds the rows.
                if delete.has_begun and not sessions.in_transaction(context):
                    _announce_forwardings(context, id)

    @guard.on(
        resources.PORT, events.PRECOMMIT_DELETE, callbacks.EARLY, _Delete
    )
    def _begin(self, delete: _Delete, event: callbacks.Event) -> None:
        delete.has_begun = True


def _announce_forwardings(context: Any, port_id: str) -> None:
    """Send an empty update of each, so that the backend writes it again."""
    plugin = directory.get_plugin(constants.PORTFORWARDING)
    if not plugin:
        return
    undo = request.Compensation('Port delete', context)
    table = t.port_forwardings
    its = rows.matching(table, internal_neutron_port_id=port_id)
    with undo.step(f'restore the port forwardings of port {port_id}') as admin:
        with db_api.CONTEXT_WRITER.using(admin) as db:
            forwardings = db.execute(sql.select(table).where(its)).fetchall()
        for each in forwardings:
            plugin.update_floatingip_port_forwarding(
                admin, each.id, each.floatingip_id, {'port_forwarding': {}}
            )
            undo.log(f'restored port forwarding {each.id}')
