"""The private parts of ML2 that the guards rely on, each verified first."""

from __future__ import annotations

import functools
import inspect
from typing import Any, Callable

from neutron.common import _constants
from neutron.db import db_base_plugin_v2
from neutron.plugins.ml2 import db as ml2_db
from neutron.plugins.ml2 import plugin as ml2_plugin
from neutron_lib.callbacks import events
from neutron_lib.callbacks import registry
from neutron_lib.callbacks import resources

from neutron_consistency import exceptions

_GUARDED = '_neutron_consistency_guarded'
_RESERVATIONS = 'ipams'
_SEGMENT_CHECK = '_prevent_segment_delete_with_port_bound'


def require_ml2(core: Any) -> None:
    if not isinstance(core, ml2_plugin.Ml2Plugin):
        kind = core.__class__  # the directory hands out weak proxies
        raise exceptions.CannotGuard(
            f'the core plugin is {kind.__module__}.{kind.__name__}, not ML2'
        )


def claim(core: Any) -> bool:
    """Return True the first time only, so that nothing is wrapped twice."""
    first = not getattr(core, _GUARDED, False)
    setattr(core, _GUARDED, True)
    return first


def wrap_bulk_create(core: Any, wrapper: Callable[..., Any]) -> None:
    """Route the bulk through wrapper(original, context, ports)."""
    _wrap(core, 'create_port_bulk', ('context', 'ports'), wrapper)


def wrap_bulk_clean_up(core: Any, wrapper: Callable[..., Any]) -> None:
    """Route ML2's clean-up through wrapper(original, context, port, ips).

    A release whose bulk is one transaction has no clean-up.
    """
    name = 'deallocate_ips_from_port'
    if not hasattr(core, 'ipam'):
        raise exceptions.CannotGuard('the core plugin has no IPAM backend')
    if hasattr(core.ipam, name):
        _wrap(core.ipam, name, ('context', 'port', 'ips'), wrapper)


def _wrap(
    owner: Any,
    name: str,
    parameters: tuple[str, ...],
    wrapper: Callable[..., Any],
) -> None:
    label = f'{owner.__class__.__name__}.{name}'
    original = getattr(owner, name, None)
    if not callable(original):
        raise exceptions.CannotGuard(f'this Neutron has no {label}')
    found = tuple(inspect.signature(original).parameters)
    if found != parameters:
        raise exceptions.CannotGuard(
            f'{label} takes ({", ".join(found)}), '
            f'not ({", ".join(parameters)})'
        )

    @functools.wraps(original)
    def wrapped(*args: Any, **kwargs: Any) -> Any:
        return wrapper(original, *args, **kwargs)

    setattr(owner, name, wrapped)


def reset_reservations(item: dict[str, Any]) -> None:
    """ML2 forgets this key for a deferred port, and then trips over it."""
    item[_RESERVATIONS] = []


def reservations(item: dict[str, Any]) -> list[dict[str, str]]:
    """What ML2 has reserved so far for one item of a bulk request."""
    return item.get(_RESERVATIONS) or []


def is_from_bulk(port: Any) -> bool:
    """In PRECOMMIT_CREATE a bulk passes an object, a single create a dict."""
    return not isinstance(port, dict)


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
