"""This module reads OVN's chassis, and the routers' gateways on them."""

from __future__ import annotations

import datetime
import itertools
import time
from typing import Iterator, NamedTuple

from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import northd
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.clients.ovn.client import Ovn
from neutron_consistency.common import text

PRIVATE = 'Chassis_Private'


class Chassis(NamedTuple):
    uuid: str
    name: str
    host: str
    is_alive: bool
    # It last answered Neutron at this time, in seconds since the epoch.
    heard_at: float
    # It has a bridge for these physical networks.
    physnets: frozenset[str]
    encaps: tuple[str, ...]
    # Neutron may put gateways or external ports on it.
    is_gateway: bool

    @property
    def last_heard(self) -> str:
        if not self.heard_at:
            return 'last heard at an unknown time'
        moment = datetime.datetime.fromtimestamp(
            self.heard_at, datetime.timezone.utc
        )
        return f'last heard at {text.timestamp(moment)}'


class Gateway(NamedTuple):
    router_id: str
    port_id: str
    # The chassis with these names may host the gateway.
    chassis: frozenset[str]


def private_rows(client: Ovn) -> list[ovsdb.Row]:
    """Old releases of OVN have no such table."""
    south = client.south
    return south.select(PRIVATE, '') if PRIVATE in south.tables else []


def every(client: Ovn) -> list[Chassis]:
    """Return each chassis.

    Like Neutron, we call one dead if it is behind and has long been silent.
    """
    counters = northd.counters(client)
    # No chassis can answer a question that northd has not passed on.
    latest = counters.passed_on if counters.has_run else counters.asked
    private = {row.name: row for row in private_rows(client)}
    found = []
    for row in client.south.select('Chassis', ''):
        state = private.get(row.name, row)
        # Old releases of OVN keep no time.
        heard_at = state.columns.get('nb_cfg_timestamp', 0) / 1000
        is_alive = (
            latest - state.one('nb_cfg') <= 1
            or time.time() - heard_at < client.conf.agent_down_time
        )
        settings = _settings(row)
        found.append(
            Chassis(
                row.uuid,
                row.name,
                row.one('hostname'),
                is_alive,
                heard_at,
                _mapped(settings),
                tuple(row.all('encaps')),
                'enable-chassis-as-' in settings.get('ovn-cms-options', ''),
            )
        )
    return found


def gateways(
    client: Ovn, port_ids: set[str], router_ids: set[str] | None = None
) -> Iterator[Gateway]:
    """Yield the gateway of each of these ports that OVN has.

    :param router_ids: If this is given, only these routers are read.
    """
    north = client.north
    wanted = None if router_ids is None else ovn.row_names(router_ids)
    found = north.named(ovn.ROUTER, 'ports options', wanted)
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


def tunnel_addresses(client: Ovn, chassis: Chassis) -> list[str]:
    rows = client.south.get('Encap', 'ip', chassis.encaps)
    return sorted({row.one('ip') for row in rows})


def _settings(row: ovsdb.Row) -> dict[str, str]:
    """Old releases of OVN keep a chassis's settings in external_ids."""
    settings = row.external_ids
    if 'other_config' in row.columns:
        settings.update(row.map('other_config'))
    return settings


def _mapped(settings: dict[str, str]) -> frozenset[str]:
    mappings = settings.get('ovn-bridge-mappings', '').split(',')
    return frozenset(m.partition(':')[0].strip() for m in mappings) - {''}
