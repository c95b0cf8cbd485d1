"""A viewer knows what Neutron's API shows to one token, and lets it do.

A GET asks the plugin, which limits its query to the token's project and what
is shared with it, and then the policy. This does the same.
"""

from __future__ import annotations

import contextlib
from typing import Any, Iterable, Mapping

from neutron import policy
from neutron.objects import port_forwarding
from neutron_lib import constants
from neutron_lib import exceptions as n_exc
from neutron_lib.api import attributes
from neutron_lib.plugins import constants as plugins
from neutron_lib.plugins import directory

from neutron_consistency.common import kinds
from neutron_consistency.db import paging

# Each kind is in this plugin. Any other kind is hidden.
_PLUGINS = {
    **dict.fromkeys(kinds.NEUTRON_COLLECTION, plugins.CORE),
    kinds.FLOATING_IP: plugins.L3,
    kinds.LOCAL_IP: 'LOCAL_IP',
    kinds.NDP_PROXY: 'NDPPROXY',
    kinds.PORT_FORWARDING: plugins.PORTFORWARDING,
    kinds.ROUTER: plugins.L3,
    kinds.TRUNK: 'trunk',
}
# A list of security groups would create the project's default group.
_LISTED = ('floating-ip', 'port', 'subnet')


class Viewer:
    """A viewer serves one request, and asks about each resource once."""

    def __init__(self, context: Any) -> None:
        self._context = context
        self.project_id: str = context.project_id
        self._seen: dict[tuple[str, str], dict[str, Any] | None] = {}

    def load(self, resources: Iterable[tuple[str, str]]) -> None:
        """Read many at once, by kind and id. It only saves time."""
        new = paging.grouped(set(resources).difference(self._seen))
        for kind in set(new).intersection(_LISTED):
            if plugin := directory.get_plugin(_PLUGINS[kind]):
                filters = {'id': new[kind]}
                for found in getattr(
                    plugin, f'get_{kinds.NEUTRON_COLLECTION[kind]}'
                )(self._context, filters=filters):
                    self._keep(kind, found['id'], found)

    def sees(self, kind: str, id: str) -> bool:
        return self._get(kind, id) is not None

    def owns(self, kind: str, id: str) -> bool:
        """Return whether the token sees the resource, and owns it."""
        found = self._get(kind, id)
        return found is not None and found['project_id'] == self.project_id

    def field(self, kind: str, id: str, name: str) -> Any:
        """Return an attribute, or None if it is absent or hidden."""
        found = self._get(kind, id)
        if found is None or name not in found:
            return None
        resource = kinds.NEUTRON_NAME[kind]
        plural = kinds.NEUTRON_COLLECTION.get(kind)
        # A plugin returns more than the API has.
        attribute = attributes.RESOURCES.get(plural, {}).get(name, {})
        shows = attribute.get('is_visible') and policy.check(
            self._context,
            f'get_{resource}:{name}',
            found,
            might_not_exist=True,
        )
        return found[name] if shows else None

    def shown(self, kind: str, id: str) -> dict[str, Any]:
        names = self._get(kind, id) or ()
        return {name: self.field(kind, id, name) for name in names}

    def may(
        self,
        action: str,
        kind: str,
        id: str,
        changes: Mapping[str, Any] | None = None,
        earlier: Mapping[str, Any] | None = None,
    ) -> bool:
        """Return whether the policy allows this request.

        :param action: This is the rule. {} stands for the name of the kind.
        :param earlier: Other requests will have made these changes by then.
        """
        found = self._get(kind, id)
        if found is None:
            return False
        name = kinds.NEUTRON_NAME[kind]
        target = {**found, **(earlier or {}), **(changes or {})}
        # With an empty list, each attribute would count as changed.
        target[constants.ATTRIBUTES_TO_UPDATE] = list(changes or ['id'])
        # A request for a part is judged by the owner of the whole.
        target.setdefault(f'{name}_id', id)
        # A new rule goes into a group of the project, which may be new too.
        for key in ('security_group:project_id', 'security_group:tenant_id'):
            target.setdefault(key, found['project_id'])
        target.setdefault(f'{constants.EXT_PARENT_PREFIX}_{name}_id', id)
        return self._allows(action.format(name), target)

    def _get(self, kind: str, id: str) -> dict[str, Any] | None:
        if (kind, id) not in self._seen:
            found = None
            with contextlib.suppress(n_exc.NotFound):
                found = self._show(kind, id)
            self._keep(kind, id, found)
        return self._seen[kind, id]

    def _show(self, kind: str, id: str) -> dict[str, Any] | None:
        plugin = kind in _PLUGINS and directory.get_plugin(_PLUGINS[kind])
        show = plugin and getattr(
            plugin, f'get_{kinds.NEUTRON_NAME[kind]}', None
        )
        if not show:
            return None
        if kind != 'port-forwarding':
            return show(self._context, id)
        # Its path has its floating IP's id, and it has no project of its own.
        row = port_forwarding.PortForwarding.get_object(self._context, id=id)
        parent = row and self._get('floating-ip', row.floatingip_id)
        if not parent:
            return None
        return {
            **show(self._context, id, parent['id']),
            'project_id': parent['project_id'],
            f'{constants.EXT_PARENT_PREFIX}_floatingip_id': parent['id'],
        }

    def _keep(self, kind: str, id: str, found: dict[str, Any] | None) -> None:
        if found is not None:
            owner = found.get('project_id') or found.get('tenant_id')
            found = {**found, 'project_id': owner, 'tenant_id': owner}
            if not self._allows(f'get_{kinds.NEUTRON_NAME[kind]}', found):
                found = None
        self._seen[kind, id] = found

    def _allows(self, rule: str, target: dict[str, Any]) -> bool:
        try:
            return bool(policy.check(self._context, rule, target))
        except n_exc.NotFound:  # The rule reads a parent, which has just gone.
            return False
