"""Counts in aligned columns, and rows sorted with addresses as numbers."""

from __future__ import annotations

import argparse
import functools
import json
from typing import Any, Iterable, Iterator, Sequence

from cliff import lister

from neutron_consistency.checks.engine import ordering
from neutron_consistency.common import text


def aligned(
    heading: Sequence[str], rows: Sequence[Sequence[object]]
) -> Iterator[str]:
    """Numbers go to the right. Nothing, if there is no row."""
    if not rows:
        return
    lines = [list(map(text.printable, row)) for row in (heading, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    pads = [str.rjust if isinstance(c, int) else str.ljust for c in rows[0]]
    for line in lines:
        cells = (pad(c, width) for pad, c, width in zip(pads, line, widths))
        yield '  '.join(cells).rstrip()


class Sorting(lister.Lister):
    """cliff's --sort-column takes addresses for text, and may fail on null."""

    def produce_output(
        self,
        args: argparse.Namespace,
        column_names: Sequence[str],
        data: Iterable[Sequence[Any]],
    ) -> int:
        descending = getattr(args, 'sort_direction', None) == 'desc'
        for name in reversed(args.sort_columns):
            key = functools.partial(_key, name, column_names.index(name))
            data = sorted(data, key=key, reverse=descending)
        args.sort_columns = []
        return super().produce_output(args, column_names, data)


def _key(name: str, index: int, row: Sequence[Any]) -> tuple[bool, Any]:
    cell = row[index]
    if isinstance(cell, dict):
        return False, json.dumps(cell, sort_keys=True)
    is_address = name == 'ip_address'
    return cell is None, ordering.packed(cell) if is_address else cell
