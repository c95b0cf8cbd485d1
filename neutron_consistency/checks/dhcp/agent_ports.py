"""A network has one DHCP port for each of its agents, and no other."""

from __future__ import annotations

import datetime
import functools
from typing import Iterator
import uuid

import sqlalchemy as sa

from neutron_consistency.actions import ports as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.common import commands
from neutron_consistency.common import constants
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

_NETWORKS_PER_PAGE = 500
_SERVES_DHCP = t.subnets.c.enable_dhcp == sa.true()
_DEVICES = sql.select(t.ports.c.network_id, t.ports.c.device_id).where(
    ports.IS_DHCP
)
IS_STRANDED = sa.and_(
    ~ports.has(t.addresses.c.port_id),
    ~sql.exists(
        t.subnets, t.subnets.c.network_id == t.ports.c.network_id, _SERVES_DHCP
    ),
)


@functools.lru_cache(maxsize=4096)
def _id_of(host: str) -> str:
    return str(uuid.uuid5(uuid.NAMESPACE_DNS, host.split('.')[0]))


def is_port_of(host: str, network_id: str, device_id: str) -> bool:
    """Return whether the host's DHCP agent would give its port this device_id.

    New releases append the segmentation id.
    """
    return device_id.startswith(f'dhcp{_id_of(host)}-{network_id}')


def _schedule(*columns: sql.Column) -> sql.Query:
    return sql.select(t.dhcp_schedule.c.network_id, *columns).where(
        t.agents.c.id == t.dhcp_schedule.c.dhcp_agent_id
    )


def scheduled_hosts(
    db: sql.Connection, network_ids: set[str]
) -> dict[str, list[str]]:
    """The hosts of each network's agents, alive or not."""
    query = _schedule(t.agents.c.host)
    found = paging.among(db, query, t.dhcp_schedule.c.network_id, network_ids)
    return paging.grouped((row.network_id, row.host) for row in found)


class StrandedPort(base.PortCheck):
    """A DHCP port has a subnet to serve."""

    name = 'dhcp-stranded-port'
    finds_unused_ports = True

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        for port in scan.ports(ports.IS_DHCP_AGENTS, IS_STRANDED):
            yield self.port_finding(
                scan,
                port,
                f'DHCP port {port.id} has no address, and its network '
                f'{port.network_id} has no DHCP subnet.',
                actions.DeletePort(port),
            )


class SurplusPort(base.PortCheck):
    """A reserved DHCP port waits for an agent that needs it."""

    name = 'dhcp-surplus-port'
    finds_unused_ports = True

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        for port in scan.ports(
            ports.IS_DHCP, t.ports.c.device_id == terms.RESERVED_DHCP
        ):
            if scan.db.ask(self._is_surplus, port):
                yield self.port_finding(
                    scan,
                    port,
                    f'DHCP port {port.id} is reserved, but each agent of '
                    f'network {port.network_id} has its own port.',
                    actions.DeletePort(port),
                    repair_class=constants.APPROVAL,
                )

    def _is_surplus(self, db: sql.Connection, port: ports.Port) -> bool:
        network_id = port.network_id
        hosts = scheduled_hosts(db, {network_id})[network_id]
        siblings = ports.find(
            db, ports.IS_DHCP, t.ports.c.network_id == network_id
        )
        owned = [
            [p for p in siblings if is_port_of(host, network_id, p.device_id)]
            for host in hosts
        ]
        if not owned or not all(owned):
            return False
        # On a routed network, it may wait for its own segment's agent.
        served = {
            a.subnet_id for own in owned for p in own for a in p.addresses
        }
        unserved = {a.subnet_id for a in port.addresses} - served
        query = sql.select(t.subnets.c.id).where(
            t.subnets.c.network_id == network_id,
            t.subnets.c.segment_id.isnot(None),
        )
        return not any(row.id in unserved for row in db.execute(query))


class MissingPort(base.Check):
    """A live agent has a port on each network that it serves."""

    name = 'dhcp-missing-port'
    resource_type = 'network'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        query = self._serving_agents(scan)
        key = t.dhcp_schedule.c.network_id
        for page in scan.pages(key, _NETWORKS_PER_PAGE):
            with scan.db.read() as db:
                agents = db.execute(query.where(page)).fetchall()
                ids = {agent.network_id for agent in agents}
                found = paging.among(db, _DEVICES, t.ports.c.network_id, ids)
                devices = paging.grouped((row[0], row[1]) for row in found)
            for agent in agents:
                if not any(
                    is_port_of(agent.host, agent.network_id, device_id)
                    for device_id in devices[agent.network_id]
                ):
                    yield self._report(agent)

    def _serving_agents(self, scan: base.Scan) -> sql.Query:
        down_time = datetime.timedelta(seconds=scan.conf.agent_down_time)
        reachable = sa.or_(
            t.subnets.c.segment_id.is_(None),
            sql.exists(
                t.segment_hosts,
                t.segment_hosts.c.segment_id == t.subnets.c.segment_id,
                t.segment_hosts.c.host == t.agents.c.host,
            ),
        )
        return _schedule(
            t.agents.c.id,
            t.agents.c.host,
            t.networks.c.name,
            t.networks.c.project_id,
        ).where(
            t.networks.c.id == t.dhcp_schedule.c.network_id,
            t.networks.c.admin_state_up == sa.true(),
            t.agents.c.admin_state_up == sa.true(),
            t.agents.c.heartbeat_timestamp > scan.db.now() - down_time,
            sql.exists(
                t.subnets,
                t.subnets.c.network_id == t.networks.c.id,
                _SERVES_DHCP,
                reachable,
            ),
        )

    def _report(self, agent: sql.Row) -> Finding:
        ids = agent.id, agent.network_id
        remove = commands.REMOVE_FROM_DHCP_AGENT(*ids)
        reschedule = remove.then(commands.ADD_TO_DHCP_AGENT(*ids))
        return self.finding(
            (agent.network_id, agent.id),
            f'The DHCP agent on {agent.host} serves '
            f'{text.named("network", agent.network_id, agent.name)} but has '
            'no port there, so its address may go to someone else. Schedule '
            f'the network again with: {reschedule}',
            resource_id=agent.network_id,
            project_id=agent.project_id,
            network_id=agent.network_id,
            row=agent.id,
            touches=[agent.id],
            commands=[reschedule],
        )
