"""openstack network consistency ..."""

from __future__ import annotations

import argparse
from typing import Any

from osc_lib.command import command

from neutron_consistency import constants
from neutron_consistency import status_view
from neutron_consistency import text

_COLUMNS = {
    'ID': 'id',
    'Check': 'check',
    'State': 'state',
    'Repair': 'repair',
    'Detail': 'detail',
}
_LONG_COLUMNS = {
    'Project': 'project_id',
    'Network': 'network_id',
    'Subnet': 'subnet_id',
    'Port': 'port_id',
    'IP Address': 'ip_address',
    'First Seen At': 'first_seen_at',
    'Reason': 'reason',
}
_PLACES = ('project', 'network', 'subnet', 'port')


class ListFinding(command.Lister):
    """List consistency findings"""

    app: Any

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.add_argument(
            '--check',
            action='append',
            metavar='<check>',
            type=text.parse_check_name,
            help='Only findings of this check (repeat for several)',
        )
        parser.add_argument(
            '--state',
            action='append',
            choices=constants.STATES,
            help='Only findings in this state (default: all but dismissed)',
        )
        for kind in _PLACES:
            parser.add_argument(
                f'--{kind}',
                metavar=f'<{kind}-id>',
                type=str.strip,
                help=f'Only findings of this {kind} (ID only)',
            )
        parser.add_argument(
            '--long', action='store_true', help='List additional fields'
        )
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> Any:
        audible = [s for s in constants.STATES if s != constants.DISMISSED]
        findings = self.app.client_manager.consistency.findings(
            check=parsed_args.check,
            state=parsed_args.state or audible,
            **{f'{kind}_id': getattr(parsed_args, kind) for kind in _PLACES},
        )
        columns = {**_COLUMNS, **(_LONG_COLUMNS if parsed_args.long else {})}
        rows = [[each[key] for key in columns.values()] for each in findings]
        return list(columns), rows


class ShowFinding(command.ShowOne):
    """Display a consistency finding"""

    app: Any

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.add_argument('finding', metavar='<finding>', help='Its ID')
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> Any:
        client = self.app.client_manager.consistency
        finding = client.finding(parsed_args.finding)
        finding.pop('tenant_id', None)
        return self.dict2columns(finding)


class SetFinding(command.Command):
    """Approve or dismiss a consistency finding"""

    app: Any

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.add_argument('finding', metavar='<finding>', help='Its ID')
        decision = parser.add_mutually_exclusive_group(required=True)
        for flag, state, help in (
            ('--approve', constants.APPROVED, 'Let the next pass repair it'),
            (
                '--dismiss',
                constants.DISMISSED,
                'Keep it quiet, never repair it',
            ),
        ):
            decision.add_argument(
                flag,
                dest='state',
                action='store_const',
                const=state,
                help=help,
            )
        parser.add_argument(
            '--reason',
            required=True,
            metavar='<reason>',
            help='For the journal',
        )
        parser.add_argument(
            '--action',
            choices=('unbind', 'delete'),
            help='What to do with an approved port that offers a choice',
        )
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        self.app.client_manager.consistency.decide(
            parsed_args.finding,
            state=parsed_args.state,
            reason=parsed_args.reason,
            action=parsed_args.action,
        )


class ShowStatus(command.ShowOne):
    """Display the last consistency scan, and the hosts that run the guards"""

    app: Any

    def take_action(self, parsed_args: argparse.Namespace) -> Any:
        return status_view.columns(
            self.app.client_manager.consistency.status()
        )
