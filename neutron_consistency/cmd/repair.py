"""The commands that repair."""

from __future__ import annotations

import argparse
import collections
from typing import Any, Iterable, Iterator

from neutron_consistency import constants
from neutron_consistency import exceptions
from neutron_consistency import text
from neutron_consistency.checks import registry
from neutron_consistency.cmd import base
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import journal
from neutron_consistency.reconciler import passes
from neutron_consistency.reconciler import planning
from neutron_consistency.reconciler import scanning

_SETTLED = (constants.REPAIRED, constants.GONE, constants.DISMISSED)


def _count(value: str) -> int:
    if not value.strip().isdecimal():
        raise argparse.ArgumentTypeError(f'{value!r} is not a whole number')
    return int(value)


class _StepLister(base.Lister):
    columns = (*base.FINDING_COLUMNS, 'outcome', 'action', 'due_at', 'note')

    def conclude(
        self,
        results: list[scanning.Result],
        steps: Iterable[planning.Step],
        limit: int,
    ) -> Iterator[planning.Step]:
        """Pass the steps on, then sum them up and set the exit code."""
        outcomes: collections.Counter[str] = collections.Counter()
        for step in steps:
            outcomes[step.outcome] += 1
            if step.outcome != constants.DISMISSED:
                yield step
        failed = self.report_troubles(results)
        totals = [f'{n} {outcome}' for outcome, n in sorted(outcomes.items())]
        self.tell(', '.join(totals) + '.' if totals else 'Nothing to repair.')
        if outcomes[constants.BRAKED]:
            self.tell(
                f'The brake refused: {outcomes[constants.BRAKED]} repairs are '
                f'due, more than the limit of {limit}. If they are all right, '
                'run "repair" with a higher --limit.'
            )
            self.exit_code = base.BRAKED
        elif failed or outcomes[constants.FAILED]:
            self.exit_code = base.FAILED
        elif set(+outcomes).difference(_SETTLED):
            self.exit_code = base.FINDINGS_REMAIN

    def row(self, item: planning.Step) -> dict[str, Any]:
        return {
            **item.finding.public(item.record.state),
            'outcome': item.outcome,
            'action': item.action and item.action.verb,
            'due_at': text.timestamp(item.due_at),
            'note': item.note,
        }

    def paragraph(self, item: planning.Step) -> list[str]:
        finding = item.finding
        verb = f' ({item.action.verb})' if item.action else ''
        lines = [f'{finding.id}  {finding.check}  {item.outcome}{verb}']
        lines += filter(None, [finding.detail, item.note])
        if item.outcome == constants.NEEDS_APPROVAL:
            lines += self.advice(finding)
        if item.outcome == constants.REPAIRED:
            lines.append(f'Undo with: {self.command_line("undo", finding.id)}')
        return lines


class Repair(_StepLister):
    """Mend findings. This is a dry run unless --apply is given."""

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        add = parser.add_argument
        add(
            'findings',
            nargs='*',
            metavar='FINDING',
            help='Only these findings. Naming a finding approves its repair.',
        )
        base.add_filters(parser)
        add('--apply', action='store_true', help='Really make the repairs.')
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
        add('--wait', action='store_true', help='Sit out the grace period.')
        add(
            '--approve-all',
            action='store_true',
            help='Approve every finding of the checks named with --check.',
        )
        add(
            '--action',
            choices=('unbind', 'delete'),
            help='What to do with approved ports that offer a choice.',
        )
        return parser

    def items(self, parsed_args: argparse.Namespace) -> Iterator[Any]:
        args = parsed_args
        _validate(args)
        named = set(map(text.parse_finding_id, args.findings))
        checks = base.chosen_checks(args)
        scope = base.existing_scope(self.cloud, args)
        self.report_misspelt_checks()
        this = passes.Pass(
            self.cloud, passes.actor(), self.progress, scope, writes=args.apply
        )
        known = self._known(named)
        this.scan(checks, named)
        self._account_for(named, known, this)
        policy = self._policy(args, this)
        steps = this.plan(policy)
        if args.wait and self._wait(steps):
            this.scan(checks, named)
            steps = this.plan(policy)
        self._refuse_hopeless(steps, named)

        if not args.apply:
            yield from self.conclude(this.results, steps, policy.limit)
            self.tell('This was a dry run. Add --apply to act.')
            return
        if scope.is_everything and not named:
            this.note_brake(steps)
            passes.purge(self.cloud)
        yield from self.conclude(this.results, this.apply(steps), policy.limit)

    def _policy(
        self, args: argparse.Namespace, this: passes.Pass
    ) -> planning.Policy:
        options = self.cloud.conf.consistency
        grace, limit = args.grace_period, args.limit
        approved = this.findings() if args.findings or args.approve_all else ()
        return planning.Policy(
            options.grace_period if grace is None else grace,
            options.repair_limit if limit is None else limit,
            unattended=registry.CHECKS,
            approved={finding.id: finding.version for finding in approved},
            verb=args.action,
        )

    def _known(self, named: set[str]) -> set[str]:
        with self.cloud.db.read() as db:
            return {
                id
                for id in named
                if store.get(db, id) or journal.entries(db, id).first()
            }

    def _account_for(
        self, named: set[str], known: set[str], this: passes.Pass
    ) -> None:
        """A finding that has gone is no error; a mistyped id is."""
        if any(result.outcome == constants.FAILED for result in this.results):
            return
        for id in sorted(named - {finding.id for finding in this.findings()}):
            if id not in known:
                raise exceptions.NoSuchFinding(id)
            self.tell(f'Finding {id} is no longer found.')

    def _refuse_hopeless(
        self, steps: list[planning.Step], named: set[str]
    ) -> None:
        for step in steps:
            id = step.finding.id
            if id in named and step.outcome == constants.DISMISSED:
                lift = self.command_line('dismiss', '--lift', id)
                raise exceptions.Refused(
                    f'Finding {id} was dismissed. To repair it, first run: '
                    f'{lift}'
                )

    def _wait(self, steps: list[planning.Step]) -> bool:
        moments = [step.due_at for step in steps if step.due_at]
        if not moments:
            return False
        self.tell(
            f'Waiting until {text.timestamp(max(moments))} for the grace '
            f'period of {len(moments)} finding(s).'
        )
        while (
            left := (max(moments) - self.cloud.db.now()).total_seconds()
        ) > 0:
            self.progress.sleep(left)
        return True


def _validate(args: argparse.Namespace) -> None:
    if args.approve_all and not args.check:
        raise exceptions.UsageError('--approve-all needs --check.')
    if args.action and not (args.findings or args.approve_all):
        raise exceptions.UsageError(
            '--action needs a FINDING or --approve-all.'
        )
    if args.wait and not args.apply:
        raise exceptions.UsageError('--wait needs --apply.')


class Scan(_StepLister):
    """Do what the periodic worker does, once: for cron or a timer."""

    def items(self, parsed_args: argparse.Namespace) -> Iterator[Any]:
        self.report_misspelt_checks()
        results, steps = passes.unattended(
            self.cloud, passes.actor(), self.progress
        )
        limit = self.cloud.conf.consistency.repair_limit
        return self.conclude(results, steps, limit)
