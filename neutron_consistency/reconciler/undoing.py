"""Takes back a repair, unless that would harm what is alive."""

from __future__ import annotations

import functools
from typing import Callable, Iterable
import uuid

from neutron_consistency.checks.engine import registry
from neutron_consistency.checks.engine.finding import Finding
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db.own import journal
from neutron_consistency.db.own import record
from neutron_consistency.reconciler import repairing


def last_repair(cloud: Cloud, finding_id: str) -> journal.Entry:
    cloud.require_tables()
    repairing.settle_pending(cloud)
    repairs = cloud.db.ask(journal.repairs, finding_id=finding_id)
    if not repairs:
        raise exceptions.Refused(
            f'The journal has no repair of finding {finding_id}.'
        )
    return repairs[-1]


def repairs_of_run(cloud: Cloud, run_id: str) -> list[journal.Entry]:
    """Last first, since a later repair may build on an earlier one."""
    cloud.require_tables('--run')
    repairing.settle_pending(cloud)
    with cloud.db.read() as db:
        if not list(journal.entries(db, run_id=run_id)):
            raise exceptions.UsageError(f'The journal has no run {run_id}.')
        return journal.repairs(db, run_id=run_id)[::-1]


def undo(cloud: Cloud, entry: journal.Entry, run: record.Run) -> str:
    """Return what was done."""
    this = _Undo(cloud, entry, run)
    if entry.undone_at:
        raise this.already()
    action = registry.action(entry.action)
    if not action:
        raise exceptions.Refused(
            f'The action {entry.action} belongs to a newer '
            'neutron-consistency, or to a package that is not installed here.'
        )
    if run.reason:
        cloud.require_tables('--reason')
    try:
        return action.revert(cloud, entry.changes, this)
    except (exceptions.Refused, exceptions.Changed):
        this.withdraw()
        raise
    except exceptions.ConsistencyError:
        raise
    except Exception as error:
        why = repairing.describe_failure(error)
        raise exceptions.Unknown(why) from error


class _Undo:
    """Implements actions.Undo."""

    def __init__(
        self, cloud: Cloud, entry: journal.Entry, run: record.Run
    ) -> None:
        self._cloud, self._entry = cloud, entry
        self.repaired_at = entry.created_at
        self._id, self._is_written_ahead = uuid.uuid4().hex, False
        self._journal = functools.partial(
            journal.write,
            run=run,
            finding=entry.finding,
            event=constants.UNDO,
            entry_id=self._id,
            action=entry.action,
        )

    def already(self) -> exceptions.Refused:
        return exceptions.Refused(
            f'Its repair is undone already: {self._entry.finding_id}.'
        )

    def write_ahead(self) -> None:
        """So that the worker spares the result, even if we never hear of it.

        Not as pending: an older node would settle that as a repair.
        """
        note = 'The undo did not finish. It may have taken effect.'
        self._cloud.db.write(
            self._journal, outcome=constants.FAILED, note=note
        )
        self._is_written_ahead = True

    def withdraw(self) -> None:
        if self._is_written_ahead:
            self._cloud.db.write(journal.remove, self._id)

    def commit(self, work: Callable[[sql.Connection], str]) -> str:
        def write(db: sql.Connection) -> str:
            if not journal.mark_undone(db, self._entry.id):
                raise self.already()
            done = text.printable(work(db))
            self._journal(db, outcome=constants.DONE, note=done)
            return done

        return self._cloud.db.write(write)


class UndoneRepairs:
    """The worker does not make them again.

    A port comes back under a new id, and so as a new finding. That one is
    spared too, and the old finding's id still names it.
    """

    def __init__(self) -> None:
        # The check of each finding that was undone.
        self._checks: dict[str, str] = {}
        # The findings that were undone, by the resource that was made anew.
        self._successors: dict[str, set[str]] = {}

    def read(self, db: sql.Connection) -> None:
        for entry in journal.undone_repairs(db):
            self._checks[entry.finding_id] = entry.finding.check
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
