from neutron_consistency.tests.functional import base
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import process

BASE_PLUGIN = 'neutron.db.db_base_plugin_v2.NeutronDbPluginV2'


class StartUpTest(base.TestCase):
    def refusal(self, config):
        """The log of a server that must not start."""

        class Refusing(neutron.Neutron):
            def wait(self):
                # uwsgi starts the application again and again.
                process.wait_until(
                    lambda: '\nneutron-consistency: ' in self.log, 'its exit'
                )

        server = Refusing(base.stock().db, 'consistency', config)
        log = self.useFixture(server).log
        self.assertNotIn('Traceback', log)
        self.assertNotEqual(200, server.api('GET', 'ports', timeout=1).status)
        return log

    def test_another_core_plugin_is_named(self):
        self.assertIn(
            f'cannot install the bulk-ports guard: the core plugin is '
            f'{BASE_PLUGIN}, not ML2',
            self.refusal({'DEFAULT': {'core_plugin': BASE_PLUGIN}}),
        )

    def test_a_bad_value_is_named(self):
        log = self.refusal({'consistency': {'guard_bulk_ports': 'maybe'}})
        self.assertIn('[consistency]: Value for option guard_bulk_ports', log)
