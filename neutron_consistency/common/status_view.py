"""How both command lines show the status: lines to read, or data to parse."""

from __future__ import annotations

from typing import Any

from cliff import columns as cliff_columns

from neutron_consistency.common import text


class _Checks(cliff_columns.FormattableColumn):
    def human_readable(self) -> str:
        return '\n'.join(map(_check_line, self._value))


class _Hosts(cliff_columns.FormattableColumn):
    def human_readable(self) -> str:
        return '\n'.join(map(_host_line, self._value))


def _check_line(check: dict[str, Any]) -> str:
    totals = {key: check[key] for key in ('repairs', 'failures', 'braked')}
    numbers = {**check['findings'], **totals}
    parts = [check['outcome'] or 'never scanned']
    parts += [f'{n} {word}' for word, n in numbers.items() if n]
    note = f' ({check["note"]})' if check['note'] else ''
    return text.printable(f'{check["check"]}: {", ".join(parts)}{note}')


def _host_line(host: dict[str, Any]) -> str:
    guards = ', '.join(host['guards']) or 'nothing'
    return text.printable(
        f'{host["host"]}: {host["version"]} guards {guards} '
        f'(seen {host["last_seen_at"]})'
    )


def columns(status: dict[str, Any]) -> tuple[list[str], list[Any]]:
    shown = {
        **{key: text.cell(value, None) for key, value in status.items()},
        'checks': _Checks(status['checks']),
        'hosts': _Hosts(status['hosts']),
    }
    return list(shown), list(shown.values())
