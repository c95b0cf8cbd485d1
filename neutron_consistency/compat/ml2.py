"""The private parts of ML2 that the guards rely on."""

from __future__ import annotations

import functools
import importlib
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
from neutron_consistency.common.skipping import Reason
from neutron_consistency.compat import callbacks
from neutron_consistency.compat import seams

_ID_LIST = re.compile(r'[-0-9a-f]{36}(,[-0-9a-f]{36})+')
_RESERVATIONS = 'ipams'
_SEGMENT_DELETE = (resources.SEGMENT, events.BEFORE_DELETE)


class _SegmentCheck(seams.Method):
    """The hook replaces ML2's subscriber. It gets that, and the event."""

    def verify(self, plugins: seams.Plugins) -> None:
        super().verify(plugins)
        # unsubscribe() is silent on a miss.
        manager = registry._get_callback_manager()
        subscribed = manager._find(getattr(self.home, self.name))
        resource, event = _SEGMENT_DELETE
        if manager._index.get(subscribed) != {resource: {event}}:
            raise self.changed(
                f'ML2 has not subscribed {self.name} to segment deletes alone'
            )

    def attach(self, plugins: seams.Plugins, hook: Callable[..., Any]) -> None:
        subscriber = getattr(self.home, self.name)

        def check(event: callbacks.Event) -> None:
            subscriber(*_SEGMENT_DELETE, None, payload=event.payload)

        registry.unsubscribe(subscriber, *_SEGMENT_DELETE)
        replacement = functools.wraps(hook)(functools.partial(hook, check))
        callbacks.subscribe(replacement, *_SEGMENT_DELETE, callbacks.LATE)


def reserves_first(plugins: seams.Plugins) -> bool:
    """Return whether a bulk reserves addresses before it creates its ports."""
    return hasattr(plugins.core, '_create_port_bulk') or hasattr(
        getattr(plugins.core, 'ipam', None), 'store_ip_allocation_for_port'
    )


SEGMENT_CHECK = _SegmentCheck(
    ml2_db, '_prevent_segment_delete_with_port_bound'
)
BULK_CLEAN_UP = seams.Method(
    seams.IPAM,
    'deallocate_ips_from_port',
    ('context', 'port', 'ips'),
    needed=reserves_first,
)
ADDRESS_UPDATE = seams.Method(
    seams.IPAM,
    'update_port',
    ('context', 'old_port_db', 'old_port', 'new_port'),
)
IN_USE_TEST = seams.Name(
    seams.CORE, '_ensure_network_not_in_use', ('context', 'net_id')
)
AUTO_DELETED_OWNERS = seams.Name(
    (_constants, db_base_plugin_v2), 'AUTO_DELETE_PORT_OWNERS'
)


def require_ml2(core: Any) -> None:
    if not isinstance(core, ml2_plugin.Ml2Plugin):
        # The directory hands out weak proxies, so type() will not do.
        kind = core.__class__
        raise exceptions.CannotGuard(
            f'the core plugin is {kind.__module__}.{kind.__name__}, not ML2',
            Reason.NOT_ML2,
        )


def reset_reservations(item: dict[str, Any]) -> None:
    """ML2 forgets this key for a deferred port, and then trips over it."""
    item[_RESERVATIONS] = []


def reservations(item: dict[str, Any]) -> list[dict[str, str]]:
    """Return what ML2 has reserved so far for one item of a bulk request."""
    return item.get(_RESERVATIONS) or []


def is_from_bulk(port: Any) -> bool:
    """In PRECOMMIT_CREATE a bulk passes an object, a single create a dict."""
    return not isinstance(port, dict)


def auto_deleted_owners() -> list[str]:
    """Return the owners whose ports keep no network or segment in use."""
    home = AUTO_DELETED_OWNERS.owners(seams.Plugins())[0]
    return getattr(home, AUTO_DELETED_OWNERS.name)


@functools.lru_cache(maxsize=None)
def evpn_keeps_networks() -> bool:
    """Return whether a row of evpn_networks stops a network's delete."""
    try:
        models = importlib.import_module('neutron.db.models.evpn')
        keys = models.EVPNNetwork.__table__.c.network_id.foreign_keys
    except (ImportError, AttributeError):
        return False
    return any(key.ondelete == 'RESTRICT' for key in keys)


def is_for_network_delete(payload: Any) -> bool:
    return bool(payload.metadata.get('for_net_delete'))


def refuse_if_in_use(
    core: Any, context: Any, network_id: str, unnamed_ports: set[str]
) -> None:
    """Raise Neutron's own error if the network still has ports."""
    try:
        core._ensure_network_not_in_use(context, network_id)
    except n_exc.NetworkInUse as error:
        error.msg = _ID_LIST.sub(
            lambda ids: ','.join(
                id for id in ids[0].split(',') if id not in unnamed_ports
            ),
            error.msg,
        )
        raise
