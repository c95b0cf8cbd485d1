"""A diagnosis, as the project that owns the resource may know it."""

from __future__ import annotations

import contextlib
import functools
import ipaddress
import re
from typing import Any, Iterator

from neutron_consistency.diagnose import steps
from neutron_consistency.diagnose.packet import Packet
from neutron_consistency.diagnose.rules import DHCP_REQUEST
from neutron_consistency.tenants import subject
from neutron_consistency.tenants.viewer import Viewer

_UPDATE = 'update_{}'
_ENABLE = (_UPDATE, {'admin_state_up': True})
# The rule of each command that an owner can be given, and what it changes.
RULES: dict[steps.Change, tuple[str, dict[str, Any]]] = {
    'floating ip create': ('create_floatingip', {}),
    'floating ip set --port': (_UPDATE, {'port_id': ''}),
    'floating ip unset --port': (_UPDATE, {'port_id': None}),
    'network set --enable': _ENABLE,
    'port set --enable': _ENABLE,
    'port set --security-group': (_UPDATE, {'security_groups': []}),
    'router add route --route': ('add_extraroutes', {}),
    'router add subnet': ('add_router_interface', {}),
    'router set --enable': _ENABLE,
    'router set --external-gateway': (
        _UPDATE,
        {'external_gateway_info': {'network_id': ''}},
    ),
    'security group create': ('create_security_group', {}),
    'security group rule create': ('create_security_group_rule', {}),
    'subnet set --gateway': (_UPDATE, {'gateway_ip': ''}),
    'subnet set --host-route': (_UPDATE, {'host_routes': []}),
}
_HIDDEN = {
    steps.BROKEN: 'Something that you cannot see is broken here.',
    steps.UNKNOWN: 'Part of this step is not known.',
}
_NOTHING_WRONG = steps.Note(steps.OK, 'Nothing is wrong here.', ())

_ID = re.compile(r'[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}')
_ADDRESSES = (r'\d+(?:\.\d+){3}', r'[0-9a-f]*:[0-9a-f:]*[0-9a-f]')


class View:
    """A note is shown whole, or only by its state."""

    def __init__(self, viewer: Viewer, asked_id: str, packet: Packet) -> None:
        self._viewer, self._ask = viewer, subject.ask_operator(asked_id)
        given = [asked_id, packet.source, '0.0.0.0']
        given += [request.source for request in DHCP_REQUEST.values()]
        self._given = _values(' '.join(filter(None, given)))
        self._known = functools.lru_cache(None)(self._shown_values)

    def step(self, step: steps.Step) -> steps.Step:
        notes, hidden = [], set()
        for note in step.notes:
            if shown := self._note(note):
                notes.append(shown)
            else:
                hidden.add(note.state)
        notes += (
            steps.Note(state, f'{words} {self._ask}', ())
            for state, words in _HIDDEN.items()
            if state in hidden
        )
        is_seen = step.resource and self._viewer.sees(*step.resource)
        resource = step.resource if is_seen else None
        return steps.Step(step.name, resource, notes or [_NOTHING_WRONG])

    def _note(self, note: steps.Note) -> steps.Note | None:
        about, fix = note.about, note.fix
        if about is None or not all(self._viewer.sees(*r) for r in about):
            return None
        # A value can come from further off, as a floating IP's address does
        # when the router translates the source.
        known = self._given.union(*map(self._known, about))
        if not _values(note.text) <= known:
            return None
        if not fix:
            return note._replace(text=note.summary)
        command = fix.own_command
        if command and _values(command) <= known and self._may_run(fix):
            return note._replace(fix=steps.Fix(command))
        words = f'{note.text} The fix is not one that you may make.'
        return steps.Note(note.state, f'{words} {self._ask}', about)

    def _shown_values(self, resource: steps.Ref) -> set[object]:
        shown = self._viewer.shown(*resource)
        addresses = set(_addresses(str(shown)))
        return addresses | _values(f'{resource.id} {shown.get("name")}')

    def _may_run(self, fix: steps.Fix) -> bool:
        viewer, line = self._viewer, fix.own_command or ''
        rules = [
            r for words, r in RULES.items() if f'openstack {words}' in line
        ]
        # A new rule's group is the project's own, also if it is yet to come.
        keys = ('security_group:project_id', 'security_group:tenant_id')
        group = dict.fromkeys(keys, viewer.project_id)
        return (
            len(rules) == line.count('openstack ')
            and bool(fix.changes)
            and all(viewer.owns(*each) for each in fix.changes)
            and all(
                viewer.may(action, kind, id, changes, group)
                for action, changes in rules
                for kind, id in fix.changes
            )
        )


def _values(words: str) -> set[object]:
    return {*_ID.findall(words), *_addresses(words)}


def _addresses(words: str) -> Iterator[object]:
    for pattern in _ADDRESSES:
        for word in re.findall(pattern, words):
            with contextlib.suppress(ValueError):
                yield ipaddress.ip_address(word)
