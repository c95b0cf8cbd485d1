"""openstack network consistency blocker list"""

from __future__ import annotations

import argparse
from typing import Any

from osc_lib.command import command

from neutron_consistency.common import text
from neutron_consistency.osc import names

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


class ListBlocker(command.Lister):
    """List what blocks a delete, and the commands that clear the way"""

    app: Any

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
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> Any:
        resource = parsed_args.resource
        if parsed_args.kind.lower() == 'project':
            # Neutron does not ask Keystone.
            connection = self.app.client_manager.sdk_connection
            resource = names.resolve(
                connection, 'project', resource, self.log.warning
            )
        items = self.app.client_manager.consistency.blockers(
            resource_type=parsed_args.kind, resource_id=resource
        )
        columns = {**_COLUMNS, **(_LONG_COLUMNS if parsed_args.long else {})}
        rows = [
            [
                text.cell(item[key], parsed_args.formatter)
                for key in columns.values()
            ]
            for item in items
        ]
        return list(columns), rows
