"""This module has the command `openstack network consistency diagnose`."""

from __future__ import annotations

import argparse
from typing import Any, Iterable, Sequence

from osc_lib.command import command

from neutron_consistency.common import diagnosis_text
from neutron_consistency.common import terminal
from neutron_consistency.common import text
from neutron_consistency.osc import text_view

_COLUMNS = {
    'Step': 'step',
    'State': 'state',
    'Resource ID': 'resource_id',
    'Detail': 'detail',
    'Command': 'command',
}


class Diagnose(text_view.TextView, command.Lister):
    """Say why a floating IP or a port does not answer"""

    app: Any

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        diagnosis_text.allow_any_order(parser)
        parser.add_argument(
            'kind',
            metavar='<kind>',
            help='floating-ip or port; or an address alone',
        )
        parser.add_argument(
            'resource',
            metavar='<resource>',
            nargs='?',
            help="A floating IP's address or ID, or a port's name or ID",
        )
        parser.add_argument(
            '--protocol',
            metavar='<protocol>',
            help='Such as tcp, udp or icmp, which is a ping',
        )
        parser.add_argument(
            '--port',
            metavar='<number>',
            help='The port number that the packet is for',
        )
        parser.add_argument(
            '--from',
            dest='source',
            metavar='<sender>',
            help="An address, or a port's name or ID, that sends the packet",
        )
        parser.add_argument(
            '--to',
            dest='destination',
            metavar='<receiver>',
            help='The same, for a packet that the resource sends',
        )
        return parser

    def _ask(self, parsed_args: argparse.Namespace) -> dict[str, Any]:
        kind, resource = diagnosis_text.subject_words(
            parsed_args.kind, parsed_args.resource
        )
        return self.app.client_manager.consistency.diagnosis(
            resource_type=kind,
            resource_id=resource,
            protocol=parsed_args.protocol,
            port=parsed_args.port,
            source=parsed_args.source,
            destination=parsed_args.destination,
        )

    def paragraphs(
        self, args: argparse.Namespace
    ) -> Iterable[Sequence[terminal.Line]]:
        subject = text.sentences(args.kind, args.resource)
        return diagnosis_text.paragraphs(self._ask(args), subject)

    def produce_output(self, *args: Any) -> Any:
        """End with the verdict. It goes to stderr, which no script parses."""
        code = super().produce_output(*args)
        self.app.stdout.flush()
        self.tell(self._body['unseen'])
        for lines in diagnosis_text.verdict(self._body):
            self.tell(*lines)
        return code

    def take_action(self, parsed_args: argparse.Namespace) -> Any:
        self._body = body = self._ask(parsed_args)
        rows = [
            [
                text.cell(step[key], parsed_args.formatter)
                for key in _COLUMNS.values()
            ]
            for step in body['consistency_diagnosis']
        ]
        return list(_COLUMNS), rows
