"""The report command writes one HTML page."""

from __future__ import annotations

import argparse
import os

from neutron_consistency.cmd import base
from neutron_consistency.cmd import files
from neutron_consistency.cmd import filters
from neutron_consistency.common import exceptions

_MOST_SHOWN = 200


class Report(base.Command):
    """Write one HTML page about the whole cloud.

    It changes nothing.
    """

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            '--output',
            required=True,
            metavar='FILE',
            help='The page to write or replace.',
        )
        parser.add_argument(
            '--max-findings',
            type=int,
            default=_MOST_SHOWN,
            metavar='N',
            help='List at most this many findings of each check; by default '
            f'{_MOST_SHOWN}. All are counted.',
        )
        filters.add(parser)

    def take_action(self, args: argparse.Namespace) -> None:
        # No other command should pay for these imports.
        from neutron_consistency.report import page
        from neutron_consistency.report.content import Content

        cloud = self.cloud
        if args.max_findings < 0:
            raise exceptions.UsageError('--max-findings must be 0 or more.')
        _require_writable(args.output)
        selection = self.filters.selection(args)
        self.report_misspelt_checks()
        content = Content(cloud, selection, args.max_findings, self.progress)
        document = page.render(
            content,
            cloud.conf.consistency.repair_limit,
            self.command_line,
            self.advice,
        )
        files.replace(args.output, document)

        failed = self.report_troubles(content.results)
        for part, why in content.failures:
            self.tell(f'Left out: {part}. {why}')
        if failed or content.failures:
            self.exit_code = base.FAILED
        elif content.total:
            self.exit_code = base.FINDINGS_REMAIN
        self.tell(f'Wrote {args.output}: {content.total} finding(s).')


def _require_writable(path: str) -> None:
    """Refuse a path that cannot be written, before the checks take minutes."""
    target = os.path.realpath(path)
    if os.path.isdir(target):
        raise exceptions.UsageError(f'--output {path!r} is a directory.')
    if not os.access(os.path.dirname(target), os.W_OK):
        raise exceptions.UsageError(
            f'Cannot write {path}: its directory is missing or read-only.'
        )
