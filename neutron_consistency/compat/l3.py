"""The private parts of the L3 plugins that the guards rely on."""

from __future__ import annotations

import contextlib
import inspect
import types
from typing import Any

from neutron.db import l3_db
from neutron.objects.qos import policy as qos_policy
from neutron_lib import constants
from neutron_lib.callbacks import events
from neutron_lib.callbacks import registry
from neutron_lib.callbacks import resources
from neutron_lib.db import api as db_api

from neutron_consistency.compat import seams


def is_neutrons(plugins: seams.Plugins) -> bool:
    return isinstance(plugins.l3, l3_db.L3_NAT_dbonly_mixin)


def has_several_gateways(plugins: seams.Plugins) -> bool:
    return hasattr(plugins.l3, 'add_external_gateways')


def method(name: str, *takes: str, **how: Any) -> seams.Method:
    """Return the seam of a request, in one of Neutron's own L3 plugins."""
    parameters = ('context', *takes)
    return seams.Method(seams.L3, name, parameters, only_neutrons=True, **how)


ROUTER_DELETE = seams.Method(seams.L3, 'delete_router', ('context', 'id'))
# The step between a gateway's validation and its new port.
GATEWAY_REMOVAL = seams.Method(
    seams.L3,
    '_delete_current_gw_port',
    ('context', 'router_id', 'router', 'new_network_id'),
    seams.ANY,
)
# It gives one router an address of a new subnet. It moved to L3 in 25.
GATEWAY_EXTENSION = seams.Method(
    (seams.CORE, seams.L3),
    '_update_router_gw_port',
    ('context', 'router_id', 'network', 'subnet'),
    needed=is_neutrons,
)
FIRST_GATEWAY_STEP = seams.Method(
    seams.L3,
    '_update_router_gw_info',
    ('context', 'router_id', 'info'),
    seams.ANY,
    needed=has_several_gateways,
)
FURTHER_GATEWAY_REMOVAL = seams.Method(
    seams.L3,
    '_delete_extra_gw_port',
    ('context', 'router_id', 'gw_port_id'),
    needed=has_several_gateways,
)
# A router's delete begins with it.
ALL_GATEWAYS_REMOVAL = seams.Method(
    seams.L3,
    '_remove_all_gateways',
    ('context', 'router_id'),
    needed=has_several_gateways,
)
FLOATING_IP_TEST = seams.Name(
    seams.L3, 'router_gw_port_has_floating_ips', ('context', 'router_id')
)
UNLINK = seams.Name(
    seams.L3, '_delete_router_gw_port_db', ('context', 'router'), seams.ANY
)
OVERLAP_TEST = seams.Name(
    seams.L3,
    '_check_for_dup_router_subnets',
    ('context',),
    # ovn-router of new releases calls the router router_db.
    (
        'router',
        'router_db',
        'network_id',
        'new_subnets',
        'include_gateway',
        'new_device_owner',
    ),
)
ROUTER_ROW = seams.Name(
    seams.L3, '_get_router', ('context', 'router_id'), seams.ANY
)
POLICY_LOOK_UP = seams.Name(qos_policy.QosPolicy, 'get_policy_obj')


def may_unlink(
    l3: Any, context: Any, router: Any, *args: Any, **kw: Any
) -> bool:
    """Ask other plugins too, such as VPNaaS, in a step that is rolled back."""
    if l3.router_gw_port_has_floating_ips(context.elevated(), router.id):
        return False
    subscribers = registry._get_callback_manager()._callbacks
    if not subscribers[resources.ROUTER_GATEWAY].get(events.BEFORE_DELETE):
        return True  # We skip the step, which is costly.
    is_allowed = False
    with contextlib.suppress(Exception), db_api.CONTEXT_WRITER.using(context):
        copy = context.session.query(type(router)).filter_by(id=router.id)
        l3._delete_router_gw_port_db(context, copy.one(), *args, **kw)
        is_allowed = True
        raise RuntimeError('roll back')
    return is_allowed


def ndp_proxy_switch(router: Any) -> Any:
    """Return a copy of the NDP proxy row that the unlink deletes."""
    row = getattr(router, 'ndp_proxy_state', None)
    if row is None:
        return None
    return type(row)(
        router_id=router.id, enable_ndp_proxy=row.enable_ndp_proxy
    )


def look_up_new_policy(
    context: Any, router: Any, gateway: dict[str, Any]
) -> None:
    """Raise now what Neutron raises for that policy after the move."""
    wanted = gateway.get('qos_policy_id')
    if wanted and wanted != getattr(
        router.qos_policy_binding, 'policy_id', None
    ):
        qos_policy.QosPolicy.get_policy_obj(context, wanted)


def refuse_overlap(
    l3: Any,
    context: Any,
    router_ports: list[Any],
    network_id: str,
    subnets: list[Any],
) -> None:
    """Run Neutron's test for an overlap of a new gateway with these ports."""
    router = types.SimpleNamespace(attached_ports=router_ports)
    known = {
        'context': context,
        'router': router,
        'router_db': router,
        'network_id': network_id,
        'new_subnets': subnets,
        'include_gateway': True,
        'new_device_owner': constants.DEVICE_OWNER_ROUTER_GW,
    }
    test = l3._check_for_dup_router_subnets
    test(*map(known.get, inspect.signature(test).parameters))
