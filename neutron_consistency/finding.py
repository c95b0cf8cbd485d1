"""What a check reports, and the part of the cloud that it looks at."""

from __future__ import annotations

import hashlib
from typing import Any, NamedTuple

from neutron_consistency import constants
from neutron_consistency import text


def derive_id(*identity: object) -> str:
    """The same for the same fault, on any node, with or without our tables."""
    digest = hashlib.sha256('\0'.join(map(str, identity)).encode())
    return digest.hexdigest()[: text.FINDING_ID_LENGTH]


class Finding(NamedTuple):
    id: str
    check: str
    repair: str
    detail: str
    # The repairs on offer. The first is the default, unless `must_choose`.
    actions: tuple[Any, ...] = ()
    must_choose: bool = False
    # A port's revision. A new one restarts the clock and ends an approval.
    revision: int | None = None
    project_id: str | None = None
    network_id: str | None = None
    subnet_id: str | None = None
    port_id: str | None = None
    ip_address: str | None = None

    @property
    def version(self) -> str:
        """Differs whenever an earlier sighting or approval should lapse."""
        verbs = ','.join(action.verb for action in self.actions)
        return f'{self.revision} {self.repair} {verbs}'

    @property
    def place(self) -> dict[str, str | None]:
        return {key: getattr(self, key) for key in constants.PLACE}

    @property
    def default_verb(self) -> str | None:
        if self.actions and not self.must_choose:
            return self.actions[0].verb
        return None

    def action(self, verb: str | None) -> Any:
        """The repair of that name, or the default; None if not on offer."""
        verb = verb or self.default_verb
        return next((a for a in self.actions if a.verb == verb), None)

    def public(self, state: str) -> dict[str, Any]:
        return {
            'id': self.id,
            'check': self.check,
            'state': state,
            'repair': self.repair,
            **self.place,
            'detail': self.detail,
        }


class Scope(NamedTuple):
    project_id: str | None = None  # as text.parse_project() spells it
    network_id: str | None = None
    subnet_id: str | None = None
    port_id: str | None = None

    @property
    def is_everything(self) -> bool:
        return not any(self)

    def covers(self, item: Any) -> bool:
        """:param item: a finding, a stored finding or a journal entry."""
        return (
            self.network_id in (None, item.network_id)
            and self.subnet_id in (None, item.subnet_id)
            and self.port_id in (None, item.port_id)
            and (
                not self.project_id
                or self.project_id == text.parse_project(item.project_id or '')
            )
        )
