"""OVN's two databases, reached with Neutron's own options."""

from __future__ import annotations

import os

from oslo_config import cfg

from neutron_consistency.clients import ovsdb
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.config import deployment

NAME = 'ovn'

SWITCH = 'Logical_Switch'
PORT = 'Logical_Switch_Port'
ROUTER = 'Logical_Router'
ROUTER_PORT = 'Logical_Router_Port'
ROUTE = 'Logical_Router_Static_Route'
NAT = 'NAT'
BALANCER = 'Load_Balancer'
GROUP = 'Port_Group'
ACL = 'ACL'
SET = 'Address_Set'
DHCP = 'DHCP_Options'

# Neutron's keys in external_ids.
REVISION = 'neutron:revision_number'
NETWORK = 'neutron:network_name'
ROUTER_NAME = 'neutron:router_name'
FLOATING_IP = 'neutron:fip_id'
FLOATING_NETWORK = 'neutron:fip_network_id'

# How Neutron's names begin. The rest is an id.
OF_NEUTRON = 'neutron-'
OF_ROUTER_PORT = 'lrp-'
OF_LOCALNET = 'provnet-'

_NAMES = {'nb': 'OVN_Northbound', 'sb': 'OVN_Southbound'}
# Neutron waits for minutes by default, as it loads a whole replica.
_MOST_SECONDS = 30


def id_in(name: str, prefix: str = OF_NEUTRON) -> str | None:
    rest = name[len(prefix) :]
    return rest if name.startswith(prefix) and text.is_uuid(rest) else None


def labelled(key: str, value: str) -> ovsdb.Clause:
    return ['external_ids', 'includes', ovsdb.map_of({key: value})]


def tag(port: ovsdb.Row) -> int | None:
    """Neutron writes one column or the other, by its release."""
    return port.one('tag_request') or port.one('tag')


class Ovn:
    """Nothing connects before its first use."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self._conf = conf
        self._databases: dict[str, ovsdb.Database] = {}

    @property
    def is_asked(self) -> bool:
        conf = self._conf
        return deployment.has_ovn(conf) and conf.consistency.check_ovn

    def require(self) -> None:
        if not deployment.has_ovn(self._conf):
            raise exceptions.NotApplicable('no mechanism driver is ovn')
        if not self.is_asked:
            raise exceptions.NotConfigured('[consistency] check_ovn is off')

    @property
    def north(self) -> ovsdb.Database:
        return self._database('nb')

    @property
    def south(self) -> ovsdb.Database:
        return self._database('sb')

    def start_afresh(self) -> None:
        while self._databases:
            self._databases.popitem()[1].close()

    def _database(self, side: str) -> ovsdb.Database:
        if side not in self._databases:
            self.require()
            options = self._conf.ovn
            remotes = deployment.ovn_remotes(self._conf, side)
            files = [f'ovn_{side}_{key}' for key in ovsdb.Tls._fields]
            for option in files:
                is_needed = any(each.startswith('ssl:') for each in remotes)
                if is_needed and not os.access(options[option], os.R_OK):
                    raise exceptions.Unknown(
                        f'The file of [ovn] {option} cannot be read.'
                    )
            self._databases[side] = ovsdb.Database(
                _NAMES[side],
                remotes,
                ovsdb.Tls(*(options[option] for option in files)),
                min(options.ovsdb_connection_timeout, _MOST_SECONDS),
            )
        return self._databases[side]
