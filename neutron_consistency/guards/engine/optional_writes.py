"""Writes to our tables that the worker would make up for.

So they have transactions of their own, and never fail Neutron.
"""

from __future__ import annotations

import threading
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
from neutron_consistency.guards.engine import own_table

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


class _NetworkDelete(threading.local):
    """This thread's last one, over all of Neutron's retries."""

    request_id: str | None = None
    subnet_ids: frozenset[str] = frozenset()


class SubnetFindings:
    """Closes deleted subnets' findings. With none, a request reads once.

    After a network delete that fails halfway, the next scan closes them.
    """

    def __init__(self) -> None:
        self._table = own_table.OwnTable(tables.findings, LOG.debug)
        self._delete = _NetworkDelete()
        # By the subnet or network that is about to go.
        self._with_findings: dict[str, list[str]] = {}

    def install(self) -> None:
        network, subnet = resources.NETWORK, resources.SUBNET
        for handler, resource, event in (
            (self._before_network, network, events.BEFORE_DELETE),
            (self._with_subnet, subnet, events.PRECOMMIT_DELETE),
            (self._with_network, network, events.PRECOMMIT_DELETE),
            (self._close, subnet, events.AFTER_DELETE),
            (self._after_network, network, events.AFTER_DELETE),
        ):
            callbacks.subscribe(handler, resource, event, callbacks.LATE)

    def _before_network(self, event: callbacks.Event) -> None:
        if not self._deletes_network(event):
            self._delete.request_id = event.context.request_id
            self._delete.subnet_ids = frozenset()

    def _with_subnet(self, event: callbacks.Event) -> None:
        if self._deletes_network(event):
            self._delete.subnet_ids |= {event.resource_id}
        else:
            self._note(event, [event.resource_id])

    def _with_network(self, event: callbacks.Event) -> None:
        if self._deletes_network(event) and self._delete.subnet_ids:
            self._note(event, sorted(self._delete.subnet_ids))

    def _deletes_network(self, event: callbacks.Event) -> bool:
        return self._delete.request_id == event.context.request_id

    def _note(self, event: callbacks.Event, subnet_ids: list[str]) -> None:
        if self._table.run(event.context, findings.ending_with, *subnet_ids):
            self._with_findings[event.resource_id] = subnet_ids

    def _after_network(self, event: callbacks.Event) -> None:
        self._delete.request_id = None
        self._close(event)

    def _close(self, event: callbacks.Event) -> None:
        if subnet_ids := self._with_findings.pop(event.resource_id, None):
            if_migrated(findings.close_for_subnets, *subnet_ids)
