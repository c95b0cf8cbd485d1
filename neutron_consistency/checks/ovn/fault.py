"""A fault is one difference, before it is confirmed as a finding."""

from __future__ import annotations

import logging
from typing import Iterable, NamedTuple, Sequence, Tuple

from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.clients.ovn import addresses
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn.ovsdb import Row
from neutron_consistency.common import constants
from neutron_consistency.common import kinds
from neutron_consistency.common import text

# These checks report the faults.
UNFILTERED = constants.MOST_URGENT
LEFTOVER = 'ovn-leftover'
MISSING = 'ovn-missing'
DIFFERENT = 'ovn-different'
DOWN = 'ovn-port-down'

CHECKS = (UNFILTERED, LEFTOVER, MISSING, DIFFERENT, DOWN)
# A finding about the drop group has this as its resource's type.
PORT_GROUP = 'port-group'
# A finding's `row` begins with one of these, if only that part is wrong.
LABELS = 'labels'
OPTIONS = 'options'
ADVERTISEMENTS = 'advertisements'
# A finding has this as its row if its resource could not be compared.
NOT_COMPARED = 'not-compared'

# A field has a name for people, OVN's value and Neutron's value.
Field = Tuple[str, object, object]

_MOST_SHOWN = 10

LOG = logging.getLogger(__name__)


class Resource(NamedTuple):
    """This is a resource of Neutron's, which may be gone."""

    type: str
    id: str
    revision: int | None = None
    project_id: str | None = None
    network_id: str | None = None
    subnet_id: str | None = None
    port_id: str | None = None
    ip_address: str | None = None
    # To confirm its faults, the resource with this id is compared again.
    part_of: str | None = None

    def fault(
        self,
        check: str,
        row: str,
        predicate: str,
        action: actions.OvnAction | None,
    ) -> Fault:
        """Return a fault, whose sentence has the resource as its subject.

        :param row: This tells the fault from the resource's other faults.
        """
        noun = kinds.noun(self.type).replace('-', ' ')
        detail = f'{noun[0].upper()}{noun[1:]} {self.id} {predicate}.'
        return Fault(check, self, row, detail, action, (self.id, row))

    def isolated(self, faults: Iterable[Fault]) -> list[Fault]:
        """Return its faults. Data that we cannot compare is one more fault.

        So one strange value hides nothing about any other resource.
        """
        found: list[Fault] = []
        try:
            found += faults
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            LOG.debug('Could not compare %s', self.id, exc_info=True)
            why = text.shortened(repr(error), 200)
            what = f'could not be compared with its rows in OVN: {why}'
            found.append(self.fault(DIFFERENT, NOT_COMPARED, what, None))
        return found

    def leftover(self, row: Row, predicate: str, *more: Row) -> Fault:
        """Return a fault whose repair removes the rows."""
        action = actions.Remove(removes=[row, *more])
        found = self.fault(LEFTOVER, row.uuid, f'{predicate} ({row})', action)
        return found._replace(removes=row).answering_for([row, *more])

    def kept(self, row: Row, predicate: str, why: str) -> Fault:
        """Return a leftover that we do not remove."""
        predicate = f'{predicate} ({row}). It has no repair: {why}'
        return self.fault(LEFTOVER, row.uuid, predicate, None)


class Fault(NamedTuple):
    check: str
    resource: Resource
    row: str
    detail: str
    action: actions.OvnAction | None
    # A request for one of the resources with these ids writes the row.
    writers: Sequence[str]
    # The repair removes this row.
    removes: Row | None = None
    # These two become the fields of the finding.
    addresses: frozenset[str] = frozenset()
    touches: Sequence[str] = ()
    # This says why the repair may do harm.
    warning: str | None = None
    # This says why Neutron's tables seem to be older than OVN's rows.
    restore_sign: str | None = None

    @property
    def identity(self) -> tuple[str, str, str]:
        return self.check, self.resource.id, self.row

    @property
    def evidence(self) -> tuple[Resource, str]:
        return self.resource, self.detail

    def answering_for(self, rows: Iterable[Row]) -> Fault:
        """Return the fault with the addresses that these rows answer for."""
        found = (addresses.of_row(r) for r in rows if r.table != ovn.SET)
        return self._replace(addresses=self.addresses.union(*found))

    def compared_with(self, row: Row | None, revision: int | None) -> Fault:
        """Note it if the row is of a revision that Neutron has not reached."""
        in_ovn = row.external_ids.get(ovn.REVISION, '') if row else ''
        if (
            revision is None
            or not in_ovn.isdecimal()
            or int(in_ovn) <= revision
        ):
            return self
        sign = f'{row} has revision {in_ovn}, but Neutron has only {revision}'
        return self._replace(restore_sign=sign)


def differences(*fields: Field) -> str:
    """Return the differences in words, or an empty string if there is none."""
    return '; '.join(
        _difference(name, has, wanted)
        for name, has, wanted in fields
        if has != wanted and _value(has) != _value(wanted)
    )


def _value(value: object) -> object:
    if isinstance(value, set):
        return set(map(addresses.respelled, value))
    return addresses.respelled(value) if isinstance(value, str) else value


def _difference(name: str, has: object, wanted: object) -> str:
    if not (
        isinstance(has, set)
        and isinstance(wanted, set)
        and len(has | wanted) > _MOST_SHOWN
    ):
        return f'{name} is {_shown(has)}, not {_shown(wanted)}'
    ours, theirs = (set(map(addresses.respelled, s)) for s in (wanted, has))
    parts = {'wrongly has': theirs - ours, 'lacks': ours - theirs}
    shown = (f'{verb} {_shown(each)}' for verb, each in parts.items() if each)
    return f'{name} {" and ".join(shown)}'


def _shown(value: object) -> str:
    if isinstance(value, set):
        value = text.listed(sorted(value), _MOST_SHOWN)
    return 'empty' if value in ('', None) else text.shortened(str(value), 1000)
