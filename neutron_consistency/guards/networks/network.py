"""A network delete releases the id of every segment that goes with it.

Neutron lists the network's segments, and releases those. One that the list
lacks, because it came later than the list or than the transaction's snapshot,
is removed by the foreign key's cascade, and its VLAN or tunnel id stays
allocated for ever.
"""

from __future__ import annotations

import threading

from neutron_lib.callbacks import events
from neutron_lib.callbacks import resources
from oslo_db import exception as db_exc
from oslo_log import log as logging

from neutron_consistency.compat import callbacks
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import networks
from neutron_consistency.db.neutron import tables as t

LOG = logging.getLogger(__name__)


class _Retried(threading.local):
    """The segments for which this thread's request has been retried."""

    request_id: str | None = None
    segments: frozenset[str] = frozenset()


_retried = _Retried()


def install() -> None:
    callbacks.subscribe(
        _retry_for_new_segments,
        resources.NETWORK,
        events.PRECOMMIT_DELETE,
        callbacks.LATE,
    )


def _retry_for_new_segments(event: callbacks.Event) -> None:
    """By now Neutron has deleted each segment that it saw."""
    context, network_id = event.context, event.resource_id
    # The delete is about to take this lock anyway. It waits for a segment
    # create in flight, and holds off any later one.
    networks.lock(context.session, network_id)

    # A locking read sees past the snapshot.
    query = sql.select(t.segments.c.id).where(
        t.segments.c.network_id == network_id
    )
    left = {row.id for row in context.session.execute(query.with_for_update())}
    if _retried.request_id != context.request_id:
        _retried.request_id, _retried.segments = (
            context.request_id,
            frozenset(),
        )
    # One that is still there after a retry stays for another reason.
    if unseen := left - _retried.segments:
        _retried.segments |= unseen
        LOG.info(
            'Network delete %s: retrying, segment %s was added to network %s '
            'meanwhile',
            context.request_id,
            ', '.join(sorted(unseen)),
            network_id,
        )
        raise db_exc.RetryRequest(db_exc.DBDeadlock())
