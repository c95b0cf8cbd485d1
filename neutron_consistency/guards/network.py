"""A network delete releases the id of every segment that goes with it.

Neutron lists the network's segments, and releases those. One that the list
lacks, because it came later than the list or than the transaction's snapshot,
is removed by the foreign key's cascade, and its VLAN or tunnel id stays
allocated for ever.
"""

from __future__ import annotations

from neutron_lib.callbacks import events
from neutron_lib.callbacks import priority_group
from neutron_lib.callbacks import resources
from oslo_db import exception as db_exc
from oslo_log import log as logging

from neutron_consistency.compat import callbacks
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import tables as t

LOG = logging.getLogger(__name__)

_SEEN = 'neutron_consistency_seen_segments'


def install() -> None:
    for handler, priority in (
        (_note_segments, priority_group.PRIORITY_DEFAULT - 1),
        (_retry_for_new_segments, callbacks.LATE),
    ):
        callbacks.subscribe(
            handler, resources.NETWORK, events.PRECOMMIT_DELETE, priority
        )


def _note_segments(event: callbacks.Event) -> None:
    """Before Neutron lists them, so that it sees at least these."""
    session = event.context.session
    rows = session.execute(_segments(event.resource_id))
    session.info[_SEEN] = {row.id for row in rows}


def _retry_for_new_segments(event: callbacks.Event) -> None:
    session, network_id = event.context.session, event.resource_id
    # The delete is about to take this lock anyway. It waits for a segment
    # create in flight, and holds off any later one.
    network = sql.select(t.networks.c.id).where(t.networks.c.id == network_id)
    session.execute(network.with_for_update()).fetchall()

    # A locking read sees past the snapshot.
    present = session.execute(_segments(network_id).with_for_update())
    unseen = {row.id for row in present} - session.info.pop(_SEEN, set())
    if unseen:
        LOG.info(
            'Network delete %s: retrying, segment %s was added to network %s '
            'meanwhile',
            event.context.request_id,
            ', '.join(sorted(unseen)),
            network_id,
        )
        raise db_exc.RetryRequest(db_exc.DBDeadlock())


def _segments(network_id: str) -> sql.Query:
    return sql.select(t.segments.c.id).where(
        t.segments.c.network_id == network_id
    )
