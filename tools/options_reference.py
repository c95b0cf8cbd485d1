"""Writes docs/options.md from the options' definitions."""

from __future__ import annotations

import pathlib
from typing import Any

from neutron_consistency.config import options

PATH = pathlib.Path(__file__).resolve().parents[1] / 'docs' / 'options.md'

_PAGE = """\
# Options

`tox -e samples` generates this page and
[the sample file](../etc/neutron-consistency.conf.sample). The options go into
any file that Neutron reads. Lists of checks may have spaces and any case; a
name that is no check is logged and ignored.

## [consistency]: guards

{}

## [consistency]: reconciler

{}

## [consistency_neutron]

keystoneauth's usual options (`auth_type`, `auth_url`, `username`, `cafile`,
`timeout` and so on; the time-out defaults to 60 seconds), and:

{}
"""


def _table(opts: list[Any]) -> str:
    rows = ['| Option | Default | Meaning |', '|---|---|---|']
    for opt in opts:
        value = opt.default
        text = (
            ','.join(value) if isinstance(value, list) else str(value).lower()
        )
        default = f'`{text}`' if value not in (None, []) else 'none'
        rows.append(f'| `{opt.dest}` | {default} | {opt.help} |')
    return '\n'.join(rows)


def render() -> str:
    groups = (
        options.GUARD_OPTS,
        options.RECONCILER_OPTS,
        options.ENDPOINT_OPTS,
    )
    return _PAGE.format(*map(_table, groups))


if __name__ == '__main__':
    PATH.write_text(render())
