"""A request may fail to make these writes, since the worker makes them too.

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
from neutron_consistency.guards.engine import guard
from neutron_consistency.guards.engine import own_table
from neutron_consistency.guards.engine import request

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


class _NetworkDelete:
    """This is one network delete, over all of Neutron's retries."""

    is_running = False
    subnet_ids: frozenset[str] = frozenset()


class SubnetFindings(guard.Guard):
    """This closes a deleted subnet's findings.

    If it has none, that costs one read.

    After a network delete that fails halfway, the next scan closes them.
    """

    def __init__(self, server: guard.Server) -> None:
        super().__init__(server)
        self._table = own_table.OwnTable(tables.findings, LOG.debug)
        # The key is the id of the subnet or network that is about to go.
        self._with_findings: dict[str, list[str]] = {}

    @guard.on(resources.NETWORK, events.BEFORE_DELETE, callbacks.LATE)
    def _before_network(self, event: callbacks.Event) -> None:
        request.state_of(event.context, _NetworkDelete).is_running = True

    @guard.on(resources.SUBNET, events.PRECOMMIT_DELETE, callbacks.LATE)
    def _with_subnet(self, event: callbacks.Event) -> None:
        delete = request.state_of(event.context, _NetworkDelete)
        if delete.is_running:
            delete.subnet_ids |= {event.resource_id}
        else:
            self._note(event, [event.resource_id])

    @guard.on(resources.NETWORK, events.PRECOMMIT_DELETE, callbacks.LATE)
    def _with_network(self, event: callbacks.Event) -> None:
        if ids := request.state_of(event.context, _NetworkDelete).subnet_ids:
            self._note(event, sorted(ids))

    def _note(self, event: callbacks.Event, subnet_ids: list[str]) -> None:
        if self._table.run(event.context, findings.ending_with, *subnet_ids):
            self._with_findings[event.resource_id] = subnet_ids

    @guard.on(resources.NETWORK, events.AFTER_DELETE, callbacks.LATE)
    def _after_network(self, event: callbacks.Event) -> None:
        delete = request.state_of(event.context, _NetworkDelete)
        delete.is_running, delete.subnet_ids = False, frozenset()
        self._close(event)

    @guard.on(resources.SUBNET, events.AFTER_DELETE, callbacks.LATE)
    def _close(self, event: callbacks.Event) -> None:
        if subnet_ids := self._with_findings.pop(event.resource_id, None):
            if_migrated(findings.close_for_subnets, *subnet_ids)
