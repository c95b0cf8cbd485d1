"""Writes to our tables that the worker would make up for.

So they have transactions of their own, and never fail Neutron.
"""

from __future__ import annotations

from typing import Any, Callable

from neutron_lib import context as n_context
from neutron_lib.callbacks import events
from neutron_lib.callbacks import resources
from neutron_lib.db import api as db_api
from oslo_log import log as logging

from neutron_consistency.compat import callbacks
from neutron_consistency.db.own import findings
from neutron_consistency.db.own import schema
from neutron_consistency.db.own import tables
from neutron_consistency.guards import own_table

LOG = logging.getLogger(__name__)


def if_migrated(write: Callable[..., None], *arguments: Any) -> None:
    context = n_context.get_admin_context()
    try:
        with db_api.CONTEXT_WRITER.using(context):
            db = context.session.connection()
            if schema.is_present(db):
                write(db, *arguments)
    except Exception as error:
        LOG.warning(
            'neutron-consistency could not update its tables: %s', error
        )


class SubnetFindings:
    """Closes a deleted subnet's findings. Having none costs one read."""

    def __init__(self) -> None:
        self._table = own_table.OwnTable(tables.findings, LOG.debug)
        self._with_findings: set[str] = set()

    def install(self) -> None:
        for handler, event in (
            (self._note, events.PRECOMMIT_DELETE),
            (self._close, events.AFTER_DELETE),
        ):
            callbacks.subscribe(
                handler, resources.SUBNET, event, callbacks.LATE
            )

    def _note(self, event: callbacks.Event) -> None:
        subnet_id = event.resource_id
        if self._table.run(event.context, findings.ending_with, subnet_id):
            self._with_findings.add(subnet_id)

    def _close(self, event: callbacks.Event) -> None:
        if event.resource_id in self._with_findings:
            self._with_findings.discard(event.resource_id)
            if_migrated(findings.close_for_subnet, event.resource_id)
