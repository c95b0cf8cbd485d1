"""The private parts of ML2 that the guards rely on, each verified first."""

from __future__ import annotations

import re
from typing import Any, Callable

from neutron.common import _constants
from neutron.db import db_base_plugin_v2
from neutron.plugins.ml2 import db as ml2_db
from neutron.plugins.ml2 import plugin as ml2_plugin
from neutron_lib import exceptions as n_exc
from neutron_lib.callbacks import events
from neutron_lib.callbacks import registry
from neutron_lib.callbacks import resources

from neutron_consistency.common import exceptions
from neutron_consistency.compat import seams

_GUARDED = '_neutron_consistency_guarded'
_ID_LIST = re.compile(r'[-0-9a-f]{36}(,[-0-9a-f]{36})+')
_RESERVATIONS = 'ipams'
_SEGMENT_CHECK = '_prevent_segment_delete_with_port_bound'


def require_ml2(core: Any) -> None:
    if not isinstance(core, ml2_plugin.Ml2Plugin):
        kind = core.__class__  # the directory hands out weak proxies
        raise exceptions.CannotGuard(
            f'the core plugin is {kind.__module__}.{kind.__name__}, not ML2'
        )


def attempted_guards(core: Any) -> dict[str, str | None]:
    """Each guard's error, or None; kept so that nothing is wrapped twice."""
    if not hasattr(core, _GUARDED):
        setattr(core, _GUARDED, {})
    return getattr(core, _GUARDED)


def wrap_bulk_create(core: Any, wrapper: Callable[..., Any]) -> None:
    """Route the bulk through wrapper(original, context, ports)."""
    seams.wrap(core, 'create_port_bulk', ('context', 'ports'), wrapper)


def wrap_bulk_clean_up(core: Any, wrapper: Callable[..., Any]) -> None:
    """Route ML2's clean-up through wrapper(original, context, port, ips).

    A release whose bulk is one transaction has no clean-up.
    """
    name = 'deallocate_ips_from_port'
    if not hasattr(core, 'ipam'):
        raise exceptions.CannotGuard('the core plugin has no IPAM backend')
    if hasattr(core.ipam, name):
        seams.wrap(core.ipam, name, ('context', 'port', 'ips'), wrapper)


def reset_reservations(item: dict[str, Any]) -> None:
    """ML2 forgets this key for a deferred port, and then trips over it."""
    item[_RESERVATIONS] = []


def reservations(item: dict[str, Any]) -> list[dict[str, str]]:
    """What ML2 has reserved so far for one item of a bulk request."""
    return item.get(_RESERVATIONS) or []


def is_from_bulk(port: Any) -> bool:
    """In PRECOMMIT_CREATE a bulk passes an object, a single create a dict."""
    return not isinstance(port, dict)


def reserves_first(core: Any) -> bool:
    """Whether a bulk reserves addresses before its ports' transaction."""
    names = ('deallocate_ips_from_port', 'store_ip_allocation_for_port')
    return any(hasattr(core.ipam, name) for name in names)


def auto_deleted_owners() -> list[str]:
    """Owners whose ports do not keep a network or a segment in use."""
    name = 'AUTO_DELETE_PORT_OWNERS'
    home = _constants if hasattr(_constants, name) else db_base_plugin_v2
    return getattr(home, name)


def is_for_network_delete(payload: Any) -> bool:
    return bool(payload.metadata.get('for_net_delete'))


def take_over_segment_check() -> Callable[[Any], None]:
    """Unsubscribe ML2's check of a segment delete, and return it."""
    check: Any = getattr(ml2_db, _SEGMENT_CHECK, None)
    event = (resources.SEGMENT, events.BEFORE_DELETE)
    # unsubscribe() is silent on a miss.
    manager = registry._get_callback_manager()
    if not check or not manager._find(check):
        raise exceptions.CannotGuard(
            f'ML2 has not subscribed {_SEGMENT_CHECK} to segment deletes'
        )
    registry.unsubscribe(check, *event)
    if manager._find(check):
        raise exceptions.CannotGuard(
            f"ML2's {_SEGMENT_CHECK} could not be unsubscribed"
        )
    return lambda payload: check(*event, None, payload=payload)


def in_use_test(core: Any) -> Callable[[Any, str, set[str]], None]:
    """Return Neutron's test for ports on a network, which may name them.

    It takes (context, network id, ids of the ports not to name).
    """
    name = '_ensure_network_not_in_use'
    if len(seams.parameters(core, name)) != 2:
        raise exceptions.CannotGuard(f'{name} has changed')

    def test(context: Any, network_id: str, unnamed: set[str]) -> None:
        try:
            getattr(core, name)(context, network_id)
        except n_exc.NetworkInUse as error:
            error.msg = _ID_LIST.sub(
                lambda ids: ','.join(
                    id for id in ids[0].split(',') if id not in unnamed
                ),
                error.msg,
            )
            raise

    return test
