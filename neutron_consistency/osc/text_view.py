"""In a terminal, our commands print paragraphs. A table is too wide."""

from __future__ import annotations

import argparse
import os
from typing import Any, Iterable, Mapping, Sequence

from osc_lib.command import command

from neutron_consistency.common import terminal
from neutron_consistency.common import text

# With any of these options, the user asks for a table.
_TABLE_OPTIONS = ('columns', 'sort_columns', 'max_width', 'fit_width')


class TextView(command.Command):
    """Put this class before Lister or ShowOne. A script still gets a table."""

    app: Any

    def paragraphs(
        self, args: argparse.Namespace
    ) -> Iterable[Sequence[terminal.Line]]:
        """Yield each paragraph as a heading and the lines below it."""
        raise NotImplementedError

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.set_defaults(formatter=None)
        return parser

    def run(self, parsed_args: argparse.Namespace) -> int:
        args = parsed_args
        has_width = self.app.stdout.isatty() or 'COLUMNS' in os.environ
        wants_table = any(vars(args).get(name) for name in _TABLE_OPTIONS)
        if args.formatter or wants_table or not has_width:
            args.formatter = args.formatter or 'table'
            return super().run(args)
        for lines in self.paragraphs(args):
            terminal.write(self.app.stdout, *lines)
            self.app.stdout.write('\n')
        return 0

    def tell(self, *lines: terminal.Line) -> None:
        terminal.write(self.app.stderr, *lines)


def table(
    columns: Mapping[str, str],
    items: Iterable[Mapping[str, Any]],
    args: argparse.Namespace,
) -> tuple[list[str], list[list[object]]]:
    """Return cliff's headings and rows. An older server lacks newer keys."""
    keys, formatter = columns.values(), args.formatter
    return list(columns), [
        [text.cell(i.get(k), formatter) for k in keys] for i in items
    ]
