"""Take back a repair, unless that would harm what is alive."""

from __future__ import annotations

import functools
from typing import Callable, Iterable
import uuid

from neutron_consistency.checks.engine import registry
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db.own import attempts
from neutron_consistency.db.own import journal
from neutron_consistency.db.own import record
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.reconciler import repairing

_ATTEMPT_LEFT = (
    'One attempt at this repair was left out, since its changes are not there.'
)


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
    """Return the last first, since it may build on an earlier repair."""
    cloud.require_tables('--run')
    repairing.settle_pending(cloud)
    with cloud.db.read() as db:
        if not list(journal.entries(db, run_id=run_id)):
            raise exceptions.UsageError(f'The journal has no run {run_id}.')
        return journal.repairs(db, run_id=run_id)[::-1]


def undo(cloud: Cloud, entry: journal.Entry, run: record.Run) -> str:
    """Take back each attempt at the entry's repair, and say what was done."""
    done: list[str] = []
    changed = None
    for attempt in cloud.db.ask(attempts.to_undo, entry):
        try:
            done.append(_undo_attempt(cloud, attempt, run))
        except exceptions.Changed as error:
            # An attempt that was interrupted may never have written its rows.
            changed = changed or error
        except exceptions.ConsistencyError as error:
            if not done:
                raise
            raise exceptions.ConsistencyError(
                f'Only the later attempts at this repair are undone. {error}'
            ) from error
    if not done:
        raise changed or _undone_already(entry)
    return text.sentences(done[-1], _ATTEMPT_LEFT if changed else None)


def _undone_already(entry: journal.Entry) -> exceptions.Refused:
    return exceptions.Refused(
        f'Its repair is undone already: {entry.finding_id}.'
    )


def _undo_attempt(cloud: Cloud, entry: journal.Entry, run: record.Run) -> str:
    this = _Undo(cloud, entry, run)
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
    """This implements actions.Undo."""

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

    def write_ahead(self) -> None:
        # The worker must spare the result even if we never hear of it. The
        # entry is not pending, as an older node would settle it as a repair.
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
                raise _undone_already(self._entry)
            done = text.printable(work(db))
            self._journal(db, outcome=constants.DONE, note=done)
            return done

        return self._cloud.db.write(write)


class UndoneRepairs:
    """The worker does not repeat a repair that someone has undone.

    A port comes back under a new id, and so as a new finding. That one is
    spared too, and the old finding's id still names it.
    """

    def __init__(self) -> None:
        # This has the check of each finding that was undone.
        self._checks: dict[str, str] = {}
        # This has the undone findings of each resource that was made anew.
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
        """Return the ids of the undone findings that this one continues."""
        earlier = self._successors.get(finding.resource_id or '', set())
        return earlier | ({finding.id} & self._checks.keys())

    def former_ids(self, finding: Finding) -> set[str]:
        """Return the ids that it had before its resource was made anew."""
        return {
            id
            for id in self.concerning(finding) - {finding.id}
            if self._checks[id] == finding.check
        }

    def still_needed(
        self, seen: Iterable[Finding], looked_for: list[str]
    ) -> set[str]:
        """Return the findings whose journal entries must outlast a purge.

        :param looked_for: These checks have just seen the whole cloud.
        """
        needed = {i for i, c in self._checks.items() if c not in looked_for}
        for finding in seen:
            needed |= self.concerning(finding)
        return needed
