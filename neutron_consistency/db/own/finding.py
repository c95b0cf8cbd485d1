"""A finding has one shape, whether a check has just made it or it was stored.

Its `detail` is for people. Programs read the other fields.
"""

from __future__ import annotations

import datetime
from typing import TYPE_CHECKING, Any, Callable, NamedTuple, Sequence

from neutron_consistency.common import constants
from neutron_consistency.common import text
from neutron_consistency.db.own.record import UNSEEN
from neutron_consistency.db.own.record import Record

if TYPE_CHECKING:
    from neutron_consistency.actions.base import Action

# These have one name in a finding, in our tables and in JSON.
COLUMNS = ('detail', *constants.RESOURCE, *constants.PLACE)

# This turns the arguments of our own command into a line to paste.
CommandLine = Callable[..., str]


class Finding(NamedTuple):
    id: str
    check: str
    repair_class: str
    detail: str
    resource_type: str | None
    resource_id: str | None
    # The first is the default, unless `must_choose`. A stored finding has
    # only their verbs.
    actions: tuple[Action, ...] = ()
    must_choose: bool = False
    # A new revision restarts the grace period and ends an approval.
    revision: int | str | None = None
    # The check has evidence, which no member can write, of what its port is.
    vouched: bool = False
    # The fault is on this host, if that is not the host of its port.
    host: str | None = None
    # The brake holds the repair for this reason, unless someone names it.
    brake_cause: str | None = None

    project_id: str | None = None
    network_id: str | None = None
    subnet_id: str | None = None
    port_id: str | None = None
    ip_address: str | None = None

    # This says which of its resource's rows is at fault.
    row: str | None = None
    # The faulty rows answer for these addresses, or should.
    addresses: tuple[str, ...] = ()
    # These are the ids of the other resources that the fault concerns.
    touches: tuple[str, ...] = ()
    # The detail quotes these command lines.
    commands: tuple[str, ...] = ()
    # The repair may harm something that is alive.
    may_be_in_use: bool = False
    # This is false if an older release stored the finding. The five fields
    # above are then unknown until the next scan.
    has_fields: bool = True

    record: Record = UNSEEN
    stored_verbs: tuple[str, ...] = ()
    last_seen_at: datetime.datetime | None = None
    braked: bool = False

    def doubted(self, signs: Sequence[str]) -> Finding:
        """Return the finding with these signs that its port is in use."""
        return self._in_use(f'It may be in use: {"; ".join(signs)}')

    def warning(self, why: str | None) -> Finding:
        """Return the finding with the reason why its repair may harm."""
        return self._in_use(f'Warning: {why}') if why else self

    def _in_use(self, words: str) -> Finding:
        detail = f'{self.detail} {text.shortened(text.printable(words))}.'
        return self._replace(detail=detail, may_be_in_use=True)

    @property
    def verbs(self) -> tuple[str, ...]:
        return self.stored_verbs or tuple(a.verb for a in self.actions)

    @property
    def version(self) -> str:
        """Return a value that changes when an approval must lapse."""
        return f'{self.revision} {self.repair_class} {",".join(self.verbs)}'

    @property
    def default_verb(self) -> str | None:
        return self.verbs[0] if self.verbs and not self.must_choose else None

    def action(self, verb: str | None) -> Action | None:
        """Return the action with that verb, or else the default one."""
        verb = verb or self.default_verb
        return next((a for a in self.actions if a.verb == verb), None)

    @property
    def is_dismissed(self) -> bool:
        return self.record.is_dismissed

    @property
    def description(self) -> str:
        if self.is_dismissed:
            reason = self.record.reason
            return f'{self.detail} This finding was dismissed: {reason}'
        return self.detail

    def command(self, line: CommandLine, verb: str | None = None) -> str:
        """Return our command that repairs it, by default in the first way."""
        has_choice = self.must_choose or len(self.verbs) > 1
        choice = [f'--action={verb or self.verbs[0]}'] if has_choice else []
        return line('repair', '--apply', '--wait', *choice, self.id)

    def advice(self, line: CommandLine) -> str | None:
        if self.is_dismissed or not self.verbs:
            return None
        return f'{self.verbs[0].capitalize()} it with: {self.command(line)}'

    @property
    def columns(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in COLUMNS}

    def public(self) -> dict[str, Any]:
        return {
            'id': self.id,
            'check': self.check,
            'state': self.record.state,
            'repair': self.repair_class,
            **self.columns,
        }
