"""This module decides which commands a tenant may be given."""

from __future__ import annotations

import collections
from typing import Any

from neutron_consistency.common import shell
from neutron_consistency.tenants.viewer import Viewer


class Permission:
    """A permission judges the commands of one answer for one tenant.

    It must get them in the order they run, because one command can change
    what Neutron's policy says about the next.
    """

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self._changes: dict[str, dict[str, Any]] = collections.defaultdict(
            dict
        )

    def is_own(self, command: shell.Command) -> bool:
        """Return whether the tenant owns all that the command changes."""
        changed = resources(command)
        return bool(changed) and all(self._viewer.owns(*r) for r in changed)

    def may_run(self, command: shell.Command) -> bool:
        """Return whether the tenant may be given the command.

        The tenant must own all that it changes, and Neutron's policy must
        allow each of its requests.
        """
        return self.is_own(command) and all(
            self._allows(call, resources(command)[0])
            for call in command.all_calls()
        )

    def _allows(self, call: shell.Call, default: tuple[str, str]) -> bool:
        """Return whether the policy allows one call.

        :param default: This kind and id count if the call names no
            resource, as when it creates one.
        """
        viewer, policy = self._viewer, call.operation.policy
        assert policy
        kind, id = [default, *call.resources.items()][-1]
        if policy.target:
            kind, id = policy.target, call.resources[policy.target]
        if policy.reveals and not viewer.field(kind, id, policy.reveals):
            return False
        earlier = self._changes[id]
        if policy.rule:
            allowed = viewer.may(
                policy.rule, kind, id, policy.changes, earlier
            )
        else:
            # We cannot read another service's policy. By default it asks for
            # a member, as Neutron does for the update of a port.
            allowed = viewer.may('update_port', kind, id)
        if allowed:
            earlier.update(policy.changes)
        return allowed


def resources(command: shell.Command) -> list[tuple[str, str]]:
    """Return the kind and id of each resource that the command changes.

    The list is empty for a command that only an operator may run.
    """
    calls = list(command.all_calls())
    if not all(call.operation.policy for call in calls):
        return []
    return [each for call in calls for each in call.resources.items()]
