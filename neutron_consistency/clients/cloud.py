"""A Cloud holds the clients of the database and of every other service."""

from __future__ import annotations

from typing import Literal, overload

from oslo_config import cfg

from neutron_consistency.clients import keystone
from neutron_consistency.clients import neutron
from neutron_consistency.clients import notifier
from neutron_consistency.clients import nova
from neutron_consistency.clients import octavia
from neutron_consistency.clients import rest
from neutron_consistency.clients.ovn import client as ovn
from neutron_consistency.db import engine
from neutron_consistency.db.own import schema

AUTHORITIES: dict[str, type[rest.Authority]] = {
    'keystone': keystone.Keystone,
    'neutron': neutron.Neutron,
    'nova': nova.Nova,
    'octavia': octavia.Octavia,
}


class Cloud:
    """Nothing connects before its first use."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self.conf = conf
        self.db = engine.Database(conf)
        self.notifier = notifier.Notifier(conf)
        self.ovn = ovn.Ovn(conf)
        self._authorities: dict[str, rest.Authority] = {}

    @overload
    def authority(self, name: Literal['keystone']) -> keystone.Keystone: ...
    @overload
    def authority(self, name: Literal['neutron']) -> neutron.Neutron: ...
    @overload
    def authority(self, name: Literal['nova']) -> nova.Nova: ...
    @overload
    def authority(self, name: Literal['octavia']) -> octavia.Octavia: ...
    @overload
    def authority(self, name: str) -> rest.Authority: ...
    def authority(self, name: str) -> rest.Authority:
        if name not in self._authorities:
            self._authorities[name] = AUTHORITIES[name](self.conf)
        return self._authorities[name]

    def service(self, name: str) -> ovn.Ovn | rest.Authority:
        """Return the client that has this name in a check's `asks`."""
        return self.ovn if name == ovn.NAME else self.authority(name)

    def has_tables(self) -> bool:
        return self.db.ask(schema.is_present)

    def require_tables(self, newer_feature: str | None = None) -> None:
        self.db.ask(schema.require, newer_feature)

    def start_afresh(self) -> None:
        """Forget which services gave no answer, and ask them again."""
        self.ovn.start_afresh()
        for authority in self._authorities.values():
            authority.start_afresh()
