"""This module makes a tenant's list of blockers from an admin's steps.

Of a step it takes the kind, the id, the role, the mark and an allowed command,
and never the sentence. Every other value is one that the viewer gives.
"""

from __future__ import annotations

import collections
from typing import Any, Dict, Iterator, Mapping

from neutron_consistency.common import commands
from neutron_consistency.common import shell
from neutron_consistency.common import text
from neutron_consistency.explain import answer
from neutron_consistency.explain.steps import Steps
from neutron_consistency.tenants import first_page
from neutron_consistency.tenants import permission
from neutron_consistency.tenants import subject
from neutron_consistency.tenants.first_page import Unread
from neutron_consistency.tenants.viewer import Viewer

Row = Dict[str, Any]  # A row has the keys of an answer.Item, and `count`.

_BLOCKER, _AUTOMATIC = answer.BLOCKER, answer.AUTOMATIC
_KEPT = {
    'port': 'Neutron takes its address in the subnet, and keeps it.',
    'floating-ip': 'Neutron disassociates it from its port.',
}
# A tenant gets these reasons in place of the operator's, which may show more.
# Each placeholder is a resource that the command changes.
_REASONS = {
    commands.CLEAR_DEVICE_OWNER: (
        'Neutron deletes it only without its device owner.'
    ),
    commands.DELETES['floating-ip']: (
        'Only its delete takes it out of the way.'
    ),
    commands.DELETES['local-ip']: (
        'It has its address from a port that must go.'
    ),
    commands.DELETES['ndp-proxy']: (
        'It announces an address through the router.'
    ),
    commands.DELETES['trunk']: 'Its parent port must go.',
    commands.DELETE_PORT_FORWARDING: (
        'It forwards traffic of floating IP {floating-ip}.'
    ),
    commands.DETACH_FROM_SERVER: (
        'A server has it. Nova itself deletes a port that it created.'
    ),
    commands.DISASSOCIATE_FLOATING_IP: 'It is associated with a port.',
    commands.DISASSOCIATE_LOCAL_IP: 'It is associated with port {port}.',
    commands.ENABLE_TRUNK: (
        'It is disabled, and Neutron changes no disabled trunk.'
    ),
    commands.FIND_LOAD_BALANCER: (
        'The command deletes the whole load balancer that Octavia names.'
    ),
    commands.REMOVE_FIXED_IPS: (
        'It has an address in the subnet, and loses only that.'
    ),
    commands.REMOVE_ROUTER_PORT: 'It is an interface of router {router}.',
    commands.REMOVE_ROUTER_SUBNET: (
        'It connects subnet {subnet} to router {router}.'
    ),
    commands.REMOVE_ROUTES: 'Its static routes need the subnet.',
    commands.REMOVE_SECURITY_GROUP: (
        'It has the security group. Without any, its traffic stops.'
    ),
    commands.REMOVE_SUBPORT: 'Port {port} is a subport of it.',
    commands.UNSET_GATEWAY: 'Its gateway is on the network.',
}
# These bring back a gateway that an earlier command has removed.
_RESTORING = {commands.ADD_GATEWAY, commands.RESTORE_GATEWAY}
# No later command depends on one of these.
_LAST_FOR_A_PORT = {
    commands.DELETES['port'],
    commands.REMOVE_FIXED_IPS,
    commands.REMOVE_SECURITY_GROUP,
}


