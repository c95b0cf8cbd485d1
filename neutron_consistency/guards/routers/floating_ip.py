"""A floating IP create that fails leaves no floating IP.

Neutron commits it, then writes its id into its port and tells the backend,
and takes nothing back if one of those steps fails.
"""

from __future__ import annotations

from typing import Any, Callable

from neutron_lib.callbacks import events
from neutron_lib.callbacks import resources

from neutron_consistency.compat import callbacks
from neutron_consistency.compat import l3 as l3_compat
from neutron_consistency.compat import seams
from neutron_consistency.guards.engine import request


class FloatingIpGuard:
    def __init__(self, l3: Any) -> None:
        self._l3 = l3
        # The ids of all attempts: each of Neutron's retries draws a new one.
        self._running: request.Running[list[str]] = request.Running()

    def install(self) -> None:
        name, expected = 'create_floatingip', ('context', 'floatingip')
        l3_compat.require_neutrons(self._l3, name)
        seams.wrap(self._l3, name, expected, self._create, or_more=True)
        self._running.subscribe(
            self._on_insert, resources.FLOATING_IP, events.PRECOMMIT_CREATE
        )

    def _on_insert(self, ids: list[str], event: callbacks.Event) -> None:
        ids.append(event.resource_id)

    def _create(
        self,
        original: Callable[..., Any],
        context: Any,
        floatingip: Any,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        port_id = floatingip['floatingip'].get('port_id')
        ids: list[str] = []
        try:
            with self._running.during(ids):
                created = original(context, floatingip, *args, **kwargs)
            ids = [id for id in ids if id != created['id']]
            return created
        finally:
            for id in ids:
                self._delete(context, id, port_id)

    def _delete(self, context: Any, id: str, port_id: str | None) -> None:
        undo = request.Compensation('Floating IP create', context)
        with undo.step(f'delete floating IP {id}') as admin:
            for left in self._l3.get_floatingips(admin, {'id': [id]}):
                # A port forwarding sets the router, and no port.
                is_forwarded = left['router_id'] and not left['port_id']
                if is_forwarded or left['port_id'] not in (None, port_id):
                    undo.log(f'kept floating IP {id}: another request uses it')
                    return
                self._l3.delete_floatingip(admin, id)
                undo.log(f'deleted floating IP {id}')
