"""The service plugin. It only wires the parts together."""

from __future__ import annotations

from neutron_lib.plugins import directory
from neutron_lib.services import base
from oslo_config import cfg
from oslo_log import log as logging

import neutron_consistency
from neutron_consistency import conf
from neutron_consistency import exceptions
from neutron_consistency.guards import setup

LOG = logging.getLogger(__name__)


class ConsistencyPlugin(base.ServicePluginBase):
    def __init__(self) -> None:
        super().__init__()
        conf.register(cfg.CONF)
        try:
            conf.validate(cfg.CONF)
            guards = setup.install(cfg.CONF, directory.get_plugin())
        except exceptions.ConsistencyError as error:
            # Neutron would bury any other exception in a traceback.
            LOG.critical('neutron-consistency: %s', error)
            raise SystemExit(f'neutron-consistency: {error}') from None
        LOG.info(
            'neutron-consistency %s guards: %s',
            neutron_consistency.__version__,
            ', '.join(guards) or 'nothing',
        )

    @classmethod
    def get_plugin_type(cls) -> str:
        return 'consistency'

    def get_plugin_description(self) -> str:
        return 'Prevents, finds and mends leaked state'
