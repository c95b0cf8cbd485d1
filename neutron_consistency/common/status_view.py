"""Both command lines show the status in this way.

The status is the API's JSON. An older server lacks its newer keys.
"""

from __future__ import annotations

import datetime
from typing import Any, Callable, Dict, Iterator, NamedTuple, Sequence

from cliff import columns as cliff_columns
from oslo_utils import timeutils

from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import skipping
from neutron_consistency.common import terminal
from neutron_consistency.common import text

Json = Dict[str, Any]
Paragraph = Sequence[terminal.Line]

_OPEN = (constants.NEW, constants.CONFIRMED, constants.APPROVED)
_MOST_NAMES = 6
_HOUR = 3600


def longest_pause(scan_interval: int) -> datetime.timedelta:
    """Return the age from which the last scan is too old.

    Without the worker, a daily job is enough.
    """
    seconds = max(3 * scan_interval, _HOUR) if scan_interval else 25 * _HOUR
    return datetime.timedelta(seconds=seconds)


class Text(NamedTuple):
    """This is the status for people, with what needs attention first."""

    status: Json
    # A scan before this time is too old.
    stale_before: datetime.datetime
    # This turns the arguments of neutron-consistency into a line to paste.
    command_line: Callable[..., terminal.ShellCommand]

    def paragraphs(self, is_verbose: bool) -> Iterator[Paragraph]:
        troubles = [*self._scan(), *self._findings(), *self._hosts()]
        yield from troubles or [['Nothing needs attention.']]
        yield self._summary()
        if is_verbose:
            yield from self._details()

    def _details(self) -> Iterator[Paragraph]:
        status = self.status
        for heading, lines in (
            ('Checks:', map(_check_line, status['checks'])),
            ('Hosts:', map(_host_line, status['hosts'])),
        ):
            if facts := terminal.facts(dict(lines)):
                yield [heading, *facts]

    def _scan(self) -> Iterator[Paragraph]:
        checks, last = self.status['checks'], self.status['last_scan_at']
        doctor = ('See why with:', self.command_line('doctor'))
        if (state := self.status['schema']) != 'current':
            yield [
                f'The tables of neutron-consistency are {state}.',
                'Migrate them with:',
                terminal.ShellCommand(exceptions.MIGRATE),
            ]
        if not last:
            yield ['Nothing has scanned yet, so no finding is known.', *doctor]
            return
        scanned_at = timeutils.normalize_time(timeutils.parse_isotime(last))
        if scanned_at < self.stale_before:
            yield [f'Nothing has scanned since {last}.', *doctor]
        if braked := sum(check['braked'] for check in checks):
            yield [
                f'The brake refused {text.counted(braked, "repair")}.',
                'Review them with:',
                self.command_line('repair'),
            ]
        yield from self._checks()

    def _checks(self) -> Iterator[Paragraph]:
        notes: dict[tuple[str, str], list[str]] = {}
        for check in self.status['checks']:
            if check['outcome'] == constants.FAILED:
                key = 'Could not check', check['note']
            elif check['outcome'] == constants.OK and check['note']:
                key = 'Warning from', check['note']
            elif not check['outcome']:
                key = 'No scan has run', 'Their findings are unknown.'
            else:
                continue
            notes.setdefault(key, []).append(check['check'])
        for (heading, note), names in notes.items():
            yield [f'{heading} {text.listed(names, _MOST_NAMES)}:', note]

    def _findings(self) -> Iterator[Paragraph]:
        rows = [
            (check['check'], *(check['findings'][state] for state in _OPEN))
            for check in self.status['checks']
        ]
        rows = [row for row in rows if any(row[1:])]
        rows.sort(key=lambda r: (r[0] != constants.MOST_URGENT, -sum(r[1:])))
        if total := sum(sum(row[1:]) for row in rows):
            yield [
                f'The last scan left {text.counted(total, "open finding")}:',
                *terminal.table(('check', *_OPEN), rows),
                'List them with:',
                self.command_line('check'),
            ]

    def _hosts(self) -> Iterator[Paragraph]:
        hosts = self.status['hosts']
        doctor = ('See what to do with:', self.command_line('doctor'))
        if not hosts:
            yield ['No host has said that it runs the guards.', *doctor]
        if lacking := [host for host in hosts if _lacks_guards(host)]:
            lines = terminal.facts(dict(map(_host_line, lacking)))
            yield ['These hosts lack guards:', *lines, *doctor]
        if len({host['version'] for host in hosts}) > 1:
            versions = {host['host']: host['version'] for host in hosts}
            yield ['The hosts differ in version:', *terminal.facts(versions)]

    def _summary(self) -> Paragraph:
        status = self.status
        outcomes = [check['outcome'] for check in status['checks']]
        totals = (
            f'{outcomes.count(outcome)} {outcome}'
            for outcome in sorted(set(filter(None, outcomes)))
        )
        hosts = [host['host'] for host in status['hosts']]
        facts = {
            'Last scan': status['last_scan_at']
            and f'{status["last_scan_at"]}, by {status["last_scan_by"]}',
            'Checks': ', '.join(totals),
            'Last good scan': status['last_good_scan_at'],
            'Hosts': ', '.join(hosts),
            'Version': status['version'],
        }
        return ['Summary:', *terminal.facts(facts)]


def _lacks_guards(host: Json) -> bool:
    reasons = (skipping.Reason(s['reason']) for s in host.get('skipped', ()))
    return not host['guards'] or not all(r.is_harmless for r in reasons)


def _check_line(check: Json) -> tuple[str, str]:
    totals = {key: check[key] for key in ('repairs', 'failures', 'braked')}
    numbers = {**check['findings'], **totals}
    parts = [check['outcome'] or 'never scanned']
    parts += [f'{n} {word}' for word, n in numbers.items() if n]
    note = f' ({check["note"]})' if check['note'] else ''
    return check['check'], ', '.join(parts) + note


def _host_line(host: Json) -> tuple[str, str]:
    guards = ', '.join(host['guards']) or 'nothing'
    seen = f'seen {host["last_seen_at"]}'
    return host['host'], f'{host["version"]} guards {guards} ({seen})'


class _Checks(cliff_columns.FormattableColumn):
    def human_readable(self) -> str:
        return _joined(map(_check_line, self._value))


class _Hosts(cliff_columns.FormattableColumn):
    def human_readable(self) -> str:
        return _joined(map(_host_line, self._value))


def _joined(lines: Iterator[tuple[str, str]]) -> str:
    return '\n'.join(text.printable(': '.join(line)) for line in lines)


def columns(status: Json) -> tuple[list[str], list[Any]]:
    """Return the status for cliff's formats."""
    shown = {
        **{key: text.cell(value, None) for key, value in status.items()},
        'checks': _Checks(status['checks']),
        'hosts': _Hosts(status['hosts']),
    }
    return list(shown), list(shown.values())