class BlockerList:
    def __init__(self, viewer: Viewer, kind: str, id: str) -> None:
        self._viewer, self._kind, self._id = viewer, kind, id
        self._ask = subject.ask_operator(id)
        self._permission = permission.Permission(viewer)
        # A step that the tenant cannot take keeps the later ones from working.
        self._is_held_up = False

    def rows(self, steps: Steps, unread: Mapping[str, Unread]) -> list[Row]:
        self._is_held_up = any(map(_restores, steps.items))
        rows: list[Row] = []
        for role in (_BLOCKER, _AUTOMATIC):
            rows += self._of_role(role, steps, unread.get(role, Unread()))
        return [*rows, *self._refusal(steps)]

    def only(self, why: str) -> list[Row]:
        detail = text.sentences(why, self._ask)
        return [self._row(self._kind, self._id, _BLOCKER, detail)]

    def _of_role(self, role: str, steps: Steps, unread: Unread) -> list[Row]:
        """Return one page, between the counts of the hidden and the rest."""
        page, rest = self._split([i for i in steps.items if i.role == role])
        self._viewer.load(
            each
            for item in page
            if not self._is_anothers(item)
            for each in (_key(item), *_changed_by(item))
        )
        describe = self._blocker if role == _BLOCKER else self._automatic
        rows = [describe(item, steps) for item in page]
        hidden = [item for item, row in zip(page, rows) if not row]
        hidden += filter(self._is_anothers, rest)
        later = [item for item in rest if not self._is_anothers(item)]
        what = 'In the way: {} of other projects, or hidden from you. '
        what += self._ask
        more = 'Not listed: {} more. Run the commands above, and ask again.'
        if role == _AUTOMATIC:
            what = 'Neutron would change or delete {} of other projects.'
            more = 'Not listed: {} more.'
            # Neutron's own parts, such as segments, are no one's loss.
            hidden = list(filter(self._is_anothers, hidden))
            later = [item for item in later if item.project_id]
        return [
            *_counts(role, what, hidden, unread.others),
            *filter(None, rows),
            *_counts(role, more, later, unread.own),
        ]

    def _split(
        self, items: list[answer.Item]
    ) -> tuple[list[answer.Item], list[answer.Item]]:
        own = [n for n, i in enumerate(items) if not self._is_anothers(i)]
        end = next(iter(own[first_page.PAGE :]), len(items))
        return items[:end], items[end:]

    def _is_anothers(self, item: answer.Item) -> bool:
        return item.project_id not in (None, self._viewer.project_id)

    def _blocker(self, item: answer.Item, steps: Steps) -> Row | None:
        command, resource = item.command, self._shown_as(item)
        why, given = None, None
        if resource and self._has_own_command(item):
            assert isinstance(command, shell.Command)
            why = _reason(command)
            given = command if self._permission.may_run(command) else None
        if not given:
            advice = self._ask
            if why:
                advice = f"Neutron's policy does not let you do that. {advice}"
            self._is_held_up |= not _is_last_of_a_port(item)
        elif self._is_held_up:
            given = None
            advice = f'Another step must come first. {self._ask}'
        elif item.finding_id:
            advice = f'Your operator knows of a fault in it. {self._ask}'
        else:
            advice = ''
        if not resource:
            return None
        detail = text.sentences(why or 'It is in the way.', advice)
        return self._row(*resource, _BLOCKER, detail, item.in_use, given)

    def _shown_as(self, item: answer.Item) -> tuple[str, str] | None:
        """A gateway's port has no project, but its router has."""
        if self._is_anothers(item):
            return None
        if self._viewer.owns(*_key(item)):
            return _key(item)
        return _changed_by(item)[0] if self._has_own_command(item) else None

    def _has_own_command(self, item: answer.Item) -> bool:
        command = item.command
        return isinstance(command, shell.Command) and (
            self._permission.is_own(command)
        )

    def _automatic(self, item: answer.Item, steps: Steps) -> Row | None:
        if self._is_anothers(item) or not self._viewer.owns(*_key(item)):
            return None
        detail = 'Neutron deletes it by itself.'
        if item.resource_id not in steps.gone:
            detail = _KEPT.get(item.resource_type, detail)
        return self._row(*_key(item), _AUTOMATIC, detail, item.in_use)

    def _refusal(self, steps: Steps) -> Iterator[Row]:
        kind, id = self._kind, self._id
        delete = commands.delete(kind, id)
        if id not in steps.gone and not self._permission.may_run(delete):
            detail = "Neutron's policy does not let you delete it as it is."
            yield self._row(kind, id, answer.INFO, f'{detail} {self._ask}')

    def _row(
        self,
        kind: str,
        id: str,
        role: str,
        detail: str,
        in_use: bool = False,
        command: shell.Command | None = None,
    ) -> Row:
        def shown(name: str) -> Any:
            value = self._viewer.field(kind, id, name)
            return text.printable(value) if value else None

        item = answer.Item(
            kind,
            id,
            shown('name') or shown('floating_ip_address'),
            self._viewer.project_id,
            detail,
            command=command,
            role=role,
            in_use=in_use,
            owner=shown('device_owner'),
        )
        return {**item.public(), 'created_at': shown('created_at'), 'count': 1}


def _key(item: answer.Item) -> tuple[str, str]:
    return item.resource_type, item.resource_id


def _counts(
    role: str, words: str, items: list[answer.Item], more_ports: int
) -> Iterator[Row]:
    """Yield a row for each kind, with the number of unlisted resources.

    Each row is marked as in use, because any of those resources may be.
    """
    numbers = collections.Counter(kind for kind, _ in set(map(_key, items)))
    numbers['port'] += more_ports
    for kind, number in sorted((+numbers).items()):
        detail = words.format(f'{number:,} {kind}(s)')
        item = answer.Item(
            kind, '', None, None, detail, role=role, in_use=True
        )
        yield {**item.public(), 'resource_id': None, 'count': number}


def _reason(command: shell.Command) -> str:
    first = next(command.all_calls())
    reason = _REASONS.get(first.operation, 'It must be deleted first.')
    return text.printable(reason.format_map(first.resources))


def _changed_by(item: answer.Item) -> list[tuple[str, str]]:
    if isinstance(item.command, shell.Command):
        return permission.resources(item.command)
    return []


def _operations(item: answer.Item) -> set[shell.Operation]:
    if isinstance(item.command, shell.Command):
        return {call.operation for call in item.command.all_calls()}
    return set()


def _restores(item: answer.Item) -> bool:
    return bool(_operations(item) & _RESTORING)


def _is_last_of_a_port(item: answer.Item) -> bool:
    """Return whether no later command depends on this step."""
    if item.command is None:
        return item.resource_type == 'port' and not item.finding_id
    return bool(_operations(item) & _LAST_FOR_A_PORT)
