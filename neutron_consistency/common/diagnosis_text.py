"""Both command lines print a diagnosis in this way, from its JSON."""

from __future__ import annotations

from typing import Any, Iterator, Mapping

from neutron_consistency.common import terminal


def allow_any_order(parser: Any) -> None:
    """Let an option stand before the second word, which is optional."""
    parser.parse_args = parser.parse_intermixed_args


def subject_words(first: str, second: str | None) -> tuple[str, str]:
    """Return the kind and the resource. One word alone is an address."""
    if second is not None:
        return first, second
    # A kind alone lacks its resource, which the error must say.
    return ('address', first) if set(first) & set('.:') else (first, '')


def paragraphs(
    body: Mapping[str, Any], subject: str
) -> Iterator[list[terminal.Line]]:
    """Yield the subject, each step, and then the verdict."""
    yield [f'Diagnosis of {subject}']
    for step in body['consistency_diagnosis']:
        yield [f'{step["step"]}: {step["state"]}', *_detail(body, step)]
    yield [body['unseen']]
    yield from verdict(body)


def verdict(body: Mapping[str, Any]) -> Iterator[list[terminal.Line]]:
    # An older server sends no verdict.
    if found := body.get('verdict'):
        lines = _detail(body, found)
        if found['command']:
            lines += 'Fix it with:', terminal.ShellCommand(found['command'])
        if onward := body.get('next'):
            lines.append(onward['detail'])
            if onward['command']:
                trace = terminal.ShellCommand(onward['command'])
                lines += "Follow it through OVN's flows with:", trace
        yield lines


def _detail(
    body: Mapping[str, Any], item: Mapping[str, Any]
) -> list[terminal.Line]:
    return [*terminal.split_at(item['detail'], body.get('commands', ()))]
