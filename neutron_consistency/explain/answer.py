"""An answer is a list of items, each about one resource."""

from __future__ import annotations

import datetime
from typing import Any, NamedTuple, Sequence, Union

from oslo_config import cfg

from neutron_consistency.checks.engine import registry
from neutron_consistency.common import constants
from neutron_consistency.common import shell
from neutron_consistency.common import text
from neutron_consistency.db.own.finding import CommandLine
from neutron_consistency.db.own.finding import Finding

# An item has one of these roles.
BLOCKER = 'blocker'
AUTOMATIC = 'automatic'  # Neutron removes it by itself.
FINDING = 'finding'  # It is a finding that blocks nothing.
INFO = 'info'

# An explanation must tell the findings of these checks from others.
LEAKED = 'ipam-leaked-address'
UNRESERVED = 'ipam-unreserved-address'
MISSING_SUBNET = 'ipam-missing-subnet'
INACTIVE = 'binding-stale-inactive'

_END_A_USE = ('delete', 'unbind')

# A string is a line of our own command, which no tenant can run.
AnyCommand = Union[shell.Command, str]


class Context(NamedTuple):
    conf: cfg.ConfigOpts
    command_line: CommandLine
    # Our repairs need our tables.
    has_tables: bool


class Item(NamedTuple):
    """An item is about one resource. Only a blocker has a command."""

    resource_type: str
    resource_id: str
    name: str | None
    project_id: str | None
    detail: str
    finding_id: str | None = None
    command: AnyCommand | None = None
    role: str = INFO
    in_use: bool = False
    owner: str | None = None
    created_at: datetime.datetime | None = None
    # The detail quotes these command lines. All other fields are public keys.
    quoted: Sequence[str] = ()

    def public(self) -> dict[str, Any]:
        found: dict[str, Any] = dict(zip(KEYS, self))
        found['command'] = self.command and str(self.command)
        found['created_at'] = text.timestamp(self.created_at)
        return found


KEYS = Item._fields[:-1]


class Answer(NamedTuple):
    subject: Item
    # The blockers come first, in the order of their commands.
    items: list[Item]
    # This deletes the subject afterwards, unless a blocker's command does.
    last_command: AnyCommand | None
    has_open_findings: bool
    now: datetime.datetime


def may_be_alive(found: Finding) -> bool:
    """Return whether the check leaves it open that the port is in use."""
    return found.repair_class != constants.SAFE and (
        found.may_be_in_use or len(found.verbs) > 1
    )


def freeing_verb(found: Finding) -> str | None:
    """Return the verb of the repair that ends the port's use, if any."""
    check = registry.all_checks().get(found.check)
    if check and check.finds_unused_ports and not found.is_dismissed:
        return next((v for v in found.verbs if v in _END_A_USE), None)
    return None
