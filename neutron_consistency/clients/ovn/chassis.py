"""This module reads OVN's chassis, and the routers' gateways on them."""

from __future__ import annotations

import itertools
import time
from typing import Iterator, NamedTuple

from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.client import Ovn

PRIVATE = 'Chassis_Private'


class Chassis(NamedTuple):
    uuid: str
    name: str
    host: str
    is_alive: bool


class Gateway(NamedTuple):
    router_id: str
    port_id: str
    # The chassis with these names may host the gateway.
    chassis: frozenset[str]


def private_rows(client: Ovn) -> list[ovsdb.Row]:
    """Old releases of OVN have no such table."""
    south = client.south
    return south.select(PRIVATE, '') if PRIVATE in south.tables else []


def every(client: Ovn, down_time: int) -> list[Chassis]:
    """Return each chassis.

    Like Neutron, we call one dead if it is behind and has long been silent.
    """
    counters = client.north.select('NB_Global', 'nb_cfg')
    latest = counters[0].one('nb_cfg') if counters else 0
    private = {row.name: row for row in private_rows(client)}
    found = []
    for row in client.south.select('Chassis', 'name hostname nb_cfg'):
        state = private.get(row.name, row)
        # Old releases of OVN keep no time.
        heard_at = state.columns.get('nb_cfg_timestamp', 0) / 1000
        is_alive = (
            latest - state.one('nb_cfg') <= 1
            or time.time() - heard_at < down_time
        )
        found.append(
            Chassis(row.uuid, row.name, row.one('hostname'), is_alive)
        )
    return found


def gateways(
    client: Ovn, port_ids: set[str], router_ids: set[str] | None = None
) -> Iterator[Gateway]:
    """Yield the gateway of each of these ports that OVN has.

    :param router_ids: If this is given, only these routers are read.
    """
    north, columns = client.north, 'name ports options'
    if router_ids is None:
        found = north.walk(ovn.ROUTER, columns)
    else:
        clauses = (
            ['name', '==', ovn.NEUTRON_PREFIX + id] for id in router_ids
        )
        searched = north.search(ovn.ROUTER, columns, clauses)
        found = (row for rows in searched for row in rows)
    routers = {uuid: row for row in found for uuid in row.all('ports')}
    columns = 'name gateway_chassis ha_chassis_group'
    ports = list(north.get(ovn.ROUTER_PORT, columns, routers))
    uuids = {uuid for port in ports for uuid in port.all('ha_chassis_group')}
    groups = {
        row.uuid: row.all('ha_chassis')
        for row in north.get('HA_Chassis_Group', 'ha_chassis', uuids)
    }
    entries = {
        'Gateway_Chassis': [port.all('gateway_chassis') for port in ports],
        'HA_Chassis': list(groups.values()),
    }
    names = {
        row.uuid: row.one('chassis_name')
        for table, own in entries.items()
        for row in north.get(table, 'chassis_name', itertools.chain(*own))
    }
    for port in ports:
        router = routers[port.uuid]
        router_id = ovn.id_in(router.name)
        port_id = ovn.id_in(port.name, ovn.ROUTER_PORT_PREFIX)
        if router_id and port_id and port_id in port_ids:
            members = port.all('gateway_chassis')
            members += groups.get(port.one('ha_chassis_group'), [])
            # A router on a tunnelled external network is pinned as a whole.
            pinned = router.map('options').get('chassis')
            chassis = filter(None, [pinned, *map(names.get, members)])
            yield Gateway(router_id, port_id, frozenset(chassis))


def physnets(client: Ovn, chassis: Chassis) -> set[str]:
    """Return the physical networks for which the chassis has a bridge.

    Old releases of OVN keep the bridge mappings in external_ids.
    """
    found = set()
    for row in client.south.get('Chassis', '', [chassis.uuid]):
        settings = row.external_ids
        if 'other_config' in row.columns:
            settings.update(row.map('other_config'))
        for mapping in settings.get('ovn-bridge-mappings', '').split(','):
            found.add(mapping.partition(':')[0].strip())
    return found - {''}
