"""An attach that fails leaves no half of an interface, and takes no port.

Neutron tests that a port is free in one transaction, and claims it in
another. After an error it blanks the port's device, whoever has it, and keeps
the port's routerports row and a distributed router's SNAT port.
"""

from __future__ import annotations

from typing import Any, Callable

from neutron_lib import constants
from neutron_lib import exceptions as n_exc
from neutron_lib.api.definitions import portbindings
from neutron_lib.callbacks import events
from neutron_lib.callbacks import resources
from oslo_log import log as logging
from oslo_utils import excutils

from neutron_consistency.compat import callbacks
from neutron_consistency.compat import l3 as l3_compat
from neutron_consistency.compat import seams
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.guards.engine import guard
from neutron_consistency.guards.engine import request

LOG = logging.getLogger(__name__)


class _Attach:
    def __init__(self, router_id: str, port_id: object) -> None:
        self.router_id = router_id
        # This is None if the request names a subnet.
        self.port_id = port_id and str(port_id).lower()
        self.lost_host = ''
        self.has_claimed = False
        self.may_have_linked = False
        self.snat_ports: list[dict[str, Any]] = []


class InterfaceGuard(guard.Guard):
    name, option = 'router-interface', 'guard_router_interface'
    calls = seams.public(seams.CORE, 'get_ports', 'delete_port')

    @guard.at(
        l3_compat.method(
            'add_router_interface',
            'router_id',
            'interface_info',
            may_take=seams.ANY,
        )
    )
    def _attach(
        self,
        original: Callable[..., Any],
        context: Any,
        router_id: str,
        interface_info: Any = None,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        body = interface_info if isinstance(interface_info, dict) else {}
        attach = _Attach(router_id, body.get('port_id'))
        refusal = callbacks.unwrapped(n_exc.PortInUse)
        try:
            with request.during(attach), refusal:
                return original(
                    context, router_id, interface_info, *args, **kwargs
                )
        except Exception:
            with excutils.save_and_reraise_exception():
                for port in attach.snat_ports:
                    self._delete_snat_port(context, port)

    @guard.on(resources.PORT, events.BEFORE_UPDATE, callbacks.EARLY, _Attach)
    def _before_update(self, attach: _Attach, event: callbacks.Event) -> None:
        """Keep Neutron's revert of a failed claim from changing the port."""
        is_revert = event.state.get('device_id') == ''
        is_named = event.previous['id'] == attach.port_id
        if is_named and is_revert and not attach.has_claimed:
            del event.state['device_id']
            event.state.pop('device_owner', None)
        elif is_named and is_revert and attach.lost_host:
            # Another request may have bound the port since.
            host = event.previous[portbindings.HOST_ID] or attach.lost_host
            event.state[portbindings.HOST_ID] = host

    @guard.on(resources.PORT, events.PRECOMMIT_UPDATE, during=_Attach)
    def _with_update(self, attach: _Attach, event: callbacks.Event) -> None:
        """Test that the port is still free, in the transaction that claims it.

        The port's revision number makes this test and its write one.
        """
        port, asked = event.previous, event.payload.request_body
        if port['id'] != attach.port_id or 'device_id' not in asked:
            return
        ours = attach.router_id if attach.has_claimed else ''
        if port['device_id'].lower() not in ('', ours.lower()):
            LOG.info(
                'Router interface %s: refused, another request took port %s',
                event.context.request_id,
                port['id'],
            )
            raise n_exc.PortInUse(
                net_id=port['network_id'],
                port_id=port['id'],
                device_id=port['device_id'],
            )
        if attach.may_have_linked and not asked['device_id']:
            _delete_link(event.context, attach.router_id, port['id'])

    @guard.on(resources.ROUTER_INTERFACE, events.BEFORE_CREATE, during=_Attach)
    def _before_link(self, attach: _Attach, event: callbacks.Event) -> None:
        attach.may_have_linked = True

    @guard.on(resources.PORT, events.AFTER_UPDATE, during=_Attach)
    def _after_update(self, attach: _Attach, event: callbacks.Event) -> None:
        before, after = event.previous, event.state
        is_named = after['id'] == attach.port_id
        if is_named and before['device_id'] != after['device_id']:
            attach.has_claimed = bool(after['device_id'])
            # ML2 unbinds a port that a distributed router claims.
            if not after[portbindings.HOST_ID]:
                attach.lost_host = before[portbindings.HOST_ID]

    @guard.on(resources.PORT, events.AFTER_CREATE, during=_Attach)
    def _after_create(self, attach: _Attach, event: callbacks.Event) -> None:
        if event.state['device_owner'] == constants.DEVICE_OWNER_ROUTER_SNAT:
            attach.snat_ports.append(event.state)

    def _delete_snat_port(self, context: Any, made: dict[str, Any]) -> None:
        undo = request.Compensation('Router interface', context)
        with undo.step(f'delete SNAT port {made["id"]}') as admin:
            filters = {
                name: [made[name]] for name in ('network_id', 'device_id')
            }
            ports = {p['id']: p for p in self._core.get_ports(admin, filters)}
            snat = ports.pop(made['id'], None)
            if snat and not any(_serves(snat, p) for p in ports.values()):
                self._core.delete_port(admin, snat['id'], l3_port_check=False)
                undo.log(f'deleted SNAT port {snat["id"]}')


def _serves(snat: dict[str, Any], port: dict[str, Any]) -> bool:
    ours, its = (
        {ip['subnet_id'] for ip in each['fixed_ips']} for each in (snat, port)
    )
    is_interface = port['device_owner'] in constants.ROUTER_INTERFACE_OWNERS
    return is_interface and bool(ours & its)


def _delete_link(context: Any, router_id: str, port_id: str) -> None:
    link = rows.matching(t.router_ports, router_id=router_id, port_id=port_id)
    # A delete that finds no row would lock a gap, and so delay others.
    if context.session.execute(t.router_ports.select().where(link)).first():
        context.session.execute(t.router_ports.delete().where(link))
        LOG.info(
            'Router interface %s: took port %s off router %s again',
            context.request_id,
            port_id,
            router_id,
        )
