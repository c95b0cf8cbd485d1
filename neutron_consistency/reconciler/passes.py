"""A pass scans, schedules, brakes, repairs and purges.

The worker, `scan` and `repair` differ only in their Order. A dry run is a
pass without a run: it writes nothing.
"""

from __future__ import annotations

import contextlib
import itertools
import time
from typing import Iterable, Iterator, NamedTuple, Sequence

from oslo_config import cfg

from neutron_consistency.actions import base as actions
from neutron_consistency.actions.ovn import holders as ovn_holders
from neutron_consistency.checks.engine import registry
from neutron_consistency.checks.ovn import drift
from neutron_consistency.checks.ovn import fault
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.clients.ovn import drafter
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.db import paging
from neutron_consistency.db.own import journal
from neutron_consistency.db.own import record
from neutron_consistency.db.own import schema
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.reconciler import housekeeping
from neutron_consistency.reconciler import ovn_batch
from neutron_consistency.reconciler import repairing
from neutron_consistency.reconciler import saved_plans
from neutron_consistency.reconciler import scanning
from neutron_consistency.reconciler import scheduling
from neutron_consistency.reconciler import surveying

# After one of these outcomes, a new scan may find more to do.
_MOVED = (constants.REPAIRED, constants.CHANGED, constants.PENDING)
# A repair can uncover another fault, but such chains are short.
_MOST_ROUNDS = 6
# Together these outlast the minute for which a create counts as in flight.
_PAUSES_IN_FLIGHT = (2, 3, 5, 10, 20, 25)
_ENDLESS = 'It is still there, or there again, after several rounds.'


class Order(NamedTuple):
    selection: scanning.Selection
    grace_period: int
    limit: int
    # The safe repairs of these checks need no approval.
    unattended: Sequence[str] = ()
    # If this is true, a repair that someone has undone is not made again.
    spares_undone: bool = False
    # If this is true, the operator approves all that the first scan selects.
    approves: bool = False
    verb: str | None = None
    plan: saved_plans.Plan | None = None
    waits: bool = False
    # This dry run makes a plan, which other credentials may apply.
    is_for_later: bool = False


def periodic(conf: cfg.ConfigOpts) -> Order:
    """Return the worker's order, which repairs by auto_repair or approval."""
    options = conf.consistency
    return Order(
        scanning.Selection(list(registry.all_checks())),
        options.grace_period,
        options.repair_limit,
        unattended=registry.parse(options.auto_repair)[0],
        spares_undone=True,
    )


class Observer:
    """An observer hears how a pass goes. This one ignores all of it."""

    def __call__(self, what: str, done: int, total: int) -> None:
        """Note that so much of a task is done."""

    def tell(self, note: object) -> None:
        pass

    def sleep(self, seconds: float) -> None:
        time.sleep(seconds)


class _Quiet(Observer):
    """This shows the progress of a later scan, whose notes are known."""

    def __init__(self, observer: Observer) -> None:
        self._observer = observer

    def __call__(self, what: str, done: int, total: int) -> None:
        self._observer(what, done, total)


