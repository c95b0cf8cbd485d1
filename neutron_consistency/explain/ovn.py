"""This module adds what only OVN knows about a host or an address."""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.actions import base as actions
from neutron_consistency.actions.ovn import holders as ovn_holders
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.clients.ovn import chassis as ovn_chassis
from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.db.neutron import routers
from neutron_consistency.explain import address
from neutron_consistency.explain import answer


def with_holders(
    cloud: Cloud, holdings: list[address.Holding]
) -> list[address.Holding]:
    holders, found = ovn_holders.Holders(cloud), []
    for each in holdings:
        rows = holders.of(actions.Address(each.network_id, each.ip_address))
        if rows:
            names = text.listed([text.printable(row) for row in rows], 3)
            each = each._replace(
                holder=address.OVN
                if each.holder == address.NOBODY
                else each.holder,
                detail=f'{each.detail} In OVN, {names} has it.',
            )
        found.append(each)
    return found


def on_host(cloud: Cloud, host: str) -> Iterator[answer.Item]:
    if why := ovn_holders.wrong_database(cloud):
        raise exceptions.Unknown(why)
    chassis = ovn_chassis.every(cloud.ovn)
    here = [each for each in chassis if host in (each.host, each.name)]
    if not here:
        return
    others = {
        each.name for each in chassis if each.is_alive and each not in here
    }
    yield from _gateways(cloud, {each.name for each in here}, others)
    for each in here:
        claimed = ['chassis', '==', ovsdb.reference(each.uuid)]
        for row in cloud.ovn.south.select(
            ovn.BINDING, 'logical_port', claimed
        ):
            if id := ovn.id_in(row.one('logical_port'), ''):
                detail = (
                    'OVN has it on this chassis. Move or delete what uses it.'
                )
                yield _item('port', id, detail, answer.BLOCKER, each.is_alive)
        state = 'alive. Stop ovn-controller first' if each.is_alive else 'dead'
        detail = f"OVN's chassis. It is {state}."
        yield _item(
            'chassis', each.name, detail, answer.BLOCKER, each.is_alive
        )


def _gateways(
    cloud: Cloud, here: set[str], others: set[str]
) -> Iterator[answer.Item]:
    with cloud.db.read() as db:
        port_ids = routers.gateway_ports(db)
    gateways = sorted(
        gateway
        for gateway in ovn_chassis.gateways(cloud.ovn, port_ids)
        if gateway.chassis & here
    )
    by_id = cloud.db.ask(routers.by_id, {each.router_id for each in gateways})
    for gateway in gateways:
        rest = ', '.join(sorted(gateway.chassis & others))
        detail, role = f'OVN can move it to {rest}.', answer.AUTOMATIC
        if not rest:
            role = answer.BLOCKER
            detail = (
                'It has no other live chassis, so it would have no way out.'
            )
        detail = f'Its gateway {gateway.port_id} is on this chassis. {detail}'
        if router := by_id.get(gateway.router_id):
            yield _item('router', router.id, detail, role, not rest)._replace(
                name=text.printable(router.name or '') or None,
                project_id=router.project_id,
            )


def _item(
    kind: str, id: str, detail: str, role: str, in_use: bool
) -> answer.Item:
    id, detail = text.printable(id), text.printable(detail)
    return answer.Item(kind, id, None, None, detail, role=role, in_use=in_use)


def unread(host: str, error: Exception) -> answer.Item:
    """Return a blocker, so that the answer is never "Nothing blocks"."""
    detail = f'What OVN has on this host is unknown. {error}'
    return _item('chassis', host, detail, answer.BLOCKER, True)
