"""One disagreement, before it is confirmed as a finding."""

from __future__ import annotations

from typing import NamedTuple, Tuple

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import constants

# The checks that report them.
UNFILTERED = constants.MOST_URGENT
LEFTOVER = 'ovn-leftover'
MISSING = 'ovn-missing'
DIFFERENT = 'ovn-different'
DOWN = 'ovn-port-down'

# A name, OVN's value and Neutron's.
Field = Tuple[str, object, object]


class Resource(NamedTuple):
    """Neutron's, whether it exists or is gone."""

    type: str
    id: str
    revision: int | None = None
    project_id: str | None = None
    network_id: str | None = None
    subnet_id: str | None = None
    port_id: str | None = None
    ip_address: str | None = None
    # What must be read again to confirm its faults, if not itself.
    part_of: str | None = None

    def fault(
        self,
        check: str,
        key: str,
        predicate: str,
        action: actions.OvnAction | None,
    ) -> Fault:
        """:param key: tells it from the resource's other faults."""
        noun = self.type.replace('-', ' ').replace('ip', 'IP')
        detail = f'{noun[0].upper()}{noun[1:]} {self.id} {predicate}.'
        return Fault(check, self, key, detail, action)

    def leftover(self, row: Row, predicate: str, *more: Row) -> Fault:
        action = actions.Remove(removes=[row, *more])
        return self.fault(LEFTOVER, row.uuid, f'{predicate} ({row})', action)

    def kept(self, row: Row, predicate: str, why: str) -> Fault:
        """A leftover that we do not remove."""
        predicate = f'{predicate} ({row}). It has no repair: {why}'
        return self.fault(LEFTOVER, row.uuid, predicate, None)


class Fault(NamedTuple):
    check: str
    resource: Resource
    key: str
    detail: str
    action: actions.OvnAction | None
    warning: str | None = None

    @property
    def evidence(self) -> tuple[object, ...]:
        return self.check, self.resource, self.key, self.detail


def differences(*fields: Field) -> str:
    """In words; empty if there are none."""
    return '; '.join(
        f'{name} is {_shown(has)}, not {_shown(wanted)}'
        for name, has, wanted in fields
        if has != wanted
    )


def _shown(value: object) -> str:
    if isinstance(value, (set, frozenset)):
        value = ', '.join(sorted(value))
    return 'empty' if value in ('', None) else str(value)
