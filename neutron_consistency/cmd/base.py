"""The commands share these exit codes, and this way to print and to fail."""

from __future__ import annotations

import argparse
import collections
import functools
import json
import shlex
import time
from typing import (
    Any,
    Callable,
    Generic,
    Iterable,
    Iterator,
    Mapping,
    NoReturn,
    Sequence,
    TextIO,
    TypeVar,
)

from cliff import command
from cliff import lister

from neutron_consistency.checks.engine import ordering
from neutron_consistency.checks.engine import registry
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.cmd.filters import Filters
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import finding_text
from neutron_consistency.common import terminal
from neutron_consistency.common import text
from neutron_consistency.db import paging
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.reconciler import passes
from neutron_consistency.reconciler import repairing
from neutron_consistency.reconciler import scanning
from neutron_consistency.report import resources

_ERASE_LINE = '\r\x1b[K'
T = TypeVar('T')

CLEAN = 0
FAILED = 1
WRONG_USAGE = 2
FINDINGS_REMAIN = 3
BRAKED = 4

# Newer columns come last, for programs that read them by position.
FINDING_COLUMNS = (
    'id',
    'check',
    'state',
    'repair',
    *constants.PLACE,
    'detail',
)
_HEADINGS = {
    constants.OK: 'Warning from',
    constants.FAILED: 'Could not check',
    constants.SKIPPED: 'Skipped',
    constants.NOT_APPLICABLE: 'Not applicable here:',
}


class Progress(passes.Observer):
    """This writes notes to stderr, and in a terminal also the progress."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._is_terminal = stream.isatty()

    def __call__(self, what: str, done: int, total: int) -> None:
        self._show(f'{what}: {100 * done // total}%')

    def tell(self, note: object, *below: terminal.Line | None) -> None:
        self.clear()
        terminal.write(self._stream, *_lines(note), *below)

    def sleep(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            self._show(f'waiting: {left:.0f} s to go')
            time.sleep(min(left, 1))

    def clear(self) -> None:
        self._show('')

    def _show(self, line: str) -> None:
        if self._is_terminal:
            self._stream.write(_ERASE_LINE + line)
            self._stream.flush()


def _lines(note: object) -> Sequence[terminal.Line]:
    if isinstance(note, exceptions.ConsistencyError) and note.command:
        return terminal.split_at(str(note), [note.command])
    return [note if isinstance(note, (str, terminal.Labelled)) else str(note)]


class Command(command.Command):
    """A command reports any error as a sentence and an exit code."""

    app: Any
    exit_code = CLEAN

    @property
    def cloud(self) -> Cloud:
        return self.app.cloud

    @functools.cached_property
    def progress(self) -> Progress:
        return Progress(self.app.stderr)

    @functools.cached_property
    def directory(self) -> resources.Directory:
        return resources.Directory(self.cloud, self.tell)

    @property
    def is_verbose(self) -> bool:
        return self.app.options.verbose_level > 1

    @property
    def filters(self) -> Filters:
        return Filters(self.cloud, self.tell)

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        """Add the arguments of this command."""

    def get_epilog(self) -> str:
        """Return none. To make one, cliff reads every package's files."""
        return ''

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        self.add_arguments(parser)
        fit_errors(parser, self.app.stderr)
        if parser.get_default('formatter'):
            _print_text_by_default(parser)
        return parser

    def run(self, args: argparse.Namespace) -> int:
        self._names_idle_checks = self.is_verbose or bool(
            getattr(args, 'check', None)
        )
        try:
            self.execute(args)
        except BrokenPipeError:
            raise
        except Exception as error:
            if self.app.options.debug:
                raise
            is_ours = isinstance(error, exceptions.ConsistencyError)
            self.tell(error if is_ours else repairing.describe_failure(error))
            usage = isinstance(error, exceptions.UsageError)
            return WRONG_USAGE if usage else FAILED
        return self.exit_code

    def execute(self, args: argparse.Namespace) -> None:
        super().run(args)

    def tell(self, note: object, *below: terminal.Line | None) -> None:
        """Write a paragraph, or an error, to stderr."""
        self.progress.tell(note, *below)

    def print(
        self, heading: terminal.Line, *below: terminal.Line | None
    ) -> None:
        """Write a paragraph to stdout. It is escaped, and fits the width."""
        self.progress.clear()
        terminal.write(self.app.stdout, heading, *below)

    def command_line(self, *arguments: str) -> terminal.ShellCommand:
        """Return one of our commands, with this run's configuration."""
        words = [*self.app.program, *self.app.options.config, *arguments]
        return terminal.ShellCommand(text.printable(shlex.join(words)))

    def print_paragraph(self, lines: Sequence[terminal.Line]) -> None:
        """Write a heading, the lines below it, and an empty line."""
        self.print(*lines)
        self.app.stdout.write('\n')

    def load_names(self, findings: Iterable[Finding]) -> None:
        """Look up the resources of these findings, for describe()."""
        self.directory.load(finding_text.keys(f._asdict() for f in findings))

    def with_names(
        self, items: Iterable[T], finding_of: Callable[[T], Finding]
    ) -> Iterator[T]:
        """Yield each item once the resources of its finding are looked up."""
        for batch in paging.batches(items):
            self.load_names(map(finding_of, batch))
            yield from batch

    def describe(
        self,
        finding: Finding,
        note: str | None = None,
        more: Mapping[str, object] = {},
    ) -> list[terminal.Line]:
        return finding_text.body(finding._asdict(), self.directory, note, more)

    def advice(self, finding: Finding) -> list[tuple[str, str]]:
        """Return some words and a command for each repair that is on offer."""
        return [
            (
                f'{verb.capitalize()} it with:',
                finding.command(self.command_line, verb),
            )
            for verb in finding.verbs
        ]

    def report_misspelt_checks(self) -> None:
        for complaint in registry.misspelt(self.cloud.conf.consistency):
            self.tell(complaint)

    def report_troubles(self, results: Iterable[scanning.Result]) -> bool:
        """Say which checks did not run, and why; return whether any failed.

        Checks that do not apply are named only on request. They are the same
        in each run, and would hide the rest.
        """
        notes = scanning.notes(results)
        for (verdict, note), names in notes.items():
            if verdict != constants.NOT_APPLICABLE or self._names_idle_checks:
                label = f'{_HEADINGS[verdict]} {", ".join(names)}: '
                self.tell(terminal.Labelled(label, note))
        return any(verdict == constants.FAILED for verdict, _ in notes)


