"""The command that says why a floating IP or a port does not answer."""

from __future__ import annotations

import argparse
from typing import Any

from neutron_consistency.cmd import base
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.db.neutron import lookup
from neutron_consistency.diagnose import packet
from neutron_consistency.diagnose import path
from neutron_consistency.diagnose import steps
from neutron_consistency.diagnose import walk
from neutron_consistency.diagnose.live import Live
from neutron_consistency.diagnose.steps import Step


class Diagnose(base.Lister[Step]):
    """Say why a floating IP or a port does not answer.

    It writes nothing.
    """

    columns = steps.KEYS

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            'kind', metavar='KIND', help=f'{" or ".join(path.KINDS)}.'
        )
        parser.add_argument(
            'resource',
            metavar='RESOURCE',
            help="A floating IP's address or id, or a port's name or id.",
        )
        parser.add_argument(
            '--protocol', help='Such as tcp, udp or icmp, which is a ping.'
        )
        parser.add_argument(
            '--port', metavar='NUMBER', help='The one that the packet is for.'
        )
        parser.add_argument(
            '--from',
            dest='source',
            metavar='ADDRESS',
            help='The address that sends the packet.',
        )

    def items(self, args: argparse.Namespace) -> list[Step]:
        sent = packet.parse(args.protocol, args.port, args.source)
        kind = path.parse_kind(args.kind)
        live = Live(self.cloud, self.command_line)
        id = self._id(kind, args.resource)
        found = walk.walk(self.cloud.db.read, kind, id, sent, live)
        if live.failure:
            self.tell(f'Could not check: {live.failure}')
            self.exit_code = base.FAILED
        elif any(step.state == steps.BROKEN for step in found):
            self.exit_code = base.FINDINGS_REMAIN
        if args.formatter:
            self.tell(walk.UNSEEN)
        return found

    def row(self, item: Step) -> dict[str, Any]:
        return item.public()

    def print_text(self, args: argparse.Namespace) -> None:
        found = self.items(args)
        width = max(len(step.name) for step in found)
        for step in found:
            self.print(f'{step.state:7}  {step.name:{width}}  {step.detail}')
        self.print(walk.UNSEEN)
        self.print('')
        broken = next((s for s in found if s.state == steps.BROKEN), None)
        if broken:
            fix = [f'Fix it with: {broken.command}'] if broken.command else []
            cause = broken.cause.summary
            self.print(
                f'The first broken step is {broken.name}. {cause}', *fix
            )
        elif unknown := [s.name for s in found if s.state == steps.UNKNOWN]:
            self.print(f'No step is broken. Unknown: {", ".join(unknown)}.')
        else:
            self.print('No step is broken.')

    def _id(self, kind: str, word: str) -> str:
        if kind == 'port':
            return self.filters.resource(kind, word, None)[0]
        try:
            return text.parse_uuid(word, 'floating IP')
        except exceptions.UsageError:
            address = text.parse_address(word)
        return self.cloud.db.ask(lookup.floating_ip, address)
