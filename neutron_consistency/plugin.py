"""The service plugin connects the guards, the API and the periodic worker."""

from __future__ import annotations

from typing import Any

from neutron import manager
from neutron.api import extensions as neutron_extensions
from neutron_lib.plugins import constants as plugins
from neutron_lib.plugins import directory
from neutron_lib.services import base
from oslo_config import cfg
from oslo_log import log as logging

import neutron_consistency
from neutron_consistency.api import blockers_definition
from neutron_consistency.api import definition
from neutron_consistency.api import diagnosis_definition
from neutron_consistency.api import extensions
from neutron_consistency.api import service
from neutron_consistency.checks.engine import registry
from neutron_consistency.common import exceptions
from neutron_consistency.config import files
from neutron_consistency.config import options
from neutron_consistency.db.own import hosts
from neutron_consistency.guards import setup
from neutron_consistency.guards.engine import guard
from neutron_consistency.guards.engine import optional_writes
from neutron_consistency.reconciler import worker

LOG = logging.getLogger(__name__)


class ConsistencyPlugin(service.FindingsApi, base.ServicePluginBase):
    __native_pagination_support = True
    __native_sorting_support = True
    __filter_validation_support = True

    def __init__(self) -> None:
        super().__init__()
        self._host: hosts.Host | None = None
        self._config_files = files.loaded(cfg.CONF)
        options.register(cfg.CONF)
        try:
            options.validate(cfg.CONF)
            setup.install(self._server(), only_required=True)
        except exceptions.ConsistencyError as error:
            # Neutron would bury any other exception in a traceback.
            LOG.critical('neutron-consistency: %s', error)
            raise SystemExit(f'neutron-consistency: {error}') from None
        for complaint in registry.misspelt(cfg.CONF.consistency):
            LOG.error('%s', complaint)

        neutron_extensions.append_api_extensions_path(extensions.__path__)
        optional_writes.SubnetFindings(self._server()).install()

    # Neutron has no event for "all plugins are loaded", and the L3 plugin may
    # come after us. Each process then asks for our aliases or our workers.

    @property
    def supported_extension_aliases(self) -> list[str]:  # type: ignore[override]
        self._finish_start_up()
        return [
            definition.ALIAS,
            blockers_definition.ALIAS,
            diagnosis_definition.ALIAS,
        ]

    def get_workers(self) -> list[Any]:
        self._finish_start_up()
        return super().get_workers()

    def _finish_start_up(self) -> None:
        if self._host or not manager.NeutronManager.has_instance():
            return
        self._host = hosts.Host(
            cfg.CONF.host,
            neutron_consistency.__version__,
            *setup.install(self._server()),
            config_files=self._config_files,
        )
        LOG.info(
            'neutron-consistency %s guards: %s',
            self._host.version,
            ', '.join(self._host.summary()) or 'nothing',
        )
        self._announce()
        if cfg.CONF.consistency.scan_interval:
            self.add_worker(worker.build(cfg.CONF, self._host))

    def _server(self) -> guard.Server:
        core, l3 = directory.get_plugin(), directory.get_plugin(plugins.L3)
        return guard.Server(core, l3, cfg.CONF, self._announce)

    def _announce(self, bulk_guard_works: bool | None = None) -> None:
        if self._host:
            optional_writes.if_migrated(
                hosts.announce, self._host, bulk_guard_works
            )

    @classmethod
    def get_plugin_type(cls) -> str:
        return definition.ALIAS

    def get_plugin_description(self) -> str:
        return 'Prevents, finds and repairs leaked state'
