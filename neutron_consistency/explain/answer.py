"""What an explanation consists of."""

from __future__ import annotations

import datetime
from typing import Any, Callable, NamedTuple

from oslo_config import cfg

from neutron_consistency.checks.engine import finding
from neutron_consistency.common import constants
from neutron_consistency.common import text

# An item's role.
BLOCKER = 'blocker'
AUTOMATIC = 'automatic'  # Neutron removes it by itself
FINDING = 'finding'  # a finding that blocks nothing
INFO = 'info'

# The checks whose findings an explanation must tell from others.
LEAKED = 'ipam-leaked-address'
UNRESERVED = 'ipam-unreserved-address'
MISSING_SUBNET = 'ipam-missing-subnet'
INACTIVE = 'binding-stale-inactive'

_END_A_USE = ('delete', 'unbind')

# Turns the arguments of our own command into a line that can be pasted.
CommandLine = Callable[..., str]


class Context(NamedTuple):
    conf: cfg.ConfigOpts
    command_line: CommandLine
    # Our repairs need our tables.
    has_tables: bool


class Item(NamedTuple):
    """Its fields are the public keys. Only a blocker has a command."""

    resource_type: str
    resource_id: str
    name: str | None
    project_id: str | None
    detail: str
    finding_id: str | None = None
    command: str | None = None
    role: str = INFO
    in_use: bool = False
    owner: str | None = None
    created_at: datetime.datetime | None = None

    def public(self) -> dict[str, Any]:
        return {
            **self._asdict(),
            'command': self.command and str(self.command),
            'created_at': text.timestamp(self.created_at),
        }


class Answer(NamedTuple):
    subject: Item
    # The blockers come first, in the order of their commands.
    items: list[Item]
    # What deletes the subject afterwards, unless a blocker's command does.
    last_command: str | None
    has_open_findings: bool
    now: datetime.datetime


class Known(NamedTuple):
    """A finding, whether it was just scanned or was stored."""

    id: str
    check: str
    resource_type: str | None
    resource_id: str | None
    detail: str
    repair_class: str
    verbs: tuple[str, ...]
    state: str
    reason: str | None
    must_choose: bool
    may_be_in_use: bool
    is_of_unused_port: bool
    project_id: str | None
    network_id: str | None
    subnet_id: str | None
    port_id: str | None
    ip_address: str | None

    @property
    def is_dismissed(self) -> bool:
        return self.state == constants.DISMISSED

    @property
    def may_be_alive(self) -> bool:
        """Whether the check leaves that open. Our command would approve it."""
        return self.repair_class != constants.SAFE and (
            self.may_be_in_use or len(self.verbs) > 1
        )

    @property
    def freeing_verb(self) -> str | None:
        """That of the repair that ends its port's use, if it has one."""
        if self.is_of_unused_port and not self.is_dismissed:
            return next((v for v in self.verbs if v in _END_A_USE), None)
        return None

    @property
    def description(self) -> str:
        if self.is_dismissed:
            return f'{self.detail} This finding was dismissed: {self.reason}'
        return self.detail

    def advice(self, command_line: CommandLine) -> str | None:
        if self.is_dismissed or not self.verbs:
            return None
        command = self.command(command_line)
        return f'{self.verbs[0].capitalize()} it with: {command}'

    def command(self, line: CommandLine, verb: str | None = None) -> str:
        choice = (self.must_choose, verb or self.verbs[0])
        return line(*finding.repair_arguments(self.id, self.verbs, *choice))
