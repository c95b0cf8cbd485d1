"""OVN's chassis, and the routers' gateways on them."""

from __future__ import annotations

import time
from typing import Iterator, NamedTuple

from neutron_consistency.clients import ovn
from neutron_consistency.clients import ovsdb

PRIVATE = 'Chassis_Private'


class Chassis(NamedTuple):
    uuid: str
    name: str
    host: str
    is_alive: bool


class Gateway(NamedTuple):
    router_id: str
    port_id: str
    # The names of the chassis that may carry it.
    chassis: frozenset[str]


def private_rows(client: ovn.Ovn) -> list[ovsdb.Row]:
    """Old releases of OVN have no such table."""
    south = client.south
    return south.select(PRIVATE, '') if PRIVATE in south.tables else []


def every(client: ovn.Ovn, down_time: int) -> list[Chassis]:
    """As for Neutron: alive unless it is behind, and has long been silent."""
    counters = client.north.select('NB_Global', 'nb_cfg')
    latest = counters[0].one('nb_cfg') if counters else 0
    private = {row.name: row for row in private_rows(client)}
    found = []
    for row in client.south.select('Chassis', 'name hostname nb_cfg'):
        state = private.get(row.name, row)
        heard_at = (state.one('nb_cfg_timestamp') or 0) / 1000
        is_alive = (
            latest - state.one('nb_cfg') <= 1
            or time.time() - heard_at < down_time
        )
        found.append(
            Chassis(row.uuid, row.name, row.one('hostname'), is_alive)
        )
    return found


def gateways(client: ovn.Ovn, port_ids: set[str]) -> Iterator[Gateway]:
    """Of those gateway ports that OVN has."""
    north = client.north
    names = {
        row.uuid: row.one('chassis_name')
        for table in ('Gateway_Chassis', 'HA_Chassis')
        for row in north.walk(table, 'chassis_name')
    }
    groups = {
        row.uuid: row.all('ha_chassis')
        for row in north.walk('HA_Chassis_Group', 'ha_chassis')
    }
    routers = {
        uuid: row
        for row in north.walk(ovn.ROUTER, 'name ports options')
        for uuid in row.all('ports')
    }
    columns = 'name gateway_chassis ha_chassis_group'
    for port in north.get(ovn.ROUTER_PORT, columns, routers):
        router = routers[port.uuid]
        router_id = ovn.id_in(router.name)
        port_id = ovn.id_in(port.name, ovn.OF_ROUTER_PORT)
        if router_id and port_id and port_id in port_ids:
            members = port.all('gateway_chassis')
            members += groups.get(port.one('ha_chassis_group'), [])
            # A router on a tunnelled external network is pinned as a whole.
            pinned = router.map('options').get('chassis')
            chassis = filter(None, [pinned, *map(names.get, members)])
            yield Gateway(router_id, port_id, frozenset(chassis))
