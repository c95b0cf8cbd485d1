"""openstack network consistency diagnose"""

from __future__ import annotations

import argparse
from typing import Any

from osc_lib.command import command

from neutron_consistency.common import text

_COLUMNS = {
    'Step': 'step',
    'State': 'state',
    'Resource ID': 'resource_id',
    'Detail': 'detail',
    'Command': 'command',
}


class Diagnose(command.Lister):
    """Say why a floating IP or a port does not answer"""

    app: Any

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.add_argument(
            'kind', metavar='<kind>', help='floating-ip or port'
        )
        parser.add_argument(
            'resource',
            metavar='<resource>',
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
            metavar='<address>',
            help='The address that sends the packet',
        )
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> Any:
        body = self.app.client_manager.consistency.diagnosis(
            resource_type=parsed_args.kind,
            resource_id=parsed_args.resource,
            protocol=parsed_args.protocol,
            port=parsed_args.port,
            source=parsed_args.source,
        )
        self.log.warning(text.printable(body['unseen']))
        rows = [
            [
                text.cell(step[key], parsed_args.formatter)
                for key in _COLUMNS.values()
            ]
            for step in body['consistency_diagnosis']
        ]
        return list(_COLUMNS), rows
