"""The check command lists the findings, or counts them."""

from __future__ import annotations

import argparse
import collections
import itertools
from typing import Any, Counter, Iterator

from neutron_consistency.cmd import base
from neutron_consistency.cmd import filters
from neutron_consistency.common import constants
from neutron_consistency.common import finding_text
from neutron_consistency.common import terminal
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.reconciler import scanning
from neutron_consistency.report import summary

# More findings than this do not fit on a screen.
_LONG_LISTING = 10


class Check(base.Lister[Finding]):
    """List what is inconsistent. It writes nothing."""

    columns: tuple[str, ...] = (*base.FINDING_COLUMNS, *constants.RESOURCE)

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        filters.add(parser)
        parser.add_argument(
            '--dismissed',
            action='store_true',
            help='Also list dismissed findings.',
        )
        parser.add_argument(
            '--summary',
            action='store_true',
            help='Count the findings instead of listing them.',
        )
        parser.add_argument(
            '--group-by',
            type=lambda word: word.strip().lower(),
            choices=summary.KEYS,
            metavar='KIND',
            help='Make --summary count by one of: %(choices)s. By default, it '
            'counts by check.',
        )

    def execute(self, args: argparse.Namespace) -> None:
        self._scanner = scanning.Scanner(self.cloud, self.progress)
        self._open: Counter[str] = collections.Counter()
        is_summary = args.summary or args.group_by
        if is_summary:
            _Summary(self, args.group_by or 'check').execute(args)
        else:
            super().execute(args)
        self.app.stdout.flush()  # The notes must come last in a pipe too.

        total = sum(self._open.values())
        if self.report_troubles(self._scanner.results):
            self.exit_code = base.FAILED
        elif total:
            self.exit_code = base.FINDINGS_REMAIN
        if total > _LONG_LISTING and not (is_summary or args.formatter):
            rows = self._open.most_common()
            for line in terminal.table(('check', 'findings'), rows):
                self.tell(line)
        if not args.formatter and self.exit_code != base.FAILED:
            self._conclude(total)

    def _conclude(self, total: int) -> None:
        verdicts = [result.verdict for result in self._scanner.results]
        idle = verdicts.count(constants.NOT_APPLICABLE)
        if idle and not self._names_idle_checks:
            self.tell(f'{idle} check(s) do not apply here; -v says why.')
        nothing = (
            'Nothing found.' if constants.OK in verdicts else 'No check ran.'
        )
        if any(
            r.note for r in self._scanner.results if r.verdict == constants.OK
        ):
            nothing = 'No finding, but see the warning above.'
        self.tell(f'{total} finding(s).' if total else nothing)

    def items(self, args: argparse.Namespace) -> Iterator[Finding]:
        selection = self.filters.selection(args)
        self.report_misspelt_checks()
        for finding in self._scanner.findings(selection):
            if not finding.is_dismissed:
                self._open[finding.check] += 1
            if args.dismissed or not finding.is_dismissed:
                yield finding

    def row(self, item: Finding) -> dict[str, Any]:
        return item.public()

    def print_text(self, args: argparse.Namespace) -> None:
        for finding in self.with_names(self.items(args), lambda each: each):
            self.print_paragraph(self.paragraph(finding))

    def paragraph(self, item: Finding) -> list[terminal.Line]:
        heading = finding_text.heading(item.public())
        if item.is_dismissed:
            reason = {'Dismissed': item.record.reason}
            return [heading, *self.describe(item, more=reason)]
        advice = itertools.chain(*self.advice(item))
        return [heading, *self.describe(item), *advice]


class _Summary(base.Lister[summary.Group]):
    """This prints the counts of what a Check finds."""

    def __init__(self, check: Check, kind: str) -> None:
        super().__init__(check.app, check.app_args)
        self._check, self._kind = check, kind
        self.columns = (summary.KEYS[kind], *summary.Group._fields[1:])

    def print_text(self, args: argparse.Namespace) -> None:
        groups = self.items(args)
        # Names go last, because only the last column wraps.
        heading = [*self.columns[:1], *self.columns[2:]]
        heading += ['name'] * any(group.name for group in groups)
        rows = [
            (g.key or f'(no {self._kind})', *g[2:], g.name or '')
            for g in groups
        ]
        for line in terminal.table(heading, rows):
            self.print(line)

    def items(self, args: argparse.Namespace) -> list[summary.Group]:
        kind = self._kind
        groups = summary.count(self.cloud, self._check.items(args), kind)
        self.directory.load((kind, group.key) for group in groups)
        return [
            group._replace(
                name=self.directory.get(kind, group.key).name or None
            )
            if group.key
            else group
            for group in groups
        ]

    def row(self, item: summary.Group) -> dict[str, Any]:
        return dict(zip(self.columns, item))
