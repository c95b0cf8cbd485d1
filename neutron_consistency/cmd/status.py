"""The status command."""

from __future__ import annotations

import argparse
from typing import Any

from cliff import show

from neutron_consistency.cmd import base
from neutron_consistency.common import exceptions
from neutron_consistency.common import status_view
from neutron_consistency.db.own import schema
from neutron_consistency.reconciler import status


class Status(base.Command, show.ShowOne):
    """Show the schema, the last scan, the findings and the guarded hosts."""

    def take_action(self, args: argparse.Namespace) -> Any:
        report = self.cloud.db.ask(status.read)
        if report['schema'] == schema.MISSING:
            self.tell(exceptions.SchemaMissing())
            self.exit_code = base.FAILED
        elif report['schema'] == schema.OUTDATED:
            self.tell(exceptions.SchemaOutdated('Some of what is new'))
        base.require_columns(args, report)
        return status_view.columns(report)
