"""Both command lines print a diagnosis in this way, from its JSON."""

from __future__ import annotations

from typing import Any, Callable, Iterator, Mapping

from neutron_consistency.common import terminal

_OPTIONS = (
    ('--protocol', 'protocol', 'Such as tcp, udp or icmp, which is a ping.'),
    ('--port', 'port', 'The port number that the packet is for.'),
    (
        '--from',
        'source',
        "An address, or a port's name or id, that sends the packet.",
    ),
    ('--to', 'destination', 'The same, for a packet that the resource sends.'),
)


def add_arguments(parser: Any, metavar: Callable[[str], str]) -> None:
    """Add the arguments of diagnose. `metavar` formats each placeholder."""
    # An option may stand before the second word, which is optional.
    parser.parse_args = parser.parse_intermixed_args
    parser.add_argument(
        'kind',
        metavar=metavar('kind'),
        help='floating-ip or port; or an address alone.',
    )
    parser.add_argument(
        'resource',
        metavar=metavar('resource'),
        nargs='?',
        help="A floating IP's address or id, or a port's name or id.",
    )
    for flag, name, help in _OPTIONS:
        parser.add_argument(flag, dest=name, metavar=metavar(name), help=help)


def packet(args: Any) -> dict[str, str | None]:
    """Return the options that describe the packet, by their names in REST."""
    return {name: getattr(args, name) for _, name, _ in _OPTIONS}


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
