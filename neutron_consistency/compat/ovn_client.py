"""The guards rely on these private parts of Neutron's OVN client.

Its modules are imported only if the L3 plugin is OVN's, which has loaded them.
"""

from __future__ import annotations

import importlib
from typing import Any

from neutron_consistency.compat import seams

_CLIENT = 'neutron.plugins.ml2.drivers.ovn.mech_driver.ovsdb.ovn_client'
_EXCEPTIONS = 'neutron.common.ovn.exceptions'


def is_used(plugins: seams.Plugins) -> bool:
    return hasattr(plugins.l3.__class__, '_ovn_client')


class _ClientMethod(seams.Method):
    """This is wrapped on the class, since each worker makes its own client."""

    def owners(self, plugins: seams.Plugins) -> list[Any]:
        if not is_used(plugins):
            return []
        try:
            client = importlib.import_module(_CLIENT).OVNClient
        except (ImportError, AttributeError):
            return []
        return [client] if hasattr(client, self.name) else []


ROUTER_UPDATE = _ClientMethod(
    _CLIENT,
    'update_router',
    ('self', 'context', 'new_router'),
    seams.ANY,
    needed=is_used,
)
ROUTES_UPDATE = _ClientMethod(_CLIENT, 'update_router_routes', needed=is_used)


class RouterCheck:
    """This ovsdbapp command fails if OVN's router got another revision.

    Neutron's next command has the server verify the same column. So if our
    replica is behind, ovsdbapp runs this command again with the new row.
    """

    result = None

    def __init__(self, client: Any, router_id: str) -> None:
        self._northbound, self._router_id = client._nb_idl, router_id
        self._revision_at_first = self._revision()
        self.has_failed = False

    def put_first_in(self, transaction: Any) -> None:
        """Run before Neutron's command that writes the new revision."""
        transaction.commands.insert(0, self)

    def run_idl(self, txn: Any) -> None:
        if self._revision() != self._revision_at_first:
            self.has_failed = True
            # Neutron ends the transaction for this error, and raises nothing.
            raise importlib.import_module(_EXCEPTIONS).RevisionConflict(
                resource_id=self._router_id, resource_type='routers'
            )

    def is_newer_than(self, revision: int) -> bool:
        """Return whether OVN's router already has a later revision."""
        return int(self._revision() or -1) > revision

    def post_commit(self, txn: Any) -> None:
        pass

    def _revision(self) -> str | None:
        name = f'neutron-{self._router_id}'
        row = self._northbound.lookup('Logical_Router', name, default=None)
        return row.external_ids.get('neutron:revision_number') if row else None
