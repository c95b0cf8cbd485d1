"""These steps clear the way for the delete of a security group."""

from __future__ import annotations

from neutron_consistency.common import commands
from neutron_consistency.db.neutron import extension_tables as x
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.explain import resources as r
from neutron_consistency.explain import users
from neutron_consistency.explain.steps import Steps

_link = t.group_ports.c


def clear(steps: Steps, group: r.Resource) -> None:
    members = steps.inventory.ports_with(_link.security_group_id, group.id)
    groups = steps.inventory.rows(_link.port_id, [port.id for port in members])
    for port in members:
        detail = f'It has the security group. {users.sentence(steps, port)}'
        if len(groups[port.id]) == 1:
            detail += ' It has no other group, so its traffic will stop.'
        command = commands.REMOVE_SECURITY_GROUP(group.id, port.id)
        steps.block(port, detail, command, users.is_used(steps, port))
    key = t.group_rules.c.remote_group_id
    for rule, owner in steps.inventory.rules(key, group.id):
        if owner != group.id and owner not in steps.gone:
            steps.automatic(
                rule,
                f'It is a rule of security group {owner}, and names '
                f'{group.id} as its remote group. Neutron deletes it.',
                _is_used(steps, group.id) and _is_used(steps, owner),
            )
    key = x.group_shares.c.object_id
    steps.goes_with(group, *steps.inventory.find(key, group.id))


def _is_used(steps: Steps, group_id: str) -> bool:
    """A port of the group that was not read counts as in use."""
    members = steps.inventory.ports_with(_link.security_group_id, group_id)
    left = (port for port in members if port.id not in steps.gone)
    has_unread = steps.inventory.has_more(_link.security_group_id, group_id)
    return has_unread or any(users.is_used(steps, port) for port in left)
