"""This module has `openstack network consistency blocker list`."""

from __future__ import annotations

import argparse
from typing import Any, Iterator

from osc_lib.command import command

from neutron_consistency.common import terminal
from neutron_consistency.common import text
from neutron_consistency.osc import names
from neutron_consistency.osc import text_view

_COLUMNS = {
    'Role': 'role',
    'Resource Type': 'resource_type',
    'Resource ID': 'resource_id',
    'Name': 'name',
    'Project': 'project_id',
    'In Use': 'in_use',
    'Finding ID': 'finding_id',
    'Detail': 'detail',
    'Command': 'command',
}
_LONG_COLUMNS = {'Owner': 'owner', 'Created At': 'created_at'}


class ListBlocker(text_view.TextView, command.Lister):
    """List what blocks a delete, and the commands that clear the way"""

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.add_argument(
            'kind',
            metavar='<kind>',
            help='network, subnet, segment, router, security-group, port, '
            'project or host',
        )
        parser.add_argument(
            'resource', metavar='<resource>', help='Its name or ID'
        )
        parser.add_argument(
            '--long', action='store_true', help='List additional fields'
        )
        parser.add_argument(
            '--limit', metavar='<number>', help='List only so many items'
        )
        parser.add_argument(
            '--marker', metavar='<number>', help='Skip so many items first'
        )
        return parser

    def paragraphs(
        self, args: argparse.Namespace
    ) -> Iterator[list[terminal.Line]]:
        for item in self._items(args):
            heading = text.named(
                item['resource_type'], item['resource_id'] or '', item['name']
            )
            facts = {
                'Project': item['project_id'],
                'In use': item['in_use'] and 'yes',
                'Finding': item['finding_id'],
            }
            command = [
                terminal.ShellCommand(c) for c in [item['command']] if c
            ]
            yield [
                f'{item["role"]}: {heading}',
                item['detail'],
                *terminal.facts(facts),
                *command,
            ]

    def _items(self, parsed_args: argparse.Namespace) -> list[dict[str, Any]]:
        resource = parsed_args.resource
        if parsed_args.kind.lower() == 'project':
            # Neutron does not ask Keystone.
            connection = self.app.client_manager.sdk_connection
            resource = names.resolve(
                connection, 'project', resource, self.log.warning
            )
        return self.app.client_manager.consistency.blockers(
            resource_type=parsed_args.kind,
            resource_id=resource,
            limit=parsed_args.limit,
            marker=parsed_args.marker,
        )

    def take_action(self, parsed_args: argparse.Namespace) -> Any:
        items = self._items(parsed_args)
        columns = {**_COLUMNS, **(_LONG_COLUMNS if parsed_args.long else {})}
        return text_view.table(columns, items, parsed_args)
