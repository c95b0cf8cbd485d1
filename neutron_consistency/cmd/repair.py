"""The repair command makes repairs, or shows which it would make."""

from __future__ import annotations

import argparse
import collections
import itertools
from typing import Any, Iterable, Iterator, Mapping

from neutron_consistency.checks.engine import registry
from neutron_consistency.cmd import base
from neutron_consistency.cmd import filters
from neutron_consistency.cmd import plan_file
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import terminal
from neutron_consistency.common import text
from neutron_consistency.reconciler import passes
from neutron_consistency.reconciler import runs
from neutron_consistency.reconciler import saved_plans
from neutron_consistency.reconciler import scheduling

_SETTLED = (constants.REPAIRED, constants.GONE, constants.DISMISSED)


class StepLister(base.Lister[scheduling.Step]):
    """This prints what a pass does with each finding."""

    columns = (
        *base.FINDING_COLUMNS,
        'outcome',
        'action',
        'due_at',
        'note',
        *constants.RESOURCE,
        'run_id',
    )
    _run_id: str | None = None

    def conclude(
        self, this: passes.Pass, steps: Iterable[scheduling.Step]
    ) -> Iterator[scheduling.Step]:
        """Yield the steps. Then print the totals, and set the exit code."""
        self._run_id = this.run.id if this.run else None
        outcomes: collections.Counter[str] = collections.Counter()
        cause = None
        for step in steps:
            outcomes[step.outcome] += 1
            if step.outcome == constants.BRAKED:
                cause = cause or step.finding.brake_cause
            if step.outcome != constants.DISMISSED:
                yield step
        self.app.stdout.flush()  # The totals must come last in a pipe too.
        failed = self.report_troubles(this.survey.results)
        for absence in this.absences:
            self.tell(absence.note)
            failed |= not absence.is_gone
        totals = [f'{n} {outcome}' for outcome, n in sorted(outcomes.items())]
        if totals or not failed:
            self.tell(f'{", ".join(totals) or "Nothing to repair"}.')
        if this.run and outcomes[constants.REPAIRED] and this.has_run_ids:
            undo = self.command_line('undo', '--run', this.run.id)
            self.tell('Undo this whole run with:', undo)
        if outcomes[constants.BRAKED]:
            self._tell_of_brake(this, cause, outcomes)
            self.exit_code = base.BRAKED
        elif failed or outcomes[constants.FAILED]:
            self.exit_code = base.FAILED
        elif set(+outcomes).difference(_SETTLED):
            self.exit_code = base.FINDINGS_REMAIN

    def _tell_of_brake(
        self, this: passes.Pass, cause: str | None, outcomes: Mapping[str, int]
    ) -> None:
        if cause:
            return self.tell(cause)
        words = (
            f'The brake refused {outcomes[constants.BRAKED]} repairs: the '
            f'limit is {this.order.limit} at once. If they are all right, '
        )
        if again := self._again():
            limit = f'--limit={sum(outcomes.values())}'
            self.tell(f'{words}go on with:', self.command_line(*again, limit))
        else:
            self.tell(f'{words}run "repair" with a higher --limit.')

    def _again(self) -> list[str]:
        """Return the arguments of a command that makes the same repairs."""
        return self.app.command_arguments

    def row(self, item: scheduling.Step) -> dict[str, Any]:
        return {
            **item.finding.public(),
            'outcome': item.outcome,
            'action': item.action and item.action.verb,
            'due_at': text.timestamp(item.due_at),
            'note': item.note,
            'run_id': self._run_id,
        }

    def paragraph(self, item: scheduling.Step) -> list[terminal.Line]:
        finding = item.finding
        verb = f' ({item.action.verb})' if item.action else ''
        heading = f'{finding.id}  {finding.check}  {item.outcome}{verb}'
        lines = [heading, *self.describe(finding, item.note)]
        if item.outcome == constants.NEEDS_APPROVAL:
            lines += itertools.chain(*self.advice(finding))
        if item.outcome == constants.REPAIRED:
            lines += ['Undo with:', self.command_line('undo', finding.id)]
        return lines


