"""A network delete releases the id of every segment that goes with it.

Neutron lists the network's segments, and releases those. One that the list
lacks, because it came later than the list or than the transaction's snapshot,
is removed by the foreign key's cascade, and its VLAN or tunnel id stays
allocated for ever.
"""

from __future__ import annotations

from neutron_lib.callbacks import events
from neutron_lib.callbacks import resources
from oslo_db import exception as db_exc
from oslo_log import log as logging

from neutron_consistency.compat import callbacks
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import networks
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.guards.engine import guard
from neutron_consistency.guards.engine import request

LOG = logging.getLogger(__name__)


class _Delete:
    retried_for: frozenset[str] = frozenset()


class NetworkGuard(guard.Guard):
    name, option = 'network-delete', 'guard_network_delete'
    is_required = True

    @guard.on(resources.NETWORK, events.PRECOMMIT_DELETE, callbacks.LATE)
    def _retry_for_new_segments(self, event: callbacks.Event) -> None:
        """Have Neutron retry the delete if it has missed a new segment."""
        context, network_id = event.context, event.resource_id
        # The delete is about to take this lock anyway. It waits for a segment
        # create in flight, and holds off any later one.
        networks.lock(context.session, network_id)

        # A locking read sees past the snapshot.
        query = sql.select(t.segments.c.id).where(
            t.segments.c.network_id == network_id
        )
        left = context.session.execute(query.with_for_update())
        delete = request.state_of(context, _Delete)
        # One that is still there after a retry stays for another reason.
        if unseen := {row.id for row in left} - delete.retried_for:
            delete.retried_for |= unseen
            LOG.info(
                'Network delete %s: retrying, segment %s was added to network '
                '%s meanwhile',
                context.request_id,
                ', '.join(sorted(unseen)),
                network_id,
            )
            raise db_exc.RetryRequest(db_exc.DBDeadlock())
