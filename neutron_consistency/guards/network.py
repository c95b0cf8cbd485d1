"""A network delete releases the id of every segment that goes with it.

Neutron releases the segments that its transaction's snapshot shows. One that
was created since is removed by the foreign key's cascade, and its VLAN or
tunnel id stays allocated for ever.
"""

from __future__ import annotations

from neutron_lib.callbacks import events
from neutron_lib.callbacks import resources
from oslo_db import exception as db_exc
from oslo_log import log as logging

from neutron_consistency.compat import callbacks
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import tables as t

LOG = logging.getLogger(__name__)


def install() -> None:
    callbacks.subscribe(
        _retry_for_new_segments,
        resources.NETWORK,
        events.PRECOMMIT_DELETE,
        callbacks.LATE,
    )


def _retry_for_new_segments(event: callbacks.Event) -> None:
    session, network_id = event.context.session, event.resource_id
    # The delete is about to take this lock anyway. It waits for a segment
    # create in flight, and holds off any later one.
    network = sql.select(t.networks.c.id).where(t.networks.c.id == network_id)
    session.execute(network.with_for_update()).fetchall()

    segments = sql.select(t.segments.c.id).where(
        t.segments.c.network_id == network_id
    )
    # A locking read sees past the snapshot.
    present = {row.id for row in session.execute(segments.with_for_update())}
    if not present:
        return
    unseen = present - {row.id for row in session.execute(segments)}
    if unseen:
        LOG.info(
            'Network delete %s: retrying, segment %s was added to network %s '
            'meanwhile',
            event.context.request_id,
            ', '.join(sorted(unseen)),
            network_id,
        )
        raise db_exc.RetryRequest(db_exc.DBDeadlock())
