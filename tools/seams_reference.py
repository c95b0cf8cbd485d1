"""Writes docs/seams.md from the guards' declarations."""

from __future__ import annotations

import collections
import pathlib

from neutron_consistency.compat import seams
from neutron_consistency.compat import sessions
from neutron_consistency.guards import setup
from neutron_consistency.guards.engine import guard

PATH = pathlib.Path(__file__).resolve().parents[1] / 'docs' / 'seams.md'

_PAGE = """\
# Seams

A seam is a place in Neutron that a guard relies on. At start-up, a guard
verifies all its seams, and then takes all or none. If a required guard does
not fit, Neutron does not start; any other is skipped, and `status` says why.
`tox -e samples` generates this page.

| Guard | Required | Wraps or replaces | Calls or reads | Events |
|---|---|---|---|---|
{}
"""


def _row(kind: type[guard.Guard]) -> str:
    wrapped, events = [], collections.defaultdict(list)
    parts = (*kind.parts, kind)
    for seam in (hook.seam for part in parts for hook in part.hooks()):
        if isinstance(seam, seams.Event):
            events[seam.resource].append(seam.event)
        elif isinstance(seam, sessions.RowEvent):
            events[f'{seam.name} row'].append(seam.event)
        elif isinstance(seam, seams.Name):
            wrapped.append(seam.name)
    cells = (
        f'`{kind.name}`',
        'yes' if kind.is_required else 'no',
        _listed(wrapped),
        _listed([seam.name for part in parts for seam in part.calls]),
        '; '.join(f'{of}: {_listed(its)}' for of, its in events.items()),
    )
    return f'| {" | ".join(cells)} |'


def _listed(names: list[str]) -> str:
    return ', '.join(f'`{name}`' for name in dict.fromkeys(names))


def render() -> str:
    return _PAGE.format('\n'.join(map(_row, setup.GUARDS)))


if __name__ == '__main__':
    PATH.write_text(render())
