"""Neutron's agents, as the steps need them."""

from __future__ import annotations

import datetime
import json
from typing import Any, NamedTuple

from oslo_config import cfg

from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db.neutron import tables as t

L3, DHCP, METADATA = 'L3 agent', 'DHCP agent', 'Metadata agent'
# By the mechanism driver that binds ports for each.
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

    def reaches(self, segment: sql.Row) -> bool:
        if physnet := segment.physical_network:
            return any(physnet in self.settings.get(k, ()) for k in _MAPPINGS)
        types = ('local', *self.settings.get('tunnel_types', ()))
        return segment.network_type in types


def find(
    db: sql.Connection, conf: cfg.ConfigOpts, *conditions: sql.Condition
) -> list[Agent]:
    since = clock.now(db) - datetime.timedelta(seconds=conf.agent_down_time)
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


def on_hosts(
    db: sql.Connection, conf: cfg.ConfigOpts, type: str, *hosts: str
) -> list[Agent]:
    here = t.agents.c.host.in_(hosts)
    return find(db, conf, t.agents.c.agent_type == type, here)


def troubles(found: list[Agent]) -> str:
    return text.listed([agent.trouble for agent in found], _MOST_SHOWN)


def hosts(found: list[Agent]) -> str:
    return text.listed([agent.host for agent in found], _MOST_SHOWN)


def in_zones(found: list[Agent], hints: str | None) -> list[Agent]:
    """:param hints: a resource's availability_zone_hints, as stored."""
    zones = json.loads(hints or '[]')
    return [agent for agent in found if not zones or agent.zone in zones]


def beside(
    db: sql.Connection, found: list[Agent], network_id: str
) -> list[Agent]:
    """Those whose host has the network; all, if no host is known to."""
    query = sql.select(t.segment_hosts.c.host).where(
        t.segment_hosts.c.segment_id == t.segments.c.id,
        t.segments.c.network_id == network_id,
    )
    mapped = {row.host for row in db.execute(query)}
    return [agent for agent in found if not mapped or agent.host in mapped]
