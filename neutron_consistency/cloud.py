"""Everything outside this process that the reconciler talks to."""

from __future__ import annotations

from oslo_config import cfg

from neutron_consistency.clients import neutron
from neutron_consistency.clients import notifier
from neutron_consistency.clients import nova
from neutron_consistency.db import engine


class Cloud:
    """Nothing connects before its first use."""

    def __init__(self, conf: cfg.ConfigOpts) -> None:
        self.conf = conf
        self.db = engine.Database(conf)
        self.neutron = neutron.Neutron(conf)
        self.nova = nova.Nova(conf)
        self.notifier = notifier.Notifier(conf)
