"""Loads the plugin into Neutron's own unit tests."""

import re

import fixtures
from neutron.plugins.ml2 import db as ml2_db
from neutron.services.segments import db as segments_db
from neutron_lib.callbacks import registry
from neutron_lib.plugins import directory

from neutron_consistency.db.own import tables

_SUBSCRIBERS = (
    'guards.ports.bulk',
    'guards.networks.segment',
    'guards.networks.network',
    'guards.networks.network_in_use',
)


class Guarded:
    """A mixin for a test case of Neutron's whose core plugin is ML2.

    Our tables are missing, as they are until an operator migrates.
    """

    def setUp(self):
        self.useFixture(fixtures.FakeLogger())
        super().setUp()
        # As a server does, once it has loaded all plugins.
        directory.get_plugin('consistency').get_workers()
        self._assert_guarded()

    def setup_coreplugin(self, *args, **kwargs):
        super().setup_coreplugin(*args, **kwargs)
        # These subscribe on import, and each test has a new registry.
        ml2_db.subscribe()
        segments_db.subscribe()
        # Each test case overrides service_plugins in its own way.
        self.patched_default_svc_plugins.return_value = ['consistency']

    def _assert_guarded(self):
        # The wrapper is on the instance; ML2's method is on the class.
        self.assertIn('create_port_bulk', vars(directory.get_plugin()))
        subscribers = ' '.join(registry._get_callback_manager()._index)
        for module in _SUBSCRIBERS:
            self.assertIn(f'neutron_consistency.{module}.', subscribers)
        self.assertNotIn('_segment_delete_with_port_bound', subscribers)


class Migrated(Guarded):
    """As Guarded, with our tables."""

    def _setup_database_fixtures(self):
        super()._setup_database_fixtures()
        tables.METADATA.create_all(self.engine)
        # One in-memory database serves every test.
        self.addCleanup(tables.METADATA.drop_all, self.engine)


def only(pattern):
    """A class decorator that keeps the inherited tests whose names match."""

    def decorate(case):
        for name in dir(case):
            if name.startswith('test') and not re.search(pattern, name):
                setattr(case, name, None)
        return case

    return decorate
