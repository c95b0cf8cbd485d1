"""Who holds an address, in each subnet that could have it."""

from __future__ import annotations

import ipaddress
from typing import Any, Iterator, NamedTuple

from neutron_consistency import cloud as cloud_module
from neutron_consistency import constants
from neutron_consistency import exceptions
from neutron_consistency import finding as finding_module
from neutron_consistency import text
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.reconciler import scanning

_CHECKS = ('ipam-leaked-address', 'ipam-unreserved-address')


class Holding(NamedTuple):
    project_id: str | None
    network_id: str
    subnet_id: str
    port_id: str | None
    ip_address: str
    holder: str  # port, leak or nobody
    detail: str
    finding: finding_module.Finding | None


def explain(
    cloud: cloud_module.Cloud, address: str, scope: finding_module.Scope
) -> Iterator[Holding]:
    with cloud.db.read() as db:
        subnets = db.execute(sql.select(*t.subnets.c)).fetchall()
        owners = _owners(db, address)
        reserved = _reserving_subnets(db, address)
    for subnet in subnets:
        owner = owners.get(subnet.id)
        known = owner or subnet.id in reserved
        if not (known or _contains(subnet.cidr, address)):
            continue
        holding = _holding(subnet, address, owner)
        if not scope.covers(holding):
            continue
        # Only the checks themselves may call it a fault.
        if bool(owner) != (subnet.id in reserved):
            holding = _judged(cloud, holding)
        yield holding


def _owners(db: sql.Connection, address: str) -> dict[str, Any]:
    query = (
        sql.select(t.addresses.c.subnet_id, *t.ports.c)
        .where(t.addresses.c.ip_address == address)
        .where(t.addresses.c.port_id == t.ports.c.id)
    )
    return {row.subnet_id: row for row in db.execute(query)}


def _reserving_subnets(db: sql.Connection, address: str) -> set[str]:
    query = (
        sql.select(t.ipam_subnets.c.neutron_subnet_id)
        .where(t.reservations.c.ip_address == address)
        .where(t.reservations.c.ipam_subnet_id == t.ipam_subnets.c.id)
    )
    return {row[0] for row in db.execute(query)}


def _contains(cidr: str, address: str) -> bool:
    return ipaddress.ip_address(address) in ipaddress.ip_network(cidr, False)


def _holding(subnet: Any, address: str, owner: Any) -> Holding:
    where = f'{address} in {text.named("subnet", subnet.id, subnet.name)}'
    if owner:
        device = f'{owner.device_owner} {owner.device_id}'.strip()
        detail = f'{text.named("Port", owner.id, device)} has {where}.'
    else:
        detail = f'Nobody has {where}.'
    return Holding(
        subnet.project_id,
        subnet.network_id,
        subnet.id,
        owner.id if owner else None,
        address,
        'port' if owner else 'nobody',
        text.printable(detail),
        None,
    )


def _judged(cloud: cloud_module.Cloud, holding: Holding) -> Holding:
    scope = finding_module.Scope(subnet_id=holding.subnet_id)
    for result in scanning.scan(cloud, _CHECKS, scope):
        if result.outcome == constants.FAILED:
            raise exceptions.Unknown(result.note)
        if result.note:
            note = f'{result.check} was skipped: {result.note}.'
            return holding._replace(detail=f'{holding.detail} {note}')
        for found in result.findings:
            if found.ip_address == holding.ip_address:
                return holding._replace(
                    holder='port' if found.port_id else 'leak',
                    detail=found.detail,
                    finding=found,
                )
    return holding