class Pass:
    def __init__(
        self,
        cloud: Cloud,
        order: Order,
        run: record.Run | None,
        observer: Observer = Observer(),  # noqa: B008
    ) -> None:
        self._cloud, self._observer = cloud, observer
        self.order, self.run = order, run
        self.absences: list[surveying.Absence] = []
        self._approvals: dict[str, scheduling.Approval] | None = None
        self._drafter = drafter.Drafter(cloud.conf)
        checks = registry.all_checks()
        self._ovn_checks = [
            name
            for name in order.selection.checks
            if isinstance(checks[name], drift.OvnCheck)
        ]
        # If this is true, the repairs of OVN go on until nothing is left.
        self._goes_on = order.approves and order.selection.ids is None
        self.has_run_ids = False
        if run:
            with cloud.db.read() as db:
                schema.require(db, run.reason and '--reason')
                self.has_run_ids = schema.has_runs(db)

    def steps(self) -> Iterator[scheduling.Step]:
        return self.apply(self.schedule())

    def schedule(self) -> list[scheduling.Step]:
        is_of_ovn = len(self._ovn_checks) == len(self.order.selection.checks)
        if self.run and self._goes_on and is_of_ovn:
            # Someone waits for an outage to end, so Neutron loads meanwhile.
            self._drafter.start()
        steps = self._scan()
        if not any(getattr(step.action, 'subjects', ()) for step in steps):
            self._drafter.close()
        if self.order.waits:
            # What is known to be in the way is said now, not after the wait.
            ahead = scheduling.brake(steps, self.order.limit, ahead=True)
            steps = self._without_means(ahead)
            if self._wait(steps):
                held_back = {
                    new.finding.id: new
                    for old, new in zip(ahead, steps)
                    if new.outcome == constants.BRAKED or new is not old
                }
                steps = [held_back.get(s.finding.id, s) for s in self._scan()]
        return scheduling.brake(steps, self.order.limit)

    def apply(self, steps: list[scheduling.Step]) -> Iterator[scheduling.Step]:
        """Repair OVN now. Any other repair is made when its step is read."""
        if not self.run:
            return self._held_by_ovn(self._without_means(steps))
        if self.order.selection.is_whole_cloud:
            housekeeping.note_brake(self._cloud, self.survey, steps)
        # OVN comes first, since its rows may hold what other repairs free.
        is_ovns = paging.grouped(
            (step.finding.check in self._ovn_checks, step) for step in steps
        )
        done: list[scheduling.Step] = []
        try:
            with contextlib.closing(self._drafter):
                done += self._repair_ovn(is_ovns[True], self.run)
        except BaseException as error:
            return _then_raise(done, error)
        return itertools.chain(done, self._repair(is_ovns[False], self.run))

    def _repair(
        self, steps: list[scheduling.Step], run: record.Run
    ) -> Iterator[scheduling.Step]:
        total, done = sum(step.is_due for step in steps), 0
        for step in steps:
            if step.is_due:
                self._observer('repairing', done, total)
                step = repairing.carry_out(self._cloud, step, run)
                done += 1
            yield step
        if self.order.selection.is_whole_cloud:
            housekeeping.purge(self._cloud, self.survey)

    def _repair_ovn(
        self, steps: list[scheduling.Step], run: record.Run
    ) -> Iterator[scheduling.Step]:
        """Repair OVN. With all approved, go on until nothing is left."""
        left = {step.finding.id: step for step in steps}
        undecided = self._undecided(self.survey)
        for number in range(1, _MOST_ROUNDS + 1):
            due = [step for step in left.values() if step.is_due]
            task, has_moved = f'repairing OVN, round {number}', False
            if due and self._goes_on:
                self._observer.tell(f'Repairing {len(due)} finding(s) of OVN.')
            results = ovn_batch.carry_out(self._cloud, due, run, self._drafter)
            for done, step in enumerate(results):
                self._observer(task, done, len(due))
                has_moved |= step.outcome in _MOVED
                left[step.finding.id] = step
                if step.outcome == constants.REPAIRED:
                    yield left.pop(step.finding.id)
            if not (self._goes_on and (has_moved or undecided)):
                break
            if not has_moved:
                self._outlast(undecided)
            left, undecided = self._looked_again(left)
            for id in self._settled(left.values()):
                step = left.pop(id)
                yield step._replace(outcome=constants.REPAIRED, note=None)
            # On a busy cloud, some other request is always in flight.
            undecided = undecided if has_moved else set()
        yield from (
            step._replace(outcome=constants.CHANGED, note=_ENDLESS)
            if step.is_due
            else step
            for step in left.values()
        )

    def _settled(self, steps: Iterable[scheduling.Step]) -> list[str]:
        """Return the pending repairs that a later scan has seen to be done."""
        ids = {s.entry_id: s.finding.id for s in steps if s.entry_id}
        return [ids[each] for each in self._cloud.db.ask(journal.done, ids)]

    def _undecided(self, survey: surveying.Survey) -> set[str]:
        results = (r for r in survey.results if r.check in self._ovn_checks)
        return {id for each in results for id in each.undecided}

    def _outlast(self, undecided: set[str]) -> None:
        """Wait until no request can explain these differences any more.

        A request that fails on a missing row leaves OVN's revision behind. For
        a minute, that looks the same as a request that still runs.
        """
        self._observer.tell(
            f'Waiting for the requests that may explain {len(undecided)} '
            'difference(s).'
        )
        selection = self.order.selection._replace(checks=self._ovn_checks)
        for pause in _PAUSES_IN_FLIGHT:
            self._observer.sleep(pause)
            quiet = _Quiet(self._observer)
            survey = surveying.Survey(self._cloud, selection, None, quiet)
            if undecided.isdisjoint(self._undecided(survey)):
                return

    def _looked_again(
        self, left: dict[str, scheduling.Step]
    ) -> tuple[dict[str, scheduling.Step], set[str]]:
        """Scan OVN again. Return the steps, and the ids that are in flight."""
        # Neutron takes its time to hear of the ports that are just back.
        has_down = any(s.finding.check == fault.DOWN for s in left.values())
        checks = [n for n in self._ovn_checks if has_down or n != fault.DOWN]
        selection = self.order.selection._replace(checks=checks)
        order = self.order._replace(selection=selection, waits=False)
        again = Pass(self._cloud, order, self.run, _Quiet(self._observer))
        steps = {
            step.finding.id: step
            for step in scheduling.brake(again._scan(), order.limit)
            if step.finding.check != fault.DOWN or step.finding.id in left
        }
        others = [r for r in self.survey.results if r.check not in checks]
        self.survey.results = others + again.survey.results
        for id, step in left.items():
            if id not in steps:
                absence = again.survey.absence_in(step.finding.check, id)
                gone = step._replace(outcome=constants.GONE, note=absence.note)
                # Only its journal entry says how a pending repair has ended.
                is_pending = step.outcome == constants.PENDING
                steps[id] = (
                    gone if absence.is_gone and not is_pending else step
                )
            elif (step.outcome == constants.PENDING or step.was_harmful) and (
                step.finding.version == steps[id].finding.version
            ):
                steps[id] = step  # The same write would do no better.
        return steps, self._undecided(again.survey)

    def _scan(self) -> list[scheduling.Step]:
        cloud, order = self._cloud, self.order
        cloud.start_afresh()
        if self.run:
            repairing.settle_pending(cloud)
        self.survey = survey = surveying.Survey(
            cloud, order.selection, self.run, self._observer
        )
        if not order.plan:
            self.absences = survey.absences()
        policy = self._policy()
        steps = [
            scheduling.Step(each, constants.FAILED, survey.unstored[each.id])
            if each.id in survey.unstored
            else scheduling.step(each, result.started_at, policy)
            for result in survey.results
            if result.outcome == constants.OK
            for each in survey.with_records(result)
        ]
        if order.plan:
            return saved_plans.held_to(cloud, order.plan, survey, steps)
        return steps

    def _policy(self) -> scheduling.Policy:
        order = self.order
        if order.plan:
            self._approvals = order.plan.approvals()
        elif self._approvals is None:  # What changes later was not approved.
            by_name = order.selection.ids is not None
            self._approvals = {
                each.id: scheduling.Approval(
                    each.version, order.verb, is_by_name=by_name
                )
                for each in self._approved()
            }
        policy = scheduling.Policy(
            order.grace_period, order.unattended, self._approvals
        )
        if order.spares_undone:
            return policy._replace(spares=self.survey.undone.concerning)
        return policy

    def _approved(self) -> list[Finding]:
        """Return what is approved. What may be in use must be named."""
        order = self.order
        selected = list(self.survey.findings()) if order.approves else []
        if order.selection.ids is not None or order.is_for_later:
            return selected
        if doubtful := sum(each.may_be_in_use for each in selected):
            self._observer.tell(
                f'--approve-all leaves out {doubtful} finding(s) that '
                'may be in use. Name them, or review them with --save-plan.'
            )
        return [each for each in selected if not each.may_be_in_use]

    def _without_means(
        self, steps: list[scheduling.Step]
    ) -> list[scheduling.Step]:
        """Say which repairs lack credentials, and fail those that are due."""
        order = self.order
        lacks: dict[type, str | None] = {}
        judged = []
        for step in steps:
            if step.action and step.is_ahead:
                kind = type(step.action)
                if kind not in lacks:
                    lacks[kind] = self._lack(step.action)
                is_at_hand = order.waits or step.is_due
                if lacks[kind] and is_at_hand and not order.is_for_later:
                    step = step._replace(
                        outcome=constants.FAILED, note=lacks[kind], due_at=None
                    )
            judged.append(step)
        for lack in set(filter(None, lacks.values())):
            self._observer.tell(lack)
        return judged

    def _held_by_ovn(
        self, steps: list[scheduling.Step]
    ) -> Iterator[scheduling.Step]:
        """Show in a dry run which repairs would wait for a row of OVN."""
        holders = ovn_holders.Holders(self._cloud)
        for step in steps:
            if step.action and (why := holders.obstacle(step.action)):
                outcome = constants.WAITING if step.is_due else step.outcome
                step = step._replace(outcome=outcome, note=why)
            yield step

    def _lack(self, action: actions.Action) -> str | None:
        try:
            action.require_means(self._cloud, ask=self.order.waits)
        except exceptions.ConsistencyError as error:
            return str(error)
        return None

    def _wait(self, steps: list[scheduling.Step]) -> bool:
        moments = [step.due_at for step in steps if step.due_at]
        if not moments:
            return False
        end = max(moments)
        self._observer.tell(
            f'Waiting until {text.timestamp(end)} for the grace period of '
            f'{len(moments)} finding(s).'
        )
        while (left := (end - self._cloud.db.now()).total_seconds()) > 0:
            self._observer.sleep(left)
        return True


def _then_raise(
    steps: list[scheduling.Step], error: BaseException
) -> Iterator[scheduling.Step]:
    """Let the operator see what was repaired before an error, or Ctrl-C."""
    yield from steps
    raise error
