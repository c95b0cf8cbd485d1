"""Explanations as sentences."""

from __future__ import annotations

import datetime
from typing import Iterator

from neutron_consistency.common import text
from neutron_consistency.db import paging
from neutron_consistency.explain import address
from neutron_consistency.explain import answer
from neutron_consistency.explain import usage

# Of what blocks nothing. Every blocker is shown.
_MOST_SHOWN = 20
_UNITS = (('day', 86400), ('hour', 3600), ('minute', 60), ('second', 1))
_HEADINGS = {
    answer.AUTOMATIC: 'Neutron handles these by itself:',
    answer.FINDING: 'Findings that block nothing:',
}
_INFO_HEADINGS = {'subnet': 'Addresses:', 'project': 'Quota usage:'}
_GOALS = {'project': 'delete all that the project has', 'host': 'retire it'}


def of_address(
    holdings: list[address.Holding], command_line: answer.CommandLine
) -> Iterator[str]:
    free = [h for h in holdings if h.holder == address.NOBODY]
    for holding in holdings:
        if holding.holder == address.NOBODY and len(holdings) > 1:
            continue
        yield holding.detail
        advice = (
            holding.finding and holding.finding.advice(command_line),
            advice_for_all(holding, command_line),
        )
        yield from (f'    {line}' for line in advice if line)
    if free and len(holdings) > 1:
        other = 'other ' if len(free) < len(holdings) else ''
        where = f'{len(free)} {other}subnet(s)'
        yield f'Nobody has {free[0].ip_address} in {where}.'


def advice_for_all(
    holding: address.Holding, command_line: answer.CommandLine
) -> str | None:
    if not holding.other_leaks:
        return None
    return (
        f'The subnet has {holding.other_leaks} more leaked address(es). '
        'Release all that are not dismissed with: '
        + usage.release_all(command_line, holding.subnet_id)
    )


def of_answer(found: answer.Answer) -> Iterator[str]:
    by_role = paging.grouped((item.role, item) for item in found.items)
    blockers = by_role[answer.BLOCKER]
    yield _verdict(found.subject, blockers)
    yield from _entries(blockers, found.now)
    for role, heading in _HEADINGS.items():
        if by_role[role]:
            yield from ('', heading)
            yield from _entries(by_role[role][:_MOST_SHOWN], found.now)
            yield from _rest(by_role[role])
    info, kind = by_role[answer.INFO], found.subject.resource_type
    if info and kind not in _INFO_HEADINGS:
        yield from ('', 'Also:', *_entries(info[:_MOST_SHOWN], found.now))
        yield from _rest(info)
    yield from _commands(found, blockers)
    # Last, since most who ask about these want only the counts.
    if info and kind in _INFO_HEADINGS:
        yield from ('', _INFO_HEADINGS[kind])
        yield from (f'  {item.detail}' for item in info)


def _verdict(subject: answer.Item, blockers: list[answer.Item]) -> str:
    kind = subject.resource_type
    name = text.named(kind, subject.resource_id, subject.name)
    what = f'the {"removal" if kind == "host" else "delete"} of {name}'
    if kind == 'project':
        what = f'the clean-up of {name}'
        return f'Steps for {what}:' if blockers else f'No step for {what}.'
    return f'These block {what}:' if blockers else f'Nothing blocks {what}.'


def _entries(
    items: list[answer.Item], now: datetime.datetime
) -> Iterator[str]:
    last = None
    for item in items:
        if (item.resource_type, item.resource_id) != last:
            last = (item.resource_type, item.resource_id)
            yield f'  {text.named(*last, item.name)}'
            facts = (
                item.owner and f'owner {item.owner}',
                item.project_id and f'project {item.project_id}',
                _age(now - item.created_at) if item.created_at else None,
                _state(item),
            )
            if any(facts):
                yield f'      {", ".join(filter(None, facts))}'
        yield f'      {item.detail}'


def _state(item: answer.Item) -> str | None:
    if item.finding_id:
        return f'finding {item.finding_id}{", IN USE" * item.in_use}'
    if item.in_use:
        return 'IN USE'
    return 'no use seen' if item.role == answer.BLOCKER else None


def _age(age: datetime.timedelta) -> str:
    seconds = max(int(age.total_seconds()), 1)
    unit, size = next(pair for pair in _UNITS if seconds >= pair[1])
    return f'{text.counted(seconds // size, unit)} old'


def _rest(items: list[answer.Item]) -> Iterator[str]:
    if len(items) > _MOST_SHOWN:
        yield f'  and {len(items) - _MOST_SHOWN} more, which -f json lists'


def _commands(
    found: answer.Answer, blockers: list[answer.Item]
) -> Iterator[str]:
    kind, last_command = found.subject.resource_type, found.last_command
    if blockers:
        goal = _GOALS.get(kind, f'delete the {kind}')
        yield ''
        yield f'Only to {goal}, read and run these in this order:'
    for item in blockers:
        if not item.command:
            yield (
                f'  # No command for {item.resource_type} {item.resource_id}: '
                'see above.'
            )
        else:
            yield f'  {item.command}{"  # IN USE" * item.in_use}'
    if last_command:
        then = 'Then delete' if blockers else 'Delete'
        mark = '  # IN USE' * found.subject.in_use
        yield from ('', f'{then} it with: {last_command}{mark}')
