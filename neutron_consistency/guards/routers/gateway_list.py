"""A refused request for several gateways leaves the router the ones it had.

Neutron adds, moves and removes them one after the other. Here the ports on new
networks are created first, and a removal that is sure to be refused is refused
first. `gateway_list_restore` takes back the rest.
"""

from __future__ import annotations

import contextlib
import copy
from typing import Any, Callable, Iterator

from neutron_lib.callbacks import events
from neutron_lib.callbacks import resources
from neutron_lib.db import api as db_api
from neutron_lib.exceptions import l3 as l3_exc
from oslo_utils import excutils

from neutron_consistency.common import text
from neutron_consistency.compat import callbacks
from neutron_consistency.compat import l3 as l3_compat
from neutron_consistency.compat import seams
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.guards.engine import guard
from neutron_consistency.guards.engine import request
from neutron_consistency.guards.engine import rivals
from neutron_consistency.guards.routers import gateway
from neutron_consistency.guards.routers import gateway_list_restore as restore
from neutron_consistency.guards.routers import gateway_move


class _Request(restore.Changes):
    def __init__(
        self, plugins: seams.Plugins, context: Any, router_id: str
    ) -> None:
        with db_api.CONTEXT_WRITER.using(context) as db:
            super().__init__(router_id, restore.read(db, router_id))
        self.move = gateway_move.Move(plugins, {}, seconds_for_a_rival=0)
        self.to_prepare: list[dict[str, Any]] = []
        self.removes_first_gateway = False
        self.is_whole = False


def _action(verb: str) -> seams.Method:
    return l3_compat.method(
        f'{verb}_external_gateways',
        'router_id',
        'body',
        needed=l3_compat.has_several_gateways,
    )


def _asked(body: Any) -> list[dict[str, Any]] | None:
    """Return the request's gateways, or None if Neutron will refuse them."""
    try:
        infos = copy.deepcopy(body['router']['external_gateways'])
        is_valid = all(text.is_uuid(i['network_id'].lower()) for i in infos)
    except (AttributeError, KeyError, TypeError):
        return None
    return infos if is_valid and isinstance(infos, list) else None


