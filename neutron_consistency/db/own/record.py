"""What is stored about a finding, and every change of its state.

Its states are new, confirmed, approved and dismissed. It is unseen before its
first sighting, and again once it is repaired, gone or no longer dismissed.

A finding that changes is new again, unless it is dismissed.
"""

from __future__ import annotations

import datetime
import itertools
from typing import Any, NamedTuple

from neutron_consistency.common import constants
from neutron_consistency.common import exceptions

# In a stored detail, these begin the reason why its port may be in use.
IN_USE, WARNING = 'It may be in use', 'Warning'


class Subject(NamedTuple):
    """What a stored finding or a journal entry is about."""

    finding_id: str
    check: str
    detail: str
    resource_type: str | None
    resource_id: str | None
    project_id: str | None = None
    network_id: str | None = None
    subnet_id: str | None = None
    port_id: str | None = None
    ip_address: str | None = None

    @property
    def facts(self) -> dict[str, Any]:
        """All but the id and the check: their names are the same anywhere."""
        return dict(zip(self._fields[2:], self[2:]))

    def public(self, state: str, repair_class: str) -> dict[str, Any]:
        ids = {'id': self.finding_id, 'check': self.check}
        return {**ids, 'state': state, 'repair': repair_class, **self.facts}


class Run(NamedTuple):
    """One command, API call or pass of the worker that writes."""

    id: str
    actor: str
    reason: str | None = None


class Record(NamedTuple):
    state: str = constants.NEW
    version: str = ''
    # The grace period counts from here.
    first_seen_at: datetime.datetime | None = None
    # The action that a repair would take.
    verb: str | None = None
    reason: str | None = None
    decided_by: str | None = None
    decided_at: datetime.datetime | None = None
    dismissed_until: datetime.datetime | None = None

    @property
    def is_dismissed(self) -> bool:
        return self.state == constants.DISMISSED

    def as_of(self, version: str, now: datetime.datetime) -> Record:
        """What still holds for the finding as it now is."""
        if self.is_dismissed:
            expired = self.dismissed_until and self.dismissed_until <= now
            return UNSEEN if expired else self
        return self if self.version == version else UNSEEN

    def sighted(
        self,
        version: str,
        verb: str | None,
        now: datetime.datetime,
        confirm_before: datetime.datetime,
    ) -> Record:
        """:param confirm_before: a grace period before the scan began."""
        held = self.as_of(version, now)
        if held.version != version or not held.first_seen_at:
            return held._replace(version=version, first_seen_at=now, verb=verb)
        if held.state == constants.NEW and (
            held.first_seen_at <= confirm_before
        ):
            return held._replace(state=constants.CONFIRMED)
        return held

    def approved(self, verb: str, run: Run, now: datetime.datetime) -> Record:
        # A dismissal outlasts changes and absences, so its age proves nothing.
        since = now if self.is_dismissed else self.first_seen_at
        return self._decided(constants.APPROVED, run, now)._replace(
            verb=verb, first_seen_at=since
        )

    def dismissed(
        self,
        run: Run,
        now: datetime.datetime,
        until: datetime.datetime | None = None,
    ) -> Record:
        decided = self._decided(constants.DISMISSED, run, now)
        return decided._replace(dismissed_until=until)

    def lifted(self, finding_id: str) -> Record:
        if not self.is_dismissed:
            raise exceptions.UsageError(
                f'Finding {finding_id} is not dismissed.'
            )
        return UNSEEN

    def due_at(
        self,
        grace_period: int,
        seen_at: datetime.datetime,
        reviewed_at: datetime.datetime | None = None,
    ) -> datetime.datetime | None:
        """When the grace period ends; None if it has.

        :param seen_at: when the scan that has just seen the finding began.
        :param reviewed_at: a saved plan's time, which is a sighting too.
        """
        # With no grace period, the repair's own test is the second sighting.
        if not grace_period:
            return None
        first = self.first_seen_at or seen_at
        first = min(first, reviewed_at or first)
        due_at = first + datetime.timedelta(seconds=grace_period)
        return due_at if seen_at < due_at else None

    def _decided(self, state: str, run: Run, now: datetime.datetime) -> Record:
        return self._replace(
            state=state,
            reason=run.reason,
            decided_by=run.actor,
            decided_at=now,
            dismissed_until=None,
        )


UNSEEN = Record()


class StoredFinding(NamedTuple):
    subject: Subject
    repair_class: str
    verbs: tuple[str, ...]
    record: Record
    last_seen_at: datetime.datetime
    braked: bool = False

    @property
    def must_choose(self) -> bool:
        return not self.record.verb

    # These two have no column: nodes of every version must store them alike.

    @property
    def may_be_in_use(self) -> bool:
        """A name with one of these marks only adds a doubt."""
        return any(f'{m}: ' in self.subject.detail for m in (IN_USE, WARNING))

    @property
    def port_revision(self) -> int | None:
        """The version of a port's finding begins with it."""
        digits = ''.join(
            itertools.takewhile(str.isdecimal, self.record.version)
        )
        is_of_port = self.subject.resource_type == 'port'
        return int(digits) if is_of_port and digits else None
