"""The check command: each finding, or their counts."""

from __future__ import annotations

import argparse
import collections
from typing import Any, Counter, Iterator

from neutron_consistency.cmd import base
from neutron_consistency.cmd import filters
from neutron_consistency.common import constants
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
            help='What --summary counts by; by default, the check.',
        )

    def execute(self, args: argparse.Namespace) -> None:
        self._scanner = scanning.Scanner(self.cloud, self.progress)
        self._open: Counter[str] = collections.Counter()
        is_summary = args.summary or args.group_by
        if is_summary:
            _Summary(self, args.group_by or 'check').execute(args)
        else:
            super().execute(args)
        self.app.stdout.flush()  # so that the notes come last in a pipe too

        total = sum(self._open.values())
        if self.report_troubles(self._scanner.results):
            self.exit_code = base.FAILED
        elif total:
            self.exit_code = base.FINDINGS_REMAIN
        if total > _LONG_LISTING and not (is_summary or args.formatter):
            rows = self._open.most_common()
            self.tell('')
            for line in terminal.table(('check', 'findings'), rows):
                self.tell(line)
        if not args.formatter and self.exit_code != base.FAILED:
            self._conclude(total)

    def _conclude(self, total: int) -> None:
        verdicts = [result.verdict for result in self._scanner.results]
        idle = verdicts.count(constants.NOT_APPLICABLE)
        if idle and not self._is_thorough:
            self.tell(f'{idle} check(s) do not apply here; -v says why.')
        nothing = (
            'Nothing found.' if constants.OK in verdicts else 'No check ran.'
        )
        self.tell(f'{total} finding(s).' if total else nothing)

    def items(self, args: argparse.Namespace) -> Iterator[Finding]:
        selection = self.filters.selection(args)
        self.report_misspelt_checks()
        for seen in self._scanner.findings(selection):
            if not seen.is_dismissed:
                self._open[seen.check] += 1
            if args.dismissed or not seen.is_dismissed:
                yield seen

    def row(self, item: Finding) -> dict[str, Any]:
        return item.public()

    def paragraph(self, item: Finding) -> list[str]:
        finding, record = item, item.record
        return [
            f'{finding.id}  {finding.check}  {record.state}  '
            f'repair: {finding.repair_class}',
            finding.detail,
            *(
                []
                if record.is_dismissed
                else map(' '.join, self.advice(finding))
            ),
        ]


class _Summary(base.Lister[summary.Group]):
    """Prints the counts of what a Check finds."""

    def __init__(self, check: Check, kind: str) -> None:
        super().__init__(check.app, check.app_args)
        self._check, self._kind = check, kind
        self.columns = (summary.KEYS[kind], *summary.Group._fields[1:])

    def print_text(self, args: argparse.Namespace) -> None:
        groups = self.items(args)
        # Names go last: they are the only cells that can be long.
        heading = [*self.columns[:1], *self.columns[2:]]
        heading += ['name'] * any(group.name for group in groups)
        rows = [
            (g.key or f'(no {self._kind})', *g[2:], g.name or '')
            for g in groups
        ]
        for line in terminal.table(heading, rows):
            self.print(line)

    def items(self, args: argparse.Namespace) -> list[summary.Group]:
        findings = (seen for seen in self._check.items(args))
        groups = summary.count(self.cloud, findings, self._kind)
        keys = (group.key for group in groups)
        names = summary.names(self.cloud, self._kind, keys, self.tell)
        return [g._replace(name=names.get(g.key or '')) for g in groups]

    def row(self, item: summary.Group) -> dict[str, Any]:
        return dict(zip(self.columns, item))
