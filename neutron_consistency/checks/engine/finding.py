"""What a check reports, and the part of the cloud that it looks at."""

from __future__ import annotations

import hashlib
from typing import Any, NamedTuple, Protocol, Sequence

from neutron_consistency.actions.base import Action
from neutron_consistency.common import text
from neutron_consistency.db.own.record import IN_USE
from neutron_consistency.db.own.record import WARNING
from neutron_consistency.db.own.record import Subject


def derive_id(*identity: object) -> str:
    """The same for the same fault, on any node, with or without our tables."""
    digest = hashlib.sha256('\0'.join(map(str, identity)).encode())
    return digest.hexdigest()[: text.FINDING_ID_LENGTH]


def repair_arguments(
    id: str, verbs: Sequence[str], must_choose: bool, verb: str
) -> tuple[str, ...]:
    """Those of our command that makes one of a finding's repairs."""
    choice = [f'--action={verb}'] if must_choose or len(verbs) > 1 else []
    return ('repair', '--apply', '--wait', *choice, id)


class Finding(NamedTuple):
    id: str
    check: str
    repair_class: str
    detail: str
    resource_type: str | None
    resource_id: str | None
    # The first is the default, unless `must_choose`.
    actions: tuple[Action, ...] = ()
    must_choose: bool = False
    # A new one restarts the clock and ends an approval.
    revision: int | str | None = None
    # The check has evidence, which no member can write, of what its port is.
    vouched: bool = False
    project_id: str | None = None
    network_id: str | None = None
    subnet_id: str | None = None
    port_id: str | None = None
    ip_address: str | None = None
    # A sign of life was seen, or could not be ruled out.
    may_be_in_use: bool = False
    # Where the fault is, if that is not the host that has its port.
    host: str | None = None
    # It shows that repairs would rest on wrong data.
    trips_brake: bool = False

    def doubted(self, signs: Sequence[str]) -> Finding:
        detail = f'{self.detail} {IN_USE}: {"; ".join(signs)}.'
        return self._replace(detail=detail, may_be_in_use=True)

    def warning(self, why: str | None) -> Finding:
        """For a check whose own evidence shows that its repair may harm."""
        if not why:
            return self
        detail = f'{self.detail} {WARNING}: {why}.'
        return self._replace(detail=detail, may_be_in_use=True)

    @property
    def verbs(self) -> tuple[str, ...]:
        return tuple(action.verb for action in self.actions)

    @property
    def version(self) -> str:
        """Differs whenever an earlier sighting or approval should lapse."""
        return f'{self.revision} {self.repair_class} {",".join(self.verbs)}'

    @property
    def subject(self) -> Subject:
        keys = Subject._fields[1:]
        return Subject(self.id, *(getattr(self, k) for k in keys))

    @property
    def default_verb(self) -> str | None:
        if self.actions and not self.must_choose:
            return self.actions[0].verb
        return None

    def action(self, verb: str | None) -> Action | None:
        """The action of that name, or the default; None if not on offer."""
        verb = verb or self.default_verb
        return next((a for a in self.actions if a.verb == verb), None)

    def public(self, state: str) -> dict[str, Any]:
        return self.subject.public(state, self.repair_class)


class Placed(Protocol):
    """A finding, a subject, or anything else that has a place."""

    @property
    def project_id(self) -> str | None: ...
    @property
    def network_id(self) -> str | None: ...
    @property
    def subnet_id(self) -> str | None: ...
    @property
    def port_id(self) -> str | None: ...


class Scope(NamedTuple):
    project_id: str | None = None  # as text.parse_project() spells it
    network_id: str | None = None
    subnet_id: str | None = None
    port_id: str | None = None
    # Only a hint, for a check that can look at one resource more quickly.
    resource_id: str | None = None

    @property
    def is_everything(self) -> bool:
        return not any(self)

    def covers(self, item: Placed) -> bool:
        return (
            self.network_id in (None, item.network_id)
            and self.subnet_id in (None, item.subnet_id)
            and self.port_id in (None, item.port_id)
            and (
                not self.project_id
                or self.project_id == text.parse_project(item.project_id or '')
            )
        )
