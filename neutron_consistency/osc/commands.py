"""These openstack commands show findings and the status, and decide."""

from __future__ import annotations

import argparse
import functools
import shlex
from typing import Any, Iterator

from osc_lib import exceptions as osc_exceptions
from osc_lib.command import command
from oslo_utils import timeutils

from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import finding_text
from neutron_consistency.common import status_view
from neutron_consistency.common import terminal
from neutron_consistency.common import text
from neutron_consistency.osc import names
from neutron_consistency.osc import text_view
from neutron_consistency.osc.directory import Directory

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
    'Resource Type': 'resource_type',
    'Resource ID': 'resource_id',
    'Braked': 'braked',
}
# In a terminal, `show` and `list --long` add these lines to a finding.
_HISTORY = {
    'First seen': 'first_seen_at',
    'Last seen': 'last_seen_at',
    'Action': 'action',
    'Braked': 'braked',
    'Decided by': 'decided_by',
    'Decided at': 'decided_at',
    'Reason': 'reason',
    'Dismissed until': 'dismissed_until',
}
_PLACES = ('project', 'network', 'subnet', 'port')


def _paragraphs(
    view: text_view.TextView, findings: list[dict[str, Any]], is_long: bool
) -> Iterator[list[terminal.Line]]:
    directory = Directory(view.app.client_manager, view.tell)
    directory.load(finding_text.keys(findings))
    for finding in findings:
        more = {label: finding.get(key) for label, key in _HISTORY.items()}
        more['Actions'] = ', '.join(finding['actions'])
        body = finding_text.body(
            finding, directory, None, more if is_long else {}
        )
        yield [finding_text.heading(finding), *body]


class ListFinding(text_view.TextView, command.Lister):
    """List consistency findings"""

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
                metavar=f'<{kind}>',
                help=f'Only findings of this {kind} (name or ID)',
            )
        parser.add_argument(
            '--resource-type',
            metavar='<type>',
            help='Only findings of this type of resource, such as router',
        )
        parser.add_argument(
            '--resource-id',
            metavar='<id>',
            help='Only findings of this resource',
        )
        parser.add_argument(
            '--long', action='store_true', help='List additional fields'
        )
        return parser

    def run(self, parsed_args: argparse.Namespace) -> int:
        try:
            return super().run(parsed_args)
        except exceptions.UsageError as error:
            self.tell(str(error))
            return 2

    def paragraphs(
        self, args: argparse.Namespace
    ) -> Iterator[list[terminal.Line]]:
        return _paragraphs(self, list(self._findings(args)), args.long)

    def take_action(self, parsed_args: argparse.Namespace) -> Any:
        args = parsed_args
        columns = {**_COLUMNS, **(_LONG_COLUMNS if args.long else {})}
        return text_view.table(columns, self._findings(args), args)

    def _findings(self, args: argparse.Namespace) -> Iterator[dict[str, Any]]:
        clients = self.app.client_manager
        places: dict[str, str] = {}
        for kind in _PLACES:
            if (word := vars(args)[kind]) is not None:
                places[f'{kind}_id'] = names.resolve(
                    clients.sdk_connection,
                    kind,
                    word,
                    self.tell,
                    places.get('project_id'),
                )
        if args.check:
            self._require_checks(args.check)
        listed = [s for s in constants.STATES if s != constants.DISMISSED]
        return clients.consistency.findings(
            check=args.check,
            state=args.state or listed,
            resource_type=args.resource_type,
            resource_id=args.resource_id,
            **places,
        )

    def _require_checks(self, wanted: list[str]) -> None:
        try:
            status = self.app.client_manager.consistency.status()
        except osc_exceptions.CommandError:
            return  # The policy may allow the list and forbid the status.
        known = [each['check'] for each in status['checks']]
        for name in set(wanted) - set(known):
            raise exceptions.UsageError(
                f'No check is called {name}. The checks are: '
                f'{", ".join(known)}.'
            )


class ShowFinding(text_view.TextView, command.ShowOne):
    """Display a consistency finding"""

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.add_argument('finding', metavar='<finding>', help='Its ID')
        return parser

    def paragraphs(
        self, args: argparse.Namespace
    ) -> Iterator[list[terminal.Line]]:
        finding = self.app.client_manager.consistency.finding(args.finding)
        return _paragraphs(self, [finding], is_long=True)

    def take_action(self, parsed_args: argparse.Namespace) -> Any:
        client = self.app.client_manager.consistency
        finding = client.finding(parsed_args.finding)
        finding.pop('tenant_id', None)
        formatter = parsed_args.formatter
        return self.dict2columns(
            {k: text.cell(v, formatter) for k, v in finding.items()}
        )


class SetFinding(command.Command):
    """Approve or dismiss a consistency finding"""

    app: Any

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.add_argument('finding', metavar='<finding>', help='Its ID')
        decision = parser.add_mutually_exclusive_group(required=True)
        add = functools.partial(
            decision.add_argument, dest='state', action='store_const'
        )
        add(
            '--approve',
            const=constants.APPROVED,
            help='Let the next pass repair it',
        )
        add(
            '--dismiss',
            const=constants.DISMISSED,
            help='Stop listing it, and do not repair it',
        )
        parser.add_argument(
            '--reason',
            required=True,
            metavar='<reason>',
            help='For the journal',
        )
        parser.add_argument(
            '--action',
            metavar='<action>',
            help='What to do with an approved finding that offers a choice, '
            'such as unbind or delete',
        )
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        self.app.client_manager.consistency.decide(
            parsed_args.finding,
            state=parsed_args.state,
            reason=parsed_args.reason,
            action=parsed_args.action,
        )


class ShowStatus(text_view.TextView, command.ShowOne):
    """Display the last consistency scan and the guarded hosts"""

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.add_argument(
            '--long',
            action='store_true',
            help='In a terminal, also show each check and host',
        )
        return parser

    def paragraphs(
        self, args: argparse.Namespace
    ) -> Iterator[status_view.Paragraph]:
        # The client does not know the scan interval, so it allows the longest.
        view = status_view.Text(
            self.app.client_manager.consistency.status(),
            timeutils.utcnow() - status_view.longest_pause(0),
            lambda *words: terminal.ShellCommand(
                shlex.join(['neutron-consistency', *words])
            ),
        )
        return view.paragraphs(args.long)

    def take_action(self, parsed_args: argparse.Namespace) -> Any:
        return status_view.columns(
            self.app.client_manager.consistency.status()
        )
