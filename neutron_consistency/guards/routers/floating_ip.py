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
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.guards.engine import guard
from neutron_consistency.guards.engine import request
from neutron_consistency.guards.engine import rivals


class _Create:
    def __init__(self, registration: rivals.Registration) -> None:
        self.registration = registration
        # Each of Neutron's retries draws a new id.
        self.ids: list[str] = []


class FloatingIpGuard(guard.Guard):
    name, option = 'floatingip-create', 'guard_floatingip_create'
    calls = seams.public(seams.L3, 'get_floatingips', 'delete_floatingip')

    @guard.on(resources.FLOATING_IP, events.PRECOMMIT_CREATE, during=_Create)
    def _on_insert(self, create: _Create, event: callbacks.Event) -> None:
        id = event.resource_id
        create.ids.append(id)
        create.registration.add(event.context.session, t.floating_ips, id)

    @guard.on(resources.FLOATING_IP, events.PRECOMMIT_UPDATE)
    def _on_update(self, event: callbacks.Event) -> None:
        id = event.previous['id']
        rivals.overrule(event.context.session, t.floating_ips, id)

    @guard.at(
        l3_compat.method('create_floatingip', 'floatingip', may_take=seams.ANY)
    )
    def _create(
        self,
        original: Callable[..., Any],
        context: Any,
        floatingip: Any,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        port_id = floatingip['floatingip'].get('port_id')
        with rivals.registration(context) as registration:
            create = _Create(registration)
            try:
                with request.during(create):
                    created = original(context, floatingip, *args, **kwargs)
                create.ids = [id for id in create.ids if id != created['id']]
                return created
            finally:
                for id in create.ids:
                    self._delete(context, id, port_id)

    def _delete(self, context: Any, id: str, port_id: str | None) -> None:
        undo = request.Compensation('Floating IP create', context)
        with undo.step(f'delete floating IP {id}') as admin:
            for left in self._l3.get_floatingips(admin, {'id': [id]}):
                # A port forwarding sets the router, and no port.
                is_forwarded = left['router_id'] and not left['port_id']
                its_port = (left['port_id'] or '').lower()
                if is_forwarded or its_port not in ('', str(port_id).lower()):
                    undo.log(f'kept floating IP {id}: another request uses it')
                    return
                rivals.require_none(admin, id)
                self._l3.delete_floatingip(admin, id)
                undo.log(f'deleted floating IP {id}')