def fit_errors(parser: Any, stream: TextIO) -> None:
    """Have the parser wrap its errors, and point to --help."""

    def error(message: str) -> NoReturn:
        advice = f'See "{parser.prog} --help".'
        terminal.write(stream, f'Wrong usage: {message}', advice)
        raise SystemExit(WRONG_USAGE)

    parser.error = error


def _print_text_by_default(parser: Any) -> None:
    option = parser._option_string_actions['--format']
    option.default = None
    option.help = 'Print this format instead of text.'


def require_columns(args: argparse.Namespace, known: Iterable[str]) -> None:
    """Refuse an unknown column now. cliff would do it late, or never."""
    args.columns = [name.strip().lower() for name in args.columns]
    wanted = [*args.columns, *getattr(args, 'sort_columns', ())]
    unknown = [name for name in wanted if name not in known]
    if unknown:
        raise exceptions.UsageError(
            f'There is no column {unknown[0]!r}. The columns are: '
            f'{", ".join(known)}.'
        )


class Lister(Command, lister.Lister, Generic[T]):
    """A lister prints paragraphs, or one of cliff's formats on request."""

    columns: tuple[str, ...]

    def items(self, args: argparse.Namespace) -> Iterable[T]:
        raise NotImplementedError

    def row(self, item: T) -> dict[str, Any]:
        return item._asdict()  # type: ignore[attr-defined]

    def paragraph(self, item: T) -> Sequence[terminal.Line]:
        """Return a heading, and the lines below it."""
        raise NotImplementedError

    def execute(self, args: argparse.Namespace) -> None:
        require_columns(args, self.columns)
        if args.formatter or args.columns:
            args.formatter = args.formatter or 'table'
            super().execute(args)
        else:
            self.print_text(args)

    def print_text(self, args: argparse.Namespace) -> None:
        for item in self.items(args):
            self.print_paragraph(self.paragraph(item))

    def take_action(self, args: argparse.Namespace) -> Any:
        formatter = args.formatter
        # All rows are read first, so that an error leaves no half document.
        values = collections.deque(
            tuple(text.cell(row[key], formatter) for key in self.columns)
            for row in map(self.row, self.items(args))
        )
        self.progress.clear()
        # Each row is released as it goes, because a formatter copies them all.
        return self.columns, (values.popleft() for _ in range(len(values)))

    def produce_output(
        self,
        args: argparse.Namespace,
        column_names: Sequence[str],
        data: Iterable[Sequence[Any]],
    ) -> int:
        """Sort here. cliff sorts addresses as text, and fails on null."""
        descending = getattr(args, 'sort_direction', None) == 'desc'
        for name in reversed(args.sort_columns):
            key = functools.partial(_sort_key, name, column_names.index(name))
            data = sorted(data, key=key, reverse=descending)
        args.sort_columns = []
        return super().produce_output(args, column_names, data)


def _sort_key(name: str, index: int, row: Sequence[Any]) -> tuple[bool, Any]:
    cell = row[index]
    if isinstance(cell, dict):
        return False, json.dumps(cell, sort_keys=True)
    is_address = name == 'ip_address'
    return cell is None, ordering.packed(cell) if is_address else cell


def add_reason(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--reason', metavar='TEXT', help='The reason, for the journal.'
    )
