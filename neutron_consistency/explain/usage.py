"""Where a subnet's addresses are, and how much of its quota a project uses."""

from __future__ import annotations

import collections
import ipaddress

import sqlalchemy as sa

from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import quota_usages
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.explain import answer
from neutron_consistency.explain import records
from neutron_consistency.explain.steps import Steps

_QUOTAS = {**quota_usages.TRACKED, 'trunk': t.trunks}


def release_all(command_line: answer.CommandLine, subnet_id: str) -> str:
    """The one command for all the leaks of a subnet."""
    return command_line(
        'repair',
        '--apply',
        '--wait',
        f'--check={answer.LEAKED}',
        f'--subnet={subnet_id}',
    )


def addresses(steps: Steps, subnet: records.Record) -> None:
    def tell(name: str, what: str) -> None:
        steps.inform('addresses', subnet.id, name, what)

    pools = sorted(
        (_number(pool.first_ip), _number(pool.last_ip), pool.id, pool)
        for pool in subnet.all(t.pools.c.subnet_id)
    )
    size = sum(last - first + 1 for first, last, *_ in pools)
    ranges = ', '.join(f'{pool.first_ip}-{pool.last_ip}' for *_, pool in pools)
    tell('pools', f'{size} in the pools: {ranges or "it has none"}')

    held = {
        _number(address.ip_address): port.device_owner
        for address in subnet.all(t.addresses.c.subnet_id)
        for port in address.all(t.ports.c.id, 'port_id')
    }
    for owner, count in collections.Counter(held.values()).most_common():
        who = f'ports of {owner}' if owner else 'ports with no owner'
        tell(owner or 'no owner', f'{count} held by {who}')

    leaked = _reserved(steps, subnet) - set(held)
    advice = ''
    if any(
        found.check == answer.LEAKED and not found.is_dismissed
        for found in steps.all_findings()
        if found.subnet_id == subnet.id
    ):
        command = release_all(steps.context.command_line, subnet.id)
        advice = f'. Release them with: {command}'
    tell('leaked', f'{len(leaked)} leaked{advice}')

    inside = sum(
        any(first <= number <= last for first, last, *_ in pools)
        for number in (*held, *leaked)
    )
    outside = len(held) + len(leaked) - inside
    if outside:
        tell('outside', f'{outside} of these outside the pools')
    tell('free', f'{size - inside} free')


def quotas(steps: Steps, project_id: str) -> None:
    rows = steps.reader.find(t.quotas.c.project_id, project_id)
    limits = {row.resource: row.limit for row in rows}
    for resource, table in _QUOTAS.items():
        used = steps.reader.db.execute(
            sql.select(sa.func.count())
            .select_from(table)
            .where(table.c.project_id == project_id)
        ).scalar()
        default = deployment.default_quota(steps.conf, resource)
        limit = limits.get(resource, default)
        of = f'of {limit}' if limit >= 0 else 'with no limit'
        what = f'{resource}: {used} used {of}'
        steps.inform('quota-usage', project_id, resource, what)


def _reserved(steps: Steps, subnet: records.Record) -> set[int]:
    if not deployment.has_internal_ipam(steps.conf):
        return set()
    return {
        _number(reservation.ip_address)
        for record in subnet.all(t.ipam_subnets.c.neutron_subnet_id)
        for reservation in record.all(t.reservations.c.ipam_subnet_id)
    }


def _number(address: str) -> int:
    return int(ipaddress.ip_address(address))
