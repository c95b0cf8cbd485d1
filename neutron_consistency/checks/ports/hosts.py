"""This module says whether a host exists, and whether it can bind a port."""

from __future__ import annotations

from neutron_consistency.checks.engine import base
from neutron_consistency.clients.ovn import chassis as ovn_chassis
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import agents
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import segments
from neutron_consistency.db.neutron import tables as t


def _can_see_all(scan: base.Scan) -> bool:
    """Return whether we read a record of every host that can bind ports."""
    is_blind = deployment.has_ovn(scan.conf) and not scan.cloud.ovn.is_enabled
    return deployment.knows_every_host(scan.conf) and not is_blind


def require_all(scan: base.Scan) -> None:
    """Skip a check unless a host without a record is gone."""
    if deployment.has_ovn(scan.conf):
        scan.require('ovn')
    if not deployment.knows_every_host(scan.conf):
        deployment.require_agent_on_every_host(scan.conf)


def is_known(scan: base.Scan, host: str) -> bool:
    """Return whether it has an agent or a chassis, in any domain."""

    def names() -> set[str]:
        found = scan.db.fetch(sql.select(t.agents.c.host).distinct())
        hosts = [row.host for row in found] + [c.host for c in _chassis(scan)]
        return set(map(_short, hosts))

    return _short(host) in scan.once('known hosts', names)


def trouble(scan: base.Scan, port: ports.Port, host: str) -> str | None:
    """Return why the host cannot bind the port, if we can see a reason."""
    its_agents = scan.db.ask(
        agents.find,
        scan.conf.agent_down_time,
        t.agents.c.host == host,
        t.agents.c.agent_type.in_(
            kind
            for driver, kind in agents.L2.items()
            if driver in scan.conf.ml2.mechanism_drivers
        ),
    )
    its_chassis = [each for each in _chassis(scan) if each.host == host]
    if not (its_agents or its_chassis):
        lacks = f'{host} has no L2 agent and no chassis'
        return lacks if _can_see_all(scan) else None
    alive = [agent for agent in its_agents if agent.is_alive]
    physnets = [
        {None, *each.physnets} for each in its_chassis if each.is_alive
    ]
    if not (alive or physnets):
        return agents.troubles(its_agents) or f'the chassis of {host} is dead'
    for segment in scan.db.ask(_usable_segments, port):
        if any(agent.reaches(segment) for agent in alive) or any(
            segment.physical_network in each for each in physnets
        ):
            return None
    return f"{host} reaches no segment that has the port's addresses"


def _usable_segments(
    db: sql.Connection, port: ports.Port
) -> list[segments.Segment]:
    """On a routed network, an address belongs to one segment."""
    query = sql.select(t.subnets.c.segment_id).where(
        t.subnets.c.id.in_(port.subnet_ids)
    )
    routed = {row.segment_id for row in db.execute(query)} - {None}
    every = segments.of_networks(db, [port.network_id])
    return [each for each in every if not routed or each.id in routed]


def _chassis(scan: base.Scan) -> list[ovn_chassis.Chassis]:
    client = scan.cloud.ovn
    if not client.is_enabled:
        return []
    return scan.once('all chassis', lambda: ovn_chassis.every(client))


def _short(host: str) -> str:
    return host.lower().partition('.')[0]
