"""These steps retire a host, and list what is still on it."""

from __future__ import annotations

from neutron_consistency.common import commands
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.db.neutron import agents
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.explain import answer
from neutron_consistency.explain import resources as r
from neutron_consistency.explain import users
from neutron_consistency.explain.steps import Steps

_ADD = {
    'router': commands.ADD_TO_L3_AGENT,
    'network': commands.ADD_TO_DHCP_AGENT,
}
_REMOVE = {
    'router': commands.REMOVE_FROM_L3_AGENT,
    'network': commands.REMOVE_FROM_DHCP_AGENT,
}


def clear(steps: Steps, host: str) -> None:
    inventory = steps.inventory
    bound = inventory.ports_with(t.bindings.c.host, host)
    rows = inventory.rows(t.bindings.c.host, [host])[host.lower()]
    inactive = {b.port_id: b.host for b in rows if b.status != terms.ACTIVE}
    for port in bound:
        if port.id in inactive:
            found = steps.finding(answer.INACTIVE, port.id, inactive[port.id])
            why = 'It has an inactive binding here, as during a migration.'
            if found and 'activate' in found.verbs:
                # That repair would not take the port off the host.
                steps.block(port, why, None, True, found)
            else:
                steps.repair(port, why, found, may_harm=True)
        else:
            _unbind(steps, port)
    for port in inventory.ports_with(t.distributed_bindings.c.host, host):
        steps.automatic(
            port,
            'It is an interface of a distributed router. Neutron unbinds it '
            "when the host's last port behind that router goes.",
        )
    down_time = steps.conf.agent_down_time
    here = agents.find(inventory.db, down_time, t.agents.c.host == host)
    by_id = {agent.id: agent for agent in here}
    for each in inventory.find(t.agents.c.id, *by_id):
        _delete_agent(steps, each, by_id[each.id])
    for segment in inventory.linked(t.segments, t.segment_hosts.c.host, host):
        what = 'The host is mapped to this segment.'
        steps.inform('segment', segment.id, None, what)
    for kind, table in t.tunnel_endpoints.items():
        what = f'The host has this {kind} endpoint.'
        for ip in inventory.values(table.c.ip_address, table.c.host, host):
            steps.inform('tunnel-endpoint', ip, kind, what)


def _unbind(steps: Steps, port: r.UsedPort) -> None:
    why, in_use = 'It is bound to the host.', users.is_used(steps, port)
    if found := users.leftover(steps, port):
        steps.repair(port, why, found, in_use)
    elif in_use:
        why += f' {users.sentence(steps, port)} Move or delete what uses it.'
        steps.block(port, why, None, in_use)
    else:
        why += ' Neutron binds it again when another agent takes over.'
        steps.automatic(port, why)


def _delete_agent(
    steps: Steps, resource: r.Resource, agent: agents.Agent
) -> None:
    alive = agent.is_alive
    linked = steps.inventory.linked
    routers = linked(t.routers, t.l3_schedule.c.l3_agent_id, agent.id)
    networks = linked(t.networks, t.dhcp_schedule.c.dhcp_agent_id, agent.id)
    for served in routers + networks:
        add = _ADD[served.kind]('AGENT', served.id)
        remove = _REMOVE[served.kind](agent.id, served.id)
        why = f'{agent.type} {agent.id} serves it. Afterwards run: {add}'
        steps.block(served, why, remove, alive, quoted=[str(add)])
    state = f'Last heard at {text.timestamp(agent.heard_at)}.'
    if alive:
        state = 'It is alive. Stop it first, or it registers again.'
    steps.delete(resource, f'{agent.type}. {state}', alive)
