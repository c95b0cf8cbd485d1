"""A segment takes its DHCP ports with it; a refused delete changes nothing.

Every subscriber of an event runs even after one has refused, and ML2's
deletes DHCP ports regardless. So it is unsubscribed, and called from here.
Nothing is remembered from the subnet's delete: it reached another worker.
"""

from __future__ import annotations

from typing import Any, Callable

from neutron_lib import exceptions as n_exc
from neutron_lib.db import api as db_api
from oslo_log import log as logging
import sqlalchemy as sa

from neutron_consistency.actions import port_gate
from neutron_consistency.compat import callbacks
from neutron_consistency.compat import ml2
from neutron_consistency.compat import seams
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.guards.engine import guard

LOG = logging.getLogger(__name__)

# ML2 itself deletes bound DHCP ports from Neutron 18 on, whatever their host.
_BOUND = {port_gate.Sign.BINDING, port_gate.Sign.STATUS}


class SegmentGuard(guard.Guard):
    name, option = 'segment-delete', 'guard_segment_delete'
    is_required = True
    calls = (ml2.AUTO_DELETED_OWNERS, *seams.public(seams.CORE, 'delete_port'))

    @guard.at(ml2.SEGMENT_CHECK)
    def _before_delete(
        self, ml2_check: Callable[..., None], event: callbacks.Event
    ) -> None:
        if ml2.is_for_network_delete(event.payload):
            # This is inside a transaction, where delete_port is forbidden.
            return
        context, segment_id = event.context.elevated(), event.resource_id
        with db_api.CONTEXT_WRITER.using(context):
            db = context.session.connection()
            bound = _bound_ports(db, segment_id)
            are_agents = _are_all_agents(db, bound)
            has_subnet = _has_subnet(db, segment_id)

        owners = ml2.auto_deleted_owners()
        in_use = any(port.device_owner not in owners for port in bound)
        if has_subnet and not in_use:
            return  # The segments plugin will refuse the delete.
        if not in_use and are_agents:
            for port in bound:
                self._delete(context, segment_id, port.id)
        # Any refusal is in Neutron's own words.
        ml2_check(event)
        if self._server.conf.consistency.delete_unbound_dhcp_ports:
            self._delete_stranded(
                context, segment_id, event.state['network_id']
            )

    def _delete_stranded(
        self, context: Any, segment_id: str, network_id: str
    ) -> None:
        with db_api.CONTEXT_WRITER.using(context):
            stranded = _stranded_dhcp_ports(
                context.session.connection(), network_id
            )
        for port_id in stranded:
            try:
                self._delete(context, segment_id, port_id)
            except Exception as error:
                # Stock Neutron would delete the segment, so we must too.
                LOG.error(
                    'Segment delete %s: could not delete DHCP port %s with '
                    'segment %s: %s',
                    context.request_id,
                    port_id,
                    segment_id,
                    error,
                )

    def _delete(self, context: Any, segment_id: str, port_id: str) -> None:
        try:
            self._core.delete_port(context, port_id)
        except n_exc.PortNotFound:
            return  # Its agent was quicker.
        LOG.info(
            'Segment delete %s: deleted DHCP port %s with segment %s',
            context.request_id,
            port_id,
            segment_id,
        )


def _bound_ports(db: sql.Connection, segment_id: str) -> list[sql.Row]:
    query = sql.select(
        t.ports.c.id,
        t.ports.c.device_owner,
        ports.IS_DHCP_AGENTS.label('is_agents'),
    ).where(
        sa.and_(
            t.levels.c.segment_id == segment_id,
            t.levels.c.port_id == t.ports.c.id,
        )
    )
    return list(db.execute(query.distinct()))


def _are_all_agents(db: sql.Connection, bound: list[sql.Row]) -> bool:
    if not all(port.is_agents for port in bound):
        return False
    facts = port_gate.facts(db, [port.id for port in bound])
    return all(port.passes(_BOUND) for port in facts.values())


def _stranded_dhcp_ports(db: sql.Connection, network_id: str) -> list[str]:
    query = sql.select(t.ports.c.id).where(
        sa.and_(
            t.ports.c.network_id == network_id,
            ports.IS_DHCP_AGENTS,
            ~ports.has(t.addresses.c.port_id),
            ~ports.has(t.levels.c.port_id),
        )
    )
    facts = port_gate.facts(db, [row.id for row in db.execute(query)])
    return [id for id, port in facts.items() if port.passes()]


def _has_subnet(db: sql.Connection, segment_id: str) -> bool:
    query = sql.select(t.subnets.c.id).where(
        t.subnets.c.segment_id == segment_id
    )
    return db.execute(query.limit(1)).first() is not None
