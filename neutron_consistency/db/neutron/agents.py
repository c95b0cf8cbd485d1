"""This module reads Neutron's agents, and says whether they work."""

from __future__ import annotations

import datetime
import json
from typing import Any, NamedTuple

from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.neutron.segments import Segment

L3, DHCP, METADATA = 'L3 agent', 'DHCP agent', 'Metadata agent'
# Each mechanism driver binds ports for one type of agent.
L2 = {
    'linuxbridge': 'Linux bridge agent',
    'macvtap': 'Macvtap agent',
    'openvswitch': 'Open vSwitch agent',
    'sriovnicswitch': 'NIC Switch agent',
}
_MAPPINGS = ('bridge_mappings', 'device_mappings', 'interface_mappings')
_MOST_SHOWN = 3


class Agent(NamedTuple):
    id: str
    type: str
    host: str
    is_enabled: bool
    heard_at: datetime.datetime
    is_alive: bool
    zone: str | None
    settings: dict[str, Any]

    @property
    def works(self) -> bool:
        return self.is_alive and self.is_enabled

    @property
    def mode(self) -> str:
        return self.settings.get('agent_mode', 'legacy')

    @property
    def trouble(self) -> str:
        if self.is_alive:
            return f'the {self.type} on {self.host} is disabled'
        since = text.timestamp(self.heard_at)
        return f'the {self.type} on {self.host} is dead since {since}'

    def reaches(self, segment: Segment) -> bool:
        if physnet := segment.physical_network:
            return any(physnet in self.settings.get(k, ()) for k in _MAPPINGS)
        types = ('local', *self.settings.get('tunnel_types', ()))
        return segment.network_type in types


def find(
    db: sql.Connection, down_time: int, *conditions: sql.Condition
) -> list[Agent]:
    since = clock.now(db) - datetime.timedelta(seconds=down_time)
    query = sql.select(t.agents).where(*conditions).order_by(t.agents.c.host)
    return [
        Agent(
            row.id,
            row.agent_type,
            row.host,
            row.admin_state_up,
            row.heartbeat_timestamp,
            row.heartbeat_timestamp > since,
            row.availability_zone,
            json.loads(row.configurations or '{}'),
        )
        for row in db.execute(query)
    ]


def hosting_router(router_id: str) -> sql.Condition:
    """Return the condition for the agents that the router is scheduled to."""
    row = t.l3_schedule.c
    return (row.router_id == router_id) & (row.l3_agent_id == t.agents.c.id)


def troubles(found: list[Agent]) -> str:
    return text.listed([agent.trouble for agent in found], _MOST_SHOWN)


def hosts(found: list[Agent]) -> str:
    return text.listed([agent.host for agent in found], _MOST_SHOWN)


def in_zones(found: list[Agent], hints: str | None) -> list[Agent]:
    """Return the agents that fit a resource's availability_zone_hints."""
    zones = json.loads(hints or '[]')
    return [agent for agent in found if not zones or agent.zone in zones]


def on_network(
    db: sql.Connection, found: list[Agent], network_id: str
) -> list[Agent]:
    """Return the agents whose host has the network, if Neutron knows any."""
    query = sql.select(t.segment_hosts.c.host).where(
        t.segment_hosts.c.segment_id == t.segments.c.id,
        t.segments.c.network_id == network_id,
    )
    mapped = {row.host for row in db.execute(query)}
    return [agent for agent in found if not mapped or agent.host in mapped]
