"""An agent's DHCP port is on a network that the agent is scheduled to."""

from __future__ import annotations

from typing import Iterator

import sqlalchemy as sa

from neutron_consistency.actions import ports as actions
from neutron_consistency.checks.dhcp import agent_ports
from neutron_consistency.checks.engine import base
from neutron_consistency.common import constants
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

# A device_id begins with "dhcp", a UUID for the host, and the network's id.
_NETWORK_IN_ID = sa.func.substr(t.ports.c.device_id, len('dhcp-') + 37, 36)
_IS_AN_AGENTS = sa.and_(
    ports.IS_DHCP,
    t.ports.c.device_id.like('dhcp%'),
    t.ports.c.network_id == _NETWORK_IN_ID,
)


class OrphanPort(base.PortCheck):
    name = 'dhcp-orphan-port'
    finds_unused_ports = True

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        # Another core plugin may make such ports, and schedule nothing.
        deployment.require_ml2(scan.conf)
        query = sql.select(
            t.ports.c.id, t.ports.c.network_id, t.ports.c.device_id
        ).where(_IS_AN_AGENTS)
        for page in scan.port_pages():
            with scan.db.read() as db:
                candidates = db.execute(query.where(page)).fetchall()
                hosts = agent_ports.scheduled_hosts(
                    db, {c.network_id for c in candidates}
                )
                suspects = (
                    id
                    for id, network_id, device_id in candidates
                    if not any(
                        agent_ports.is_port_of(host, network_id, device_id)
                        for host in hosts[network_id]
                    )
                )
                orphans = [
                    (port, ports.active_host(ports.bindings(db, port.id)))
                    for ids in paging.batches(suspects)
                    for port in ports.find(
                        db, t.ports.c.id.in_(ids), ~agent_ports.IS_STRANDED
                    )
                ]
            for port, host in orphans:
                # MySQL keeps an agent's row when its name changes only in
                # case, but the id of its ports changes.
                serving = {each.lower() for each in hosts[port.network_id]}
                if host.lower() not in serving:
                    yield self._report(scan, port, host, bool(serving))

    def _report(
        self, scan: base.Scan, port: ports.Port, host: str, is_served: bool
    ) -> Finding:
        agent = f'an agent on {host}' if host else 'an agent'
        return self.port_finding(
            scan,
            port,
            text.sentences(
                f'DHCP port {port.id} belongs to {agent} that was removed, or '
                f'is no longer scheduled to network {port.network_id}. No '
                'other agent will take it over.',
                None if is_served else 'The network has no DHCP agent now.',
            ),
            actions.DeletePort(port),
            repair_class=constants.APPROVAL,
        )
