"""The repairs of OVN run in batches, each in one transaction of OVN.

A batch looks at its resources, plans the edits, journals them, sends them and
looks again. Each repair still has its own entry, outcome and undo.
"""

from __future__ import annotations

import itertools
from typing import Any, Iterable, Iterator

from neutron_consistency.actions.ovn import edits
from neutron_consistency.actions.ovn import repairs as actions
from neutron_consistency.checks.engine import examining
from neutron_consistency.checks.ovn import fault
from neutron_consistency.checks.ovn import rechecking
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.clients.ovn.drafter import Drafter
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import ovn_revisions
from neutron_consistency.db.own import attempts
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import record
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.reconciler import repairing
from neutron_consistency.reconciler.scheduling import Step

# Neutron's writes wait for our transaction, and its drafts grow old.
_MOST_AT_ONCE, _MOST_DRAFTED = 3000, 200


def carry_out(
    cloud: Cloud, steps: list[Step], run: record.Run, drafter: Drafter
) -> Iterator[Step]:
    """Yield each of the due steps with its outcome, stage by stage."""
    repairs = [_Repair(cloud, step, run) for step in steps]
    if any(each.action.subjects for each in repairs):
        drafter.start()
    stages = paging.grouped(
        ((r.action.stage, r.action.database(cloud).name), r) for r in repairs
    )
    for _, waiting in sorted(stages.items()):
        is_drafted = any(each.action.subjects for each in waiting)
        waiting.sort(key=_network)
        size = _MOST_DRAFTED if is_drafted else _MOST_AT_ONCE
        while waiting:
            now = _next_batch(waiting, size)
            _Batch(cloud, run, now).run(drafter)
            yield from (each.result for each in now if each.result)
            waiting = [r for r in now if not r.result] + waiting[len(now) :]


def _next_batch(waiting: list[_Repair], size: int) -> list[_Repair]:
    """A batch reads its networks whole, so it avoids a part of one."""
    now, later = waiting[:size], set(map(_network, waiting[size : size + 1]))
    return [each for each in now if _network(each) not in later] or now


def _network(repair: _Repair) -> str:
    return repair.finding.network_id or ''


class _Repair(repairing.Attempt):
    """A repair that has no result after its batch goes into the next one."""

    def __init__(self, cloud: Cloud, step: Step, run: record.Run) -> None:
        super().__init__(cloud, step, run)
        assert isinstance(step.action, actions.OvnAction)
        self.action, self.finding = step.action, step.finding
        self.edits: list[edits.Edit] = []
        self.result: Step | None = None

    @property
    def resource_ids(self) -> set[str]:
        return {self.finding.resource_id or '', *self.action.writers}

    def end(self, error: Exception | None = None, **more: Any) -> None:
        """End the attempt. `more` sets further fields of its step."""
        self.result, self.edits = self.outcome(error)._replace(**more), []


