"""This module fits text to the terminal, and makes it harmless there."""

from __future__ import annotations

import contextlib
import os
import re
import sys
import textwrap
from typing import IO, Iterable, Iterator, Mapping, NamedTuple, Sequence, Union
import unicodedata

from neutron_consistency.common import text

_DEFAULT_WIDTH = 80
# A value goes below its label if it would wrap in less room than this.
_LEAST_ROOM = 40
# A label that is longer than this does not push the other values to the right.
_WIDEST_LABEL = 32
_INDENT = 4
# textwrap counts characters, so this one follows each that is two cells wide.
_FILLER = '\0'
# This matches an id, an address or a CIDR, or else any single character.
_UNBREAKABLE = re.compile(r'[0-9a-fA-F][0-9a-fA-F.:/_-]{0,63}|.\0?')


class ShellCommand(str):
    """A command to paste is printed whole, and alone on its line."""


class Labelled(NamedTuple):
    """The value wraps in a column of its own, to the right of the label."""

    label: str
    value: str


Line = Union[str, Labelled]


def width() -> int:
    """Return the terminal's width, even if stdout goes to a pager."""
    columns = os.environ.get('COLUMNS', '')
    if columns.isdecimal() and int(columns):
        return int(columns)
    for stream in (sys.stdout, sys.stderr):
        with contextlib.suppress(AttributeError, OSError, ValueError):
            size = os.get_terminal_size(stream.fileno())
            return size.columns or _DEFAULT_WIDTH
    return _DEFAULT_WIDTH


def split_at(prose: str | None, commands: Iterable[str]) -> list[str]:
    """Give each of these commands that the prose quotes a line of its own."""
    longest_first = sorted(filter(None, commands), key=len, reverse=True)
    lines = [prose or '']
    for command in longest_first:
        lines = [new for old in lines for new in _split(old, command)]
    return [line for line in lines if line]


def _split(line: str, command: str) -> Iterator[str]:
    while command in line and not isinstance(line, ShellCommand):
        before, _, after = line.partition(command)
        yield from (before.rstrip(' "'), ShellCommand(command))
        line = after.lstrip('".,; ')
    yield line


def write(stream: IO[str], heading: Line, *below: Line | None) -> None:
    """Write a paragraph that is escaped, and fits the terminal."""
    stream.write(f'{paragraph(width(), heading, *below)}\n')


def paragraph(columns: int, heading: Line, *below: Line | None) -> str:
    """Return the heading with the other lines indented below it."""
    lines = fit(columns, heading)
    for line in filter(None, below):
        lines += fit(columns, line, _INDENT)
    return '\n'.join(lines)


def fit(columns: int, line: Line, indent: int = 0) -> list[str]:
    """Escape the line and wrap it. Its leading spaces add to the indent."""
    if isinstance(line, Labelled):
        return _fit_labelled(columns, line, indent)
    shown = text.printable(line)
    if isinstance(line, ShellCommand):
        # No wrapped text starts in this column, so no name can pose as one.
        return [' ' * (indent + 2) + shown]
    words = shown.lstrip(' ')
    indent += len(shown) - len(words)
    return [' ' * indent + each for each in _wrap(words, columns - indent)]


def _fit_labelled(columns: int, line: Labelled, indent: int) -> list[str]:
    label = ' ' * indent + text.printable(line.label)
    words = text.printable(line.value)
    margin = len(_filled(label))
    room = columns - margin
    if len(_filled(words)) <= room:
        return [(label + words).rstrip()]
    longest = max(map(len, _filled(words).split(' ')))
    if room < max(longest, _LEAST_ROOM):
        below = fit(columns, words, indent + _INDENT) if words else []
        return fit(columns, label.rstrip()) + below
    first, *rest = _wrap(words, room)
    return [label + first, *(' ' * margin + each for each in rest)]


def _wrap(words: str, room: int) -> list[str]:
    filled, room = _filled(words), max(room, 1)
    if len(filled) <= room:
        return [words]
    lines = textwrap.wrap(
        filled, room, break_long_words=False, break_on_hyphens=False
    )
    return [
        piece.replace(_FILLER, '')
        for line in lines
        for piece in (_cut(line, room) if len(line) > room else [line])
    ] or ['']


def _cut(word: str, room: int) -> Iterator[str]:
    """Cut a word that is longer than a line, but never inside an id."""
    line = ''
    for piece in _UNBREAKABLE.findall(word):
        if line and len(line + piece) > room:
            yield line
            line = ''
        line += piece
    yield line


def _filled(words: str) -> str:
    """Return text whose length is the number of cells that it takes."""
    if words.isascii():
        return words
    return ''.join(
        c + _FILLER * (unicodedata.east_asian_width(c) in 'WF') for c in words
    )


def facts(values: Mapping[str, object]) -> list[Labelled]:
    """Return an aligned line for each label whose value is not empty."""
    shown = {label: value for label, value in values.items() if value}
    widest = min(max(map(len, shown), default=0), _WIDEST_LABEL)
    return [
        Labelled(f'{label}: '.ljust(widest + 2), str(value))
        for label, value in shown.items()
    ]


def table(
    heading: Sequence[str], rows: Sequence[Sequence[object]]
) -> Iterator[Labelled]:
    """Align the columns, with numbers to the right. Only the last one wraps.

    A table without rows has no heading either.
    """
    if not rows:
        return
    lines = [list(map(text.printable, row)) for row in (heading, *rows)]
    widths = [max(map(len, column)) for column in zip(*lines)]
    pads = [str.rjust if isinstance(c, int) else str.ljust for c in rows[0]]
    for line in lines:
        *cells, last = (p(c, w) for p, c, w in zip(pads, line, widths))
        yield Labelled('  '.join([*cells, '']), last.rstrip())