class Repair(StepLister):
    """Repair findings. Without --apply, this is a dry run."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        _add_arguments(parser)

    def items(self, args: argparse.Namespace) -> Iterator[scheduling.Step]:
        _validate(args)
        run = runs.start(reason=args.reason) if args.apply else None
        this = passes.Pass(self.cloud, self._order(args), run, self.progress)
        self.report_misspelt_checks()
        steps = this.schedule()
        if args.findings:
            self._check_named_findings(this, steps)
        if args.save_plan is not None:
            plan = saved_plans.make(self.cloud, steps)
            plan_file.write(args.save_plan, plan)
        applied = this.apply(steps)  # An outage must not wait for Keystone.
        if not args.formatter:
            # The other repairs may delete their resources, and so the names.
            self.load_names(step.finding for step in steps)
        yield from self.conclude(this, applied)
        if run:
            return
        ahead = sum(step.is_ahead for step in steps)
        if ahead > this.order.limit and self.exit_code != base.BRAKED:
            self.tell(
                f'The brake will refuse these {ahead} repairs: the limit is '
                f'{this.order.limit} at once. If they are all right, give a '
                'higher --limit.'
            )
        if args.save_plan is None:
            self.tell('This was a dry run. Add --apply to act.')
        else:
            apply = ('repair', '--apply', '--wait', '--plan', args.save_plan)
            self.tell(
                f'The plan has {len(plan.items)} repair(s). Make them with:',
                self.command_line(*apply),
            )

    def _order(self, args: argparse.Namespace) -> passes.Order:
        plan = None if args.plan is None else plan_file.read(args.plan)
        if plan:
            saved_plans.verify(self.cloud, plan)
            selection = plan.selection()
        else:
            selection = self.filters.selection(args)
        options = self.cloud.conf.consistency
        grace, limit = args.grace_period, args.limit
        return passes.Order(
            selection,
            options.grace_period if grace is None else grace,
            options.repair_limit if limit is None else limit,
            unattended=() if plan else list(registry.all_checks()),
            approves=bool(args.findings or args.approve_all),
            verb=args.action,
            plan=plan,
            waits=args.wait,
            is_for_later=args.save_plan is not None,
        )

    def _check_named_findings(
        self, this: passes.Pass, steps: list[scheduling.Step]
    ) -> None:
        for old, new in this.survey.renamed.items():
            self.tell(f'Since its undo, finding {old} has the id {new}.')
        for step in steps:
            if step.outcome == constants.DISMISSED:
                id = step.finding.id
                raise exceptions.Refused(
                    f'Finding {id} was dismissed. To repair it, first run:',
                    self.command_line('dismiss', '--lift', id),
                )


def _count(value: str) -> int:
    if not value.strip().isdecimal():
        raise argparse.ArgumentTypeError(f'{value!r} is not a whole number')
    return min(int(value), 10**9)  # More seconds would overflow a date.


def _add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        'findings',
        nargs='*',
        metavar='FINDING',
        help='Only these findings. Naming a finding approves its repair.',
    )
    filters.add(parser)
    add('--apply', action='store_true', help='Really make the repairs.')
    base.add_reason(parser)
    add(
        '--grace-period',
        type=_count,
        metavar='SECONDS',
        help='How long a finding must have lasted. By default, '
        '[consistency] grace_period.',
    )
    add(
        '--limit',
        type=_count,
        metavar='N',
        help='The brake: if more repairs are due, make none. By default, '
        '[consistency] repair_limit.',
    )
    add('--wait', action='store_true', help='Wait for the grace period.')
    add(
        '--approve-all',
        action='store_true',
        help='Approve every finding of the checks named with --check.',
    )
    add(
        '--action',
        choices=registry.verbs(),
        metavar='ACTION',
        help='What to do with approved findings that offer a choice: '
        '%(choices)s.',
    )
    add(
        '--save-plan',
        metavar='FILE',
        help='Write down what this run would do after the grace period.',
    )
    add(
        '--plan',
        metavar='FILE',
        help='Only the repairs of this saved plan, where nothing has changed.',
    )


def _validate(args: argparse.Namespace) -> None:
    chooses = args.findings or args.action or filters.are_given(args)
    mistakes = {
        '--approve-all needs --check.': args.approve_all and not args.check,
        '--plan takes no FINDING, filter or --action: edit the file.': (
            args.plan is not None and chooses
        ),
        '--action needs a FINDING or --approve-all.': (
            args.action and not (args.findings or args.approve_all)
        ),
        '--wait needs --apply.': args.wait and not args.apply,
        '--save-plan is a dry run: it takes neither --apply nor --plan.': (
            args.save_plan is not None
            and (args.apply or args.plan is not None)
        ),
        '--reason needs --apply.': args.reason is not None and not args.apply,
    }
    for message, is_made in mistakes.items():
        if is_made:
            raise exceptions.UsageError(message)
