"""What a diagnosis consists of."""

from __future__ import annotations

import shlex
from typing import Literal, NamedTuple

from neutron_consistency.common import text

# The steps, in the packet's order, and their states. All are public words.
FLOATING_IP = 'floating-ip'
ROUTER = 'router'
INTERFACE = 'interface'
PORT = 'port'
DHCP = 'dhcp'
GROUPS = 'security-groups'
OVN = 'ovn'

OK, UNKNOWN, BROKEN = 'ok', 'unknown', 'broken'
_WORST_FIRST = (BROKEN, UNKNOWN, OK)

# In a note on a finding, its command follows these words.
REPAIR_IT = 'Repair it with:'

KEYS = ('step', 'state', 'resource_id', 'detail', 'command')

# Every command that a fix can have. The tests run each with the real client.
Change = Literal[
    'floating ip create',
    'floating ip set --port',
    'floating ip unset --port',
    'network agent add network --dhcp',
    'network agent add router --l3',
    'network set --enable',
    'port set --enable',
    'port set --host',
    'port set --security-group',
    'port unset --host',
    'router add route --route',
    'router add subnet',
    'router set --enable',
    'router set --external-gateway',
    'security group create',
    'security group rule create',
    'subnet set --gateway',
    'subnet set --host-route',
]


class Ref(NamedTuple):
    kind: str
    id: str


class Fix(NamedTuple):
    command: str
    changes: tuple[Ref, ...] = ()
    # The same for the owner of all that it changes, if the owner may.
    own_command: str | None = None


class Note(NamedTuple):
    state: str
    text: str
    # Each resource of which the text or the fix shows something. None if it
    # is only for operators: hosts, agents, segments and findings.
    about: tuple[Ref, ...] | None = None
    fix: Fix | None = None

    @property
    def summary(self) -> str:
        return self.text.partition(REPAIR_IT)[0].rstrip()


class Step(NamedTuple):
    name: str
    resource: Ref | None
    notes: list[Note]

    @property
    def state(self) -> str:
        return self.ranked[0].state

    @property
    def ranked(self) -> list[Note]:
        return sorted(self.notes, key=lambda n: _WORST_FIRST.index(n.state))

    @property
    def detail(self) -> str:
        return text.printable(text.sentences(*(n.text for n in self.ranked)))

    @property
    def cause(self) -> Note:
        """The worst note; of several, the first that has a fix."""
        worst = [note for note in self.notes if note.state == self.state]
        return next((note for note in worst if note.fix), worst[0])

    @property
    def command(self) -> str | None:
        fix = self.cause.fix
        return text.printable(fix.command) if fix else None

    def public(self) -> dict[str, str | None]:
        id = self.resource.id if self.resource else None
        values = self.name, self.state, id, self.detail, self.command
        return dict(zip(KEYS, values))


def openstack(change: Change, *arguments: str) -> str:
    return f'openstack {change} {shlex.join(arguments)}'


def in_turn(*commands: str) -> str:
    return ' && '.join(commands)


def owners_fix(changed: Ref, change: Change, *arguments: str) -> Fix:
    command = openstack(change, *arguments)
    return Fix(command, (changed,), command)


def in_project(id: str | None) -> list[str]:
    return [f'--project={id}'] if id else []


def creation(
    changed: Ref, project_id: str, change: Change, *arguments: str
) -> Fix:
    """What an operator creates would else be in the operator's project."""
    command = openstack(change, *in_project(project_id), *arguments)
    return Fix(command, (changed,), openstack(change, *arguments))
