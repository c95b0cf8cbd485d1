"""The commands that repair."""

from __future__ import annotations

import argparse
import collections
from typing import Any, Iterable, Iterator

from neutron_consistency.checks.engine import registry
from neutron_consistency.cmd import base
from neutron_consistency.cmd import plan_file
from neutron_consistency.cmd import repair_arguments
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.reconciler import passes
from neutron_consistency.reconciler import runs
from neutron_consistency.reconciler import saved_plans
from neutron_consistency.reconciler import scheduling

_SETTLED = (constants.REPAIRED, constants.GONE, constants.DISMISSED)


class StepLister(base.Lister[scheduling.Step]):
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
        """Pass the steps on, then sum them up and set the exit code."""
        self._run_id = this.run.id if this.run else None
        outcomes: collections.Counter[str] = collections.Counter()
        for step in steps:
            outcomes[step.outcome] += 1
            if step.outcome != constants.DISMISSED:
                yield step
        failed = self.report_troubles(this.survey.results)
        for absence in this.absences:
            self.tell(absence.note)
            failed |= not absence.is_gone
        totals = [f'{n} {outcome}' for outcome, n in sorted(outcomes.items())]
        if totals or not failed:
            self.tell(f'{", ".join(totals) or "Nothing to repair"}.')
        if this.run and outcomes[constants.REPAIRED] and this.has_run_ids:
            undo = self.command_line('undo', '--run', this.run.id)
            self.tell(f'Undo this whole run with: {undo}')
        if outcomes[constants.BRAKED]:
            self.tell(
                f'The brake refused {outcomes[constants.BRAKED]} repairs: the '
                f'limit is {this.order.limit} at once. If they are all right, '
                'run "repair" with a higher --limit.'
            )
            self.exit_code = base.BRAKED
        elif failed or outcomes[constants.FAILED]:
            self.exit_code = base.FAILED
        elif set(+outcomes).difference(_SETTLED):
            self.exit_code = base.FINDINGS_REMAIN

    def row(self, item: scheduling.Step) -> dict[str, Any]:
        return {
            **item.finding.public(item.record.state),
            'outcome': item.outcome,
            'action': item.action and item.action.verb,
            'due_at': text.timestamp(item.due_at),
            'note': item.note,
            'run_id': self._run_id,
        }

    def paragraph(self, item: scheduling.Step) -> list[str]:
        finding = item.finding
        verb = f' ({item.action.verb})' if item.action else ''
        lines = [f'{finding.id}  {finding.check}  {item.outcome}{verb}']
        lines += filter(None, [finding.detail, item.note])
        if item.outcome == constants.NEEDS_APPROVAL:
            lines += map(' '.join, self.advice(finding))
        if item.outcome == constants.REPAIRED:
            lines.append(f'Undo with: {self.command_line("undo", finding.id)}')
        return lines


class Repair(StepLister):
    """Repair findings. This is a dry run unless --apply is given."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        repair_arguments.add(parser)

    def items(self, args: argparse.Namespace) -> Iterator[scheduling.Step]:
        repair_arguments.validate(args)
        run = runs.start(reason=args.reason) if args.apply else None
        this = passes.Pass(self.cloud, self._order(args), run, self.progress)
        self.report_misspelt_checks()
        steps = this.schedule()
        if args.findings:
            self._account_for_names(this, steps)
        if args.save_plan is not None:
            plan = saved_plans.make(self.cloud, steps)
            plan_file.write(args.save_plan, plan)
        yield from self.conclude(this, this.apply(steps))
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
                f'The plan has {len(plan.items)} repair(s). Make them with: '
                f'{self.command_line(*apply)}'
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

    def _account_for_names(
        self, this: passes.Pass, steps: list[scheduling.Step]
    ) -> None:
        for old, new in this.survey.renamed.items():
            self.tell(f'Since its undo, finding {old} has the id {new}.')
        for step in steps:
            if step.outcome == constants.DISMISSED:
                id = step.finding.id
                raise exceptions.Refused(
                    f'Finding {id} was dismissed. To repair it, first run: '
                    f'{self.command_line("dismiss", "--lift", id)}'
                )
