"""The client reaches OVN's two databases with Neutron's own options."""

from __future__ import annotations

import os

from oslo_config import cfg

from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.common import exceptions
from neutron_consistency.config import deployment

NAME = 'ovn'

_NAMES = {'nb': 'OVN_Northbound', 'sb': 'OVN_Southbound'}
# Neutron waits for minutes by default, as it loads a whole replica.
_MOST_SECONDS = 30


class Ovn:
    """Each database is connected when it is first used."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self.conf = conf
        self._databases: dict[str, ovsdb.Database] = {}

    @property
    def is_enabled(self) -> bool:
        """Return whether the cloud has OVN, and we may read it."""
        conf = self.conf
        return deployment.has_ovn(conf) and conf.consistency.check_ovn

    def require(self) -> None:
        if not deployment.has_ovn(self.conf):
            raise exceptions.NotApplicable('no mechanism driver is ovn')
        if not self.is_enabled:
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
            options = self.conf.ovn
            remotes = deployment.ovn_remotes(self.conf, side)
            files = [f'ovn_{side}_{key}' for key in ovsdb.Tls._fields]
            uses_tls = any(each.startswith('ssl:') for each in remotes)
            for option in files:
                if uses_tls and not os.access(options[option], os.R_OK):
                    raise exceptions.Unknown(
                        f'The file of [ovn] {option} cannot be read.'
                    )
            self._databases[side] = ovsdb.Database(
                _NAMES[side],
                remotes,
                ovsdb.Tls(*(options[option] for option in files)),
                min(options.ovsdb_connection_timeout, _MOST_SECONDS),
                # Neutron too reads the southbound database from any member.
                leader_only=side == 'nb',
            )
        return self._databases[side]
