"""This module lays an explanation out in paragraphs."""

from __future__ import annotations

import datetime
import itertools
from typing import Iterator, Sequence

from neutron_consistency.common import kinds
from neutron_consistency.common import resources
from neutron_consistency.common import terminal
from neutron_consistency.common import text
from neutron_consistency.db import paging
from neutron_consistency.db.own.finding import CommandLine
from neutron_consistency.explain import address
from neutron_consistency.explain import answer
from neutron_consistency.explain import usage

# Every blocker is shown, but only so many of the other items.
_MOST_SHOWN = 20
_HEADINGS = {
    answer.AUTOMATIC: 'Neutron handles these by itself:',
    answer.FINDING: 'Findings that block nothing:',
}
_INFO_HEADINGS = {'subnet': 'Addresses:', 'project': 'Quota usage:'}
_GOALS = {'project': 'delete all that the project has', 'host': 'retire it'}

Paragraph = Sequence[terminal.Line]


def of_address(
    holdings: list[address.Holding], command_line: CommandLine
) -> Iterator[Paragraph]:
    free = [h for h in holdings if h.holder == address.NOBODY]
    for holding in holdings:
        if holding.holder == address.NOBODY and len(holdings) > 1:
            continue
        found = holding.finding
        quoted = [usage.release_all(command_line, holding.subnet_id)]
        if found and found.verbs:
            quoted += [found.command(command_line), *found.commands]
        parts = (
            holding.detail,
            found.advice(command_line) if found else None,
            advice_for_all(holding, command_line),
        )
        yield [line for p in parts for line in terminal.split_at(p, quoted)]
    if free and len(holdings) > 1:
        other = 'other ' if len(free) < len(holdings) else ''
        where = f'{len(free)} {other}subnet(s)'
        yield [f'Nobody has {free[0].ip_address} in {where}.']


def advice_for_all(
    holding: address.Holding, command_line: CommandLine
) -> str | None:
    if not holding.other_leaks:
        return None
    return (
        f'The subnet has {holding.other_leaks} more leaked address(es). '
        'Release all that are not dismissed with: '
        + usage.release_all(command_line, holding.subnet_id)
    )


def of_answer(
    found: answer.Answer, directory: resources.Directory
) -> Iterator[Paragraph]:
    by_role = paging.grouped((item.role, item) for item in found.items)
    blockers, subject = by_role[answer.BLOCKER], found.subject
    directory.load(
        key
        for item in (subject, *found.items)
        for key in (item[:2], (kinds.PROJECT, item.project_id))
    )
    name = subject.name or directory.get(*subject[:2]).name
    yield [_verdict(subject._replace(name=name), blockers)]
    yield from _entries(blockers, found.now, directory)
    kind, headings = subject.resource_type, dict(_HEADINGS)
    if kind not in _INFO_HEADINGS:
        headings[answer.INFO] = 'Also:'
    for role, heading in headings.items():
        if items := by_role[role]:
            yield from ([''], [heading])
            yield from _entries(items[:_MOST_SHOWN], found.now, directory)
            if (rest := len(items) - _MOST_SHOWN) > 0:
                yield [f'  and {rest} more, which -f json lists']
    yield from ([line] for line in _commands(found, blockers))
    # The counts come last, since most who ask want only those.
    if by_role[answer.INFO] and kind in _INFO_HEADINGS:
        yield from ([''], [_INFO_HEADINGS[kind]])
        for item in by_role[answer.INFO]:
            first, *more = terminal.split_at(item.detail, item.quoted)
            yield [f'  {first}', *more]


def _verdict(subject: answer.Item, blockers: list[answer.Item]) -> str:
    kind = subject.resource_type
    name = text.named(kind, subject.resource_id, subject.name)
    what = f'the {"removal" if kind == "host" else "delete"} of {name}'
    if kind == 'project':
        what = f'the clean-up of {name}'
        return f'Steps for {what}:' if blockers else f'No step for {what}.'
    return f'These block {what}:' if blockers else f'Nothing blocks {what}.'


def _entries(
    items: list[answer.Item],
    now: datetime.datetime,
    directory: resources.Directory,
) -> Iterator[Paragraph]:
    """Yield one paragraph for the items that follow on one resource."""
    for (kind, id), its_items in itertools.groupby(items, lambda i: i[:2]):
        item, *more = its_items
        resource = directory.get(kind, id)._replace(name=item.name)
        project_id = item.project_id
        facts = (
            item.owner and f'owner {item.owner}',
            project_id
            and f'project {directory.get(kinds.PROJECT, project_id)}',
            f'{text.span(now - item.created_at)} old'
            if item.created_at
            else None,
            _state(item),
        )
        details = (
            terminal.split_at(i.detail, i.quoted) for i in (item, *more)
        )
        yield [
            f'  {kind} {resource}',
            ', '.join(filter(None, facts)),
            *itertools.chain(*details),
        ]


def _state(item: answer.Item) -> str | None:
    if item.finding_id:
        return f'finding {item.finding_id}{", IN USE" * item.in_use}'
    if item.in_use:
        return 'IN USE'
    return 'no use seen' if item.role == answer.BLOCKER else None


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
            # It must not wrap, since people paste these lines all at once.
            yield terminal.ShellCommand(
                f'# No command for {item.resource_type} {item.resource_id}.'
            )
        else:
            yield terminal.ShellCommand(
                f'{item.command}{"  # IN USE" * item.in_use}'
            )
    if last_command:
        then = 'Then delete' if blockers else 'Delete'
        mark = '  # IN USE' * found.subject.in_use
        yield from (
            '',
            f'{then} it with:',
            terminal.ShellCommand(f'{last_command}{mark}'),
        )
