"""A record is the stored state of a finding. Only its methods change it.

Its states are new, confirmed, approved and dismissed. It is unseen before its
first sighting, and again once it is repaired, gone or no longer dismissed.

A finding that changes is new again, unless it is dismissed.
"""

from __future__ import annotations

import datetime
from typing import NamedTuple

from neutron_consistency.common import constants
from neutron_consistency.common import exceptions


class Run(NamedTuple):
    """A run is one command, API call or pass of the worker that writes."""

    id: str
    actor: str
    reason: str | None = None


class Record(NamedTuple):
    state: str = constants.NEW
    version: str = ''
    # The grace period counts from here.
    first_seen_at: datetime.datetime | None = None
    # A repair would take the action with this verb.
    verb: str | None = None
    reason: str | None = None
    decided_by: str | None = None
    decided_at: datetime.datetime | None = None
    dismissed_until: datetime.datetime | None = None

    @property
    def is_dismissed(self) -> bool:
        return self.state == constants.DISMISSED

    def as_of(self, version: str, now: datetime.datetime) -> Record:
        """Return what still holds, now that the finding has this version."""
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
        """Return the record after a scan has seen the finding.

        A finding that was first seen by `confirm_before` is confirmed.
        """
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
        """Return when the grace period ends, or None if it has ended.

        :param seen_at: The scan that has just seen the finding began then.
        :param reviewed_at: A saved plan saw the finding then.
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
