"""These commands show the status to people, and to Prometheus."""

from __future__ import annotations

import argparse
from typing import Any, Callable, Iterable, Iterator

from cliff import show
from oslo_utils import timeutils

from neutron_consistency.cmd import base
from neutron_consistency.cmd import files
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import status_view
from neutron_consistency.common import text
from neutron_consistency.db.own import schema
from neutron_consistency.reconciler import status

_ESCAPES = str.maketrans({'\\': r'\\', '"': r'\"', '\n': r'\n'})
_CHECK_METRICS: dict[str, tuple[str, Callable[[dict[str, Any]], int]]] = {
    'repairs_total': ('Repairs made.', lambda c: c['repairs']),
    'repair_failures_total': ('Repairs that failed.', lambda c: c['failures']),
    'check_failed': (
        'Whether the last scan could not complete the check.',
        lambda c: c['outcome'] == constants.FAILED,
    ),
}


class Status(base.Command, show.ShowOne):
    """Show what needs attention.

    With -v, also show each check of the last scan, and each host's guards.
    """

    def execute(self, args: argparse.Namespace) -> None:
        if args.formatter or args.columns:
            args.formatter = args.formatter or 'table'
            super().execute(args)
            return
        self.cloud.require_tables()
        interval = self.cloud.conf.consistency.scan_interval
        view = status_view.Text(
            self.cloud.db.ask(status.read),
            self.cloud.db.now() - status_view.longest_pause(interval),
            self.command_line,
        )
        for lines in view.paragraphs(self.is_verbose):
            self.print_paragraph(lines)
        if not self.is_verbose:
            self.print('Add -v to see each check and host.')

    def take_action(self, args: argparse.Namespace) -> Any:
        report = self.cloud.db.ask(status.read)
        if report['schema'] == schema.MISSING:
            self.tell(exceptions.SchemaMissing())
            self.exit_code = base.FAILED
        elif report['schema'] == schema.OUTDATED:
            self.tell(exceptions.SchemaOutdated('Some of what is new'))
        base.require_columns(args, report)
        return status_view.columns(report)


class Metrics(base.Command):
    """Print the last scan and the totals for Prometheus."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            '--output',
            metavar='FILE',
            help='Replace this file at once, so that no scrape sees half.',
        )

    def take_action(self, args: argparse.Namespace) -> None:
        with self.cloud.db.read() as db:
            schema.require(db)
            document = '\n'.join(render(status.read(db))) + '\n'
        if args.output:
            # node_exporter reads the file as another user.
            files.replace(args.output, document, 0o644)
        else:
            self.app.stdout.write(document)


def render(report: dict[str, Any]) -> Iterator[str]:
    checks = report['checks']

    yield from _family(
        'findings',
        'Open findings, as of the last scan.',
        (
            ({'check': check['check'], 'state': state}, number)
            for check in checks
            for state, number in check['findings'].items()
        ),
    )
    for name, (help, value) in _CHECK_METRICS.items():
        samples = (({'check': c['check']}, int(value(c))) for c in checks)
        yield from _family(name, help, samples)
    yield from _family(
        'brake_engaged',
        'Whether the brake refused the last repairs that were due.',
        [({}, int(report['brake']))],
    )
    yield from _family(
        'last_good_scan_timestamp_seconds',
        'Every check has succeeded since this time; 0 if never.',
        [({}, _seconds(report['last_good_scan_at']))],
    )
    yield from _family(
        'host_last_seen_timestamp_seconds',
        'When a host last said that it runs the plugin.',
        (
            (
                {
                    'host': host['host'],
                    'version': host['version'],
                    'guards': ','.join(host['guards']),
                },
                _seconds(host['last_seen_at']),
            )
            for host in report['hosts']
        ),
    )


def _family(
    name: str, help: str, samples: Iterable[tuple[dict[str, str], int]]
) -> Iterator[str]:
    name = f'neutron_consistency_{name}'
    yield f'# HELP {name} {help}'
    yield f'# TYPE {name} {"counter" if name.endswith("_total") else "gauge"}'
    for labels, value in samples:
        pairs = (f'{k}="{_label(v)}"' for k, v in labels.items())
        selector = '{' + ','.join(pairs) + '}' if labels else ''
        yield f'{name}{selector} {value}'


def _label(value: str) -> str:
    """Escape the value. Prometheus has an escape only for a new line."""
    lines = map(text.printable, value.split('\n'))
    return '\n'.join(lines).translate(_ESCAPES)


def _seconds(moment: str | None) -> int:
    return int(timeutils.parse_isotime(moment).timestamp()) if moment else 0
