"""What is still on a host, and the commands that retire it."""

from __future__ import annotations

import datetime

from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.explain import records
from neutron_consistency.explain import users
from neutron_consistency.explain.steps import Steps
from neutron_consistency.explain.steps import openstack


def clear(steps: Steps, host: str, now: datetime.datetime) -> None:
    for binding in steps.reader.find(t.bindings.c.host, host):
        _binding(steps, binding)
    for binding in steps.reader.find(t.distributed_bindings.c.host, host):
        steps.automatic(
            'port',
            binding.parent(t.ports, 'port_id'),
            'It is an interface of a distributed router. Neutron unbinds it '
            "when the host's last port behind that router goes.",
        )
    down_time = datetime.timedelta(seconds=steps.conf.agent_down_time)
    for agent in steps.reader.find(t.agents.c.host, host):
        _agent(steps, agent, agent.heartbeat_timestamp > now - down_time)
    for mapping in steps.reader.find(t.segment_hosts.c.host, host):
        what = 'The host is mapped to this segment.'
        steps.inform('segment', mapping.segment_id, None, what)
    for kind, table in t.tunnel_endpoints.items():
        for endpoint in steps.reader.find(table.c.host, host):
            what = f'The host has this {kind} endpoint.'
            steps.inform('tunnel-endpoint', endpoint.ip_address, kind, what)


def _binding(steps: Steps, binding: records.Record) -> None:
    port = binding.parent(t.ports, 'port_id')
    found = users.leftover(steps, port)
    if binding.status != terms.ACTIVE:
        detail = 'It has an inactive binding here, as during a migration.'
        found = next(iter(steps.findings('port', port.id)), None)
        if found:
            steps.block_on('port', port, detail, found)
        else:
            steps.block('port', port, detail, None, in_use=True)
    elif found:
        steps.block_on('port', port, 'It is bound to the host.', found)
    elif port.device_owner.startswith(terms.OF_NEUTRON):
        steps.automatic(
            'port',
            port,
            'It is bound to the host. Neutron binds it again when another '
            'agent takes its router or network.',
        )
    else:
        steps.block(
            'port',
            port,
            f'It is bound to the host. {users.sentence(steps, port)} Move or '
            'delete what uses it.',
            None,
            users.is_used(steps, port),
        )


def _agent(steps: Steps, agent: records.Record, alive: bool) -> None:
    for kind, option, column, table in (
        ('router', '--l3', t.l3_schedule.c.l3_agent_id, t.routers),
        ('network', '--dhcp', t.dhcp_schedule.c.dhcp_agent_id, t.networks),
    ):
        for link in agent.all(column):
            served = link.parent(table, f'{kind}_id')
            steps.block(
                kind,
                served,
                f'{agent.agent_type} {agent.id} serves it. After the command, '
                f'add it to another agent: openstack network agent add {kind} '
                f'{option} AGENT {served.id}',
                openstack(
                    f'network agent remove {kind} {option}',
                    agent.id,
                    served.id,
                ),
                in_use=alive,
            )
    state = (
        'It is alive. Stop it first, or it registers again.'
        if alive
        else f'Last heard at {text.timestamp(agent.heartbeat_timestamp)}.'
    )
    steps.block(
        'agent',
        agent,
        f'{agent.agent_type}. {state}',
        openstack('network agent delete', agent.id),
        in_use=alive,
    )