class _Batch:
    def __init__(
        self, cloud: Cloud, run: record.Run, repairs: list[_Repair]
    ) -> None:
        self._cloud, self._run, self._repairs = cloud, run, repairs
        self._database = repairs[0].action.database(cloud)

    def _open(self) -> list[_Repair]:
        return [each for each in self._repairs if not each.result]

    def run(self, drafter: Drafter) -> None:
        try:
            # These are read first, so that they show each later request.
            revisions = self._revisions()
            before = self._recheck()
            self._plan(drafter)
            self._write_ahead()
            self._send(self._open())
        except Exception as error:
            for each in self._open():
                each.end(error)
            return
        try:
            for kind in {type(each.action) for each in self._open()}:
                kind.follow_up(self._cloud, [r.action for r in self._open()])
            self._verify(before, revisions)
        except Exception as error:
            for each in self._open():
                each.end(exceptions.Pending(repairing.describe_failure(error)))

    def _revisions(self) -> dict[str, int]:
        ids = {id for each in self._open() for id in each.resource_ids}
        return self._cloud.db.ask(ovn_revisions.current, ids)

    def _look(self) -> dict[str, Finding]:
        """Return the findings of our resources, as they are now."""
        found = rechecking.find(self._cloud, [r.finding for r in self._open()])
        unread = {
            f.resource_id: f for f in found if f.row == fault.NOT_COMPARED
        }
        for each in self._open():
            if why := unread.get(each.finding.resource_id):
                kind = exceptions.Pending if each.edits else exceptions.Unknown
                each.end(kind(why.detail))
        return {each.id: each for each in found}

    def _recheck(self) -> dict[str, Finding]:
        """End each repair whose finding has changed, and return all findings.

        The others get a fresh action, since earlier repairs may have changed
        their rows.
        """
        found = self._look()
        for each in self._open():
            try:
                again = examining.same(
                    each.finding, found.get(each.finding.id)
                )
            except exceptions.Changed as error:
                each.end(error)
            else:
                (action,) = again.actions
                assert isinstance(action, actions.OvnAction)
                each.action = action
        return found

    def _plan(self, drafter: Drafter) -> None:
        """Plan the edits. Leave out a repair whose rows another has taken."""
        subjects = (s for each in self._open() for s in each.action.subjects)
        drafts = actions.Drafts(self._cloud, drafter.drafts(subjects))
        taken, ours = edits.Footprint.of([]), []
        for each in self._open():
            seed = attempts.sighting(each.finding)
            try:
                planned = each.action.plan(self._cloud, drafts, seed)
            except (
                exceptions.Changed,
                exceptions.NotYet,
                exceptions.Refused,
            ) as error:
                each.end(error)
                continue
            if taken.take(edits.Footprint.of(planned)):
                each.edits = planned
                ours.append(each)
        self._repairs = ours

    def _write_ahead(self) -> None:
        new = {
            each.finding.id: each.attempt(
                constants.PENDING, each.action.changes(self._cloud, each.edits)
            )
            for each in self._open()
        }

        def write(db: sql.Connection) -> dict[str, str]:
            ours = store.unchanged(db, [each.finding for each in new.values()])
            return dict(
                zip(
                    ours, attempts.add(db, self._run, [new[id] for id in ours])
                )
            )

        entry_ids = self._cloud.db.write(write)
        for each in self._open():
            each.entry_id = entry_ids.get(each.finding.id)
            if not each.entry_id:
                each.end(exceptions.Gone(repairing.TAKEN))

    def _send(self, repairs: list[_Repair]) -> None:
        """Send them together. If OVN refuses, find out which is the cause."""
        relied_on = (row for each in repairs for row in each.action.relies_on)
        planned = [edit for each in repairs for edit in each.edits]
        operations = [
            *map(edits.unchanged, relied_on),
            *edits.transaction(planned),
        ]
        try:
            if operations and not actions.commit(self._database, operations):
                for each in repairs:
                    each.note = actions.UNCONFIRMED
        except (exceptions.Changed, exceptions.Refused) as error:
            if len(repairs) == 1:
                return repairs[0].end(error)
            middle = len(repairs) // 2
            self._send(repairs[:middle])
            self._send(repairs[middle:])
        except exceptions.Unknown as error:
            # These were not sent. Another part of the batch may have been.
            for each in repairs:
                each.end(error)

    def _verify(
        self, before: dict[str, Finding], revisions: dict[str, int]
    ) -> None:
        if not self._open():
            return
        after = self._look()
        new = paging.grouped(
            (each.resource_id, each)
            for each in after.values()
            if each.id not in before and each.check != fault.DOWN
        )
        revised = self._revisions() if new else revisions
        for each in self._open():
            ids = each.resource_ids
            was_overtaken = any(
                revisions.get(i) != revised.get(i) for i in ids
            )
            its = itertools.chain.from_iterable(new[id] for id in ids)
            if error := _harm(each, its, was_overtaken):
                self._take_back(each, error)
            elif each.finding.id in after:
                why = exceptions.Pending(each.note or each.action.unfinished)
                each.end(why, entry_id=each.entry_id)
        for note, repairs in paging.grouped(
            (r.note, r) for r in self._open()
        ).items():
            entry_ids = [each.entry_id or '' for each in repairs]
            done = repairing.finish(self._cloud, entry_ids, note)
            for each in repairs:
                is_ours = each.entry_id in done
                each.end(None if is_ours else exceptions.Gone(repairing.TAKEN))

    def _take_back(self, repair: _Repair, why: Exception) -> None:
        try:
            actions.take_back(self._database, edits.inverse(repair.edits))
        except exceptions.ConsistencyError:
            why = exceptions.Pending(
                'It has a new fault since this repair, and its rows have '
                'changed again. Run "check".'
            )
        repair.end(why, was_harmful=isinstance(why, exceptions.Refused))


def _harm(
    repair: _Repair, new: Iterable[Finding], was_overtaken: bool
) -> Exception | None:
    """Return why a repair must be taken back, given its resource's new faults.

    A request may have relied on a row that we then removed, or changed a
    resource that we then wrote as it had been.
    """
    for found in new:
        if was_overtaken:
            return exceptions.Changed(
                'A request has changed it meanwhile, so the repair was taken '
                'back.'
            )
        if found.check == fault.UNFILTERED and repair.action.subjects:
            return exceptions.Refused(
                'The repair was taken back, since it left this: '
                f'{found.detail} Are the configuration files those of '
                "Neutron's server?"
            )
    return None
