"""Repairs that someone undid. The worker does not make them again.

A port comes back under a new id, and so as a new finding. That one is spared
too, and the old finding's id still names it.
"""

from __future__ import annotations

from typing import Iterable

from neutron_consistency.checks.engine import registry
from neutron_consistency.checks.engine.finding import Finding
from neutron_consistency.compat import sql
from neutron_consistency.db.own import journal


class UndoneRepairs:
    def __init__(self) -> None:
        # The check of each finding that was undone.
        self._checks: dict[str, str] = {}
        # The findings that were undone, by the resource that was made anew.
        self._successors: dict[str, set[str]] = {}

    def read(self, db: sql.Connection) -> None:
        for entry in journal.undone_repairs(db):
            self._checks[entry.finding_id] = entry.subject.check
            action = registry.action(entry.action)
            successor = action.successor(db, entry.changes) if action else None
            if successor:
                earlier = self._successors.setdefault(successor, set())
                earlier.add(entry.finding_id)

    def concerning(self, finding: Finding) -> set[str]:
        """The ids of the undone findings that this one continues."""
        earlier = self._successors.get(finding.resource_id or '', set())
        return earlier | ({finding.id} & self._checks.keys())

    def former_ids(self, finding: Finding) -> set[str]:
        """The ids that it had before its resource was made anew."""
        return {
            id
            for id in self.concerning(finding) - {finding.id}
            if self._checks[id] == finding.check
        }

    def still_needed(
        self, seen: Iterable[Finding], looked_for: list[str]
    ) -> set[str]:
        """The findings whose journal entries must outlast a purge.

        :param looked_for: the checks that have just seen the whole cloud.
        """
        needed = {i for i, c in self._checks.items() if c not in looked_for}
        for finding in seen:
            needed |= self.concerning(finding)
        return needed
