"""The private parts of the L3 plugins that the guards rely on."""

from __future__ import annotations

import types
from typing import Any, Callable

from neutron.db.models import l3 as l3_models
from neutron.objects.qos import policy as qos_policy
from neutron_lib import constants
from neutron_lib.db import api as db_api
import sqlalchemy as sa

from neutron_consistency.common import exceptions
from neutron_consistency.compat import seams
from neutron_consistency.compat import sql

NO_PLUGIN = 'no L3 plugin'
OTHER_PLUGIN = 'another L3 plugin'
_OVERLAP_TEST = '_check_for_dup_router_subnets'


def require_neutrons(l3: Any, method: str) -> None:
    """Another project's code may take other steps, in another order."""
    if l3 is None:
        raise exceptions.CannotGuard(NO_PLUGIN)
    home = getattr(getattr(l3.__class__, method, None), '__module__', '')
    if not home.startswith('neutron.'):
        raise exceptions.CannotGuard(OTHER_PLUGIN)


def wrap_gateway_removal(l3: Any, wrapper: Callable[..., Any]) -> None:
    """Wrap the step between a gateway's validation and its new port.

    The wrapper gets (original, context, router_id, router, new_network_id).
    """
    expected = ('context', 'router_id', 'router', 'new_network_id')
    seams.wrap(l3, '_delete_current_gw_port', expected, wrapper, or_more=True)


def wrap_gateway_extension(
    core: Any, l3: Any, wrapper: Callable[..., Any]
) -> None:
    """Wrap the step that gives one router an address of a new subnet.

    Old releases have it in the core plugin.
    """
    name = '_update_router_gw_port'
    expected = ('context', 'router_id', 'network', 'subnet')
    for owner in (core, l3):
        if hasattr(owner, name):
            seams.wrap(owner, name, expected, wrapper)


def look_up_new_policy(
    context: Any, router: Any, gateway: dict[str, Any]
) -> None:
    """Raise now what Neutron raises for that policy after the move."""
    wanted = gateway.get('qos_policy_id')
    if wanted and wanted != getattr(
        router.qos_policy_binding, 'policy_id', None
    ):
        qos_policy.QosPolicy.get_policy_obj(context, wanted)


def overlap_test(l3: Any) -> Callable[[Any, list[Any], str, list[Any]], None]:
    """Return Neutron's test of a new gateway against a router's ports.

    It takes (context, rows of routerports, network id, its subnets).
    """
    names = seams.parameters(l3, _OVERLAP_TEST)[2:]
    fixed = {
        'include_gateway': True,
        'new_device_owner': constants.DEVICE_OWNER_ROUTER_GW,
    }
    if not set(names) <= {'network_id', 'new_subnets', *fixed}:
        raise exceptions.CannotGuard(f'{_OVERLAP_TEST} has changed')

    def test(
        context: Any, attached: list[Any], network_id: str, subnets: list[Any]
    ) -> None:
        known = {'network_id': network_id, 'new_subnets': subnets, **fixed}
        router = types.SimpleNamespace(attached_ports=attached)
        getattr(l3, _OVERLAP_TEST)(context, router, *map(known.get, names))

    return test


def before_gateway_link(
    handler: Callable[[sql.Connection, Any], None],
) -> None:
    """Call handler(db, router) before a router's new gw_port_id is written.

    Neutron publishes no event in that transaction.
    """

    def listen(mapper: Any, db: sql.Connection, router: Any) -> None:
        if any(sa.inspect(router).attrs.gw_port_id.history.added):
            handler(db, router)

    db_api.sqla_listen(l3_models.Router, 'before_update', listen)
