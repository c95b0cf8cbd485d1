"""What the commands share: exit codes, errors, filters and output."""

from __future__ import annotations

import argparse
import functools
import shlex
from typing import Any, Iterable

from cliff import command
from cliff import lister

from neutron_consistency import cloud as cloud_module
from neutron_consistency import constants
from neutron_consistency import exceptions
from neutron_consistency import finding as finding_module
from neutron_consistency import text
from neutron_consistency.checks import registry
from neutron_consistency.cmd import progress as progress_module
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.reconciler import passes
from neutron_consistency.reconciler import scanning

CLEAN = 0
FAILED = 1
WRONG_USAGE = 2
FINDINGS_REMAIN = 3
BRAKED = 4

FINDING_COLUMNS = (
    'id',
    'check',
    'state',
    'repair',
    *constants.PLACE,
    'detail',
)


class Command(command.Command):
    """Reports our errors in one line, with their exit code."""

    app: Any
    exit_code = CLEAN

    @property
    def cloud(self) -> cloud_module.Cloud:
        return self.app.cloud

    @functools.cached_property
    def progress(self) -> progress_module.Progress:
        return progress_module.Progress(self.app.stderr)

    def run(self, parsed_args: argparse.Namespace) -> int:
        try:
            self.execute(parsed_args)
        except exceptions.ConsistencyError as error:
            if self.app.options.debug:
                raise
            self.tell(error)
            usage = isinstance(error, exceptions.UsageError)
            return WRONG_USAGE if usage else FAILED
        return self.exit_code

    def execute(self, parsed_args: argparse.Namespace) -> None:
        super().run(parsed_args)

    def tell(self, note: object) -> None:
        self.progress.clear()
        print(text.printable(note), file=self.app.stderr)

    def print(self, line: str) -> None:
        self.progress.clear()
        print(line, file=self.app.stdout)

    def command_line(self, *arguments: str) -> str:
        """A command that can be pasted, with this run's configuration."""
        words = ['neutron-consistency', *self.app.options.config, *arguments]
        return text.printable(shlex.join(words))

    def advice(self, finding: finding_module.Finding) -> list[str]:
        several = len(finding.actions) > 1
        return [
            f'{action.verb.capitalize()} it with: '
            + self.command_line(
                'repair',
                '--apply',
                '--wait',
                *([f'--action={action.verb}'] if several else []),
                finding.id,
            )
            for action in finding.actions
        ]

    def report_misspelt_checks(self) -> None:
        for complaint in passes.misspelt_checks(self.cloud.conf):
            self.tell(complaint)

    def report_troubles(self, results: Iterable[scanning.Result]) -> bool:
        """Say which checks did not run, and why; return whether any failed."""
        checks: dict[tuple[bool, str], list[str]] = {}
        for result in results:
            if result.note:
                key = (result.outcome == constants.FAILED, result.note)
                checks.setdefault(key, []).append(result.check)
        for (failed, note), names in checks.items():
            verb = 'Could not check' if failed else 'Skipped'
            self.tell(f'{verb} {", ".join(names)}: {note}')
        return any(failed for failed, _ in checks)


class Lister(Command, lister.Lister):
    """Prints sentences by default, and cliff's formats on request."""

    columns: tuple[str, ...]

    def items(self, parsed_args: argparse.Namespace) -> Iterable[Any]:
        raise NotImplementedError

    def row(self, item: Any) -> dict[str, Any]:
        raise NotImplementedError

    def paragraph(self, item: Any) -> list[str]:
        """A heading, and the lines below it."""
        raise NotImplementedError

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.set_defaults(formatter=None)
        return parser

    def execute(self, parsed_args: argparse.Namespace) -> None:
        if parsed_args.formatter or parsed_args.columns:
            parsed_args.formatter = parsed_args.formatter or 'table'
            super().execute(parsed_args)
            return
        for item in self.items(parsed_args):
            self.print('\n    '.join(self.paragraph(item)))

    def take_action(self, parsed_args: argparse.Namespace) -> Any:
        rows = (self.row(item) for item in self.items(parsed_args))
        # Whole, so that an error leaves no half of a document behind.
        values = [tuple(row[key] for key in self.columns) for row in rows]
        self.progress.clear()
        return self.columns, values


def add_filters(parser: argparse.ArgumentParser, checks: bool = True) -> None:
    if checks:
        parser.add_argument(
            '--check',
            action='append',
            default=[],
            metavar='NAME',
            help='Only this check; may be repeated.',
        )
    for kind in ('project', 'network', 'subnet'):
        parser.add_argument(
            f'--{kind}', metavar='ID', help=f'Only this {kind}.'
        )


def chosen_checks(parsed_args: argparse.Namespace) -> list[str]:
    known, unknown = registry.parse(parsed_args.check)
    if unknown or (parsed_args.check and not known):
        raise registry.complaint('--check', unknown or ["''"])
    return known or list(registry.CHECKS)


def chosen_scope(parsed_args: argparse.Namespace) -> finding_module.Scope:
    """An empty id, as from an unset variable, must not mean everything."""
    ids = {}
    if parsed_args.project is not None:
        ids['project_id'] = text.parse_project(parsed_args.project)
        if not ids['project_id']:
            raise exceptions.UsageError('--project needs a project id.')
    for kind in ('network', 'subnet'):
        if getattr(parsed_args, kind) is not None:
            ids[f'{kind}_id'] = text.parse_uuid(
                getattr(parsed_args, kind), kind
            )
    return finding_module.Scope(**ids)


def existing_scope(
    cloud: cloud_module.Cloud, parsed_args: argparse.Namespace
) -> finding_module.Scope:
    """A mistyped id must not pass for a clean bill of health."""
    scope = chosen_scope(parsed_args)
    places = {
        'network': (t.networks.c.id,),
        'subnet': (t.subnets.c.id, t.ipam_subnets.c.neutron_subnet_id),
    }
    for kind, columns in places.items():
        id = getattr(scope, f'{kind}_id')
        queries = (sql.select(c).where(c == id) for c in columns)
        if id and not any(map(cloud.db.fetch, queries)):
            raise exceptions.UsageError(f'There is no {kind} {id}.')
    return scope