class GatewayList(guard.Part):
    @guard.at(_action('add'))
    def _add_gateways(
        self, original: Any, context: Any, router_id: str, body: Any
    ) -> Any:
        with self._all_or_none(context, router_id, body):
            return original(context, router_id, body)

    @guard.at(_action('update'))
    def _replace_gateways(
        self, original: Any, context: Any, router_id: str, body: Any
    ) -> Any:
        with self._all_or_none(context, router_id, body) as ours:
            if infos := _asked(body):
                ours.move.wanted = infos[0]
                ours.to_prepare = _on_new_networks(ours.before, infos)
            ours.removes_first_gateway = infos == []
            return original(context, router_id, body)

    @guard.at(_action('remove'))
    def _remove_gateways(
        self, original: Any, context: Any, router_id: str, body: Any
    ) -> Any:
        with self._all_or_none(context, router_id, body) as ours:
            if (first := ours.before.first) and (infos := _asked(body)):
                ours.removes_first_gateway = any(map(first.is_named, infos))
            return original(context, router_id, body)

    @guard.at(l3_compat.ROUTER_DELETE)
    def _delete_router(self, original: Any, context: Any, id: str) -> Any:
        """Set the gateways again if a new interface stops the delete."""
        if not l3_compat.has_several_gateways(self._server):
            return original(context, id)
        with self._all_or_none(context, id, None):
            return original(context, id)

    @contextlib.contextmanager
    def _all_or_none(
        self, context: Any, router_id: str, body: Any
    ) -> Iterator[_Request]:
        with rivals.registered(context, t.routers, router_id):
            ours = _Request(self._server, context, router_id.lower())
            ours.asked_policies = {
                str(info.get('qos_policy_id')).lower()
                for info in _asked(body) or ()
            }
            try:
                with request.during(ours), ours.move.running(context):
                    yield ours
            except Exception:
                with excutils.save_and_reraise_exception():
                    if ours.has_begun and not ours.is_whole:
                        restore.Restore(self._server, context, ours).run()

    @guard.at(l3_compat.FIRST_GATEWAY_STEP, during=_Request)
    def _before_first_gateway(
        self,
        ours: _Request,
        original: Callable[..., Any],
        context: Any,
        *args: Any,
        **kwargs: Any,
    ) -> Any:
        """Create the further ports, now that Neutron has allowed them."""
        ours.has_begun = True
        while ours.to_prepare:
            info = ours.to_prepare.pop(0)
            ours.move.prepare_further(context, ours.router_id, info)
        return original(context, *args, **kwargs)

    @guard.at(gateway.PORT_CREATE, during=_Request)
    def _before_link(
        self,
        ours: _Request,
        original: Callable[..., Any],
        context: Any,
        port: Any,
    ) -> Any:
        """A rival that was served before a port's link cannot rely on it."""
        created = original(context, port)
        with db_api.CONTEXT_WRITER.using(context) as db:
            if rivals.renew(db, ours.router_id):
                ours.start_from(restore.read(db, ours.router_id))
        return created

    @guard.at(l3_compat.FURTHER_GATEWAY_REMOVAL, during=_Request)
    def _before_further_removal(
        self,
        ours: _Request,
        original: Callable[..., Any],
        context: Any,
        router_id: str,
        gw_port_id: str,
    ) -> Any:
        """Refuse early if a floating IP needs the first gateway.

        Neutron removes the first gateway last, and may refuse that.
        """
        first, is_untested = ours.before.first, ours.removes_first_gateway
        ours.removes_first_gateway = False
        if (
            first
            and is_untested
            and self._l3.router_gw_port_has_floating_ips(
                context.elevated(), router_id
            )
        ):
            raise l3_exc.RouterExternalGatewayInUseByFloatingIp(
                router_id=router_id, net_id=first.network_id
            )
        return original(context, router_id, gw_port_id)

    @guard.on(
        resources.PORT,
        events.PRECOMMIT_DELETE,
        callbacks.EARLY,
        restore.FurtherPortDelete,
    )
    def _stop_for_rival(
        self, delete: restore.FurtherPortDelete, event: callbacks.Event
    ) -> None:
        """Test in the delete's transaction, so that no rival gets between."""
        rivals.require_none(event.context, delete.router_id)

    @guard.at(gateway.ROUTER_STEP, during=_Request)
    @guard.at(gateway.GATEWAY_STEP, during=_Request)
    def _note_step(self, ours: _Request, event: callbacks.Event) -> None:
        if event.state.id == ours.router_id:
            ours.old_info = ours.old_info or event.previous[restore.GATEWAY]
            ours.written_snat.add(event.state.enable_snat)

    @guard.on(resources.PORT, events.AFTER_CREATE, during=_Request)
    def _note_create(self, ours: _Request, event: callbacks.Event) -> None:
        ours.has_begun = True
        ours.created.add(event.state['id'])

    @guard.on(resources.PORT, events.AFTER_UPDATE, during=_Request)
    @guard.on(resources.PORT, events.AFTER_DELETE, during=_Request)
    def _note_change(self, ours: _Request, event: callbacks.Event) -> None:
        ours.has_begun = True
        ips = event.state['fixed_ips']
        ours.changed[event.state['id']] = {ip['ip_address'] for ip in ips}

    @guard.on(resources.ROUTER, events.AFTER_UPDATE, callbacks.EARLY, _Request)
    def _note_end(self, ours: _Request, event: callbacks.Event) -> None:
        """If OVN fails now, it would also refuse the old gateways' ports."""
        ours.is_whole |= event.resource_id.lower() == ours.router_id


def _on_new_networks(
    before: restore.Gateways, infos: list[dict[str, Any]]
) -> list[dict[str, Any]]:
    """Further gateways for which Neutron is sure to create a port."""
    seen = {port.network_id for port in before.ports.values()}
    seen.add(infos[0]['network_id'].lower())
    found: dict[str, dict[str, Any]] = {}
    for info in infos[1:]:
        found.setdefault(info['network_id'].lower(), info)
    return [info for id, info in found.items() if id not in seen]
