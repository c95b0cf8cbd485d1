from neutron_consistency.tests.functional import base
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import shared

BASE_PLUGIN = 'neutron.db.db_base_plugin_v2.NeutronDbPluginV2'
CHANGED_ML2 = 'neutron_consistency.tests.servers.changed_ml2.ChangedMl2'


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


class ChangedNeutronTest(base.TestCase):
    """A Neutron without an L3 plugin, whose bulk the test can change."""

    def guards(self):
        (host,) = cli.InProcess(self.cloud).json('status')['hosts']
        return host['guards']

    def last_seen(self):
        return self.cloud.db.sql('SELECT last_seen_at FROM consistency_hosts')

    def test_status_says_what_is_skipped_and_what_has_stopped(self):
        self.cloud = cloud = self.start(
            shared.neutron_database(),
            plugins='consistency',
            config={
                'DEFAULT': {'core_plugin': CHANGED_ML2},
                'consistency': {'scan_interval': 1},
            },
        )
        cloud.run_periodic_workers()
        working = self.guards()
        self.assertEqual(
            [
                'network-in-use',
                'subnet-create',
                'port-delete',
                'skipped (no L3 plugin): router-update router-interface '
                'floatingip-create',
            ],
            working[-4:],
        )
        self.assertIn('skips the router-update guard: no L3', cloud.log)
        stopped = [
            *working[2:],
            'stopped (bulk not recognised): bulk-ports fence',
        ]

        network, _ = cloud.network()
        for unseen in ['ports'] + ['reservations'] * schema.SPLITS_BULK:
            response = cloud.bulk(network, {'name': f'hide-{unseen}'})
            self.assertEqual(201, response.status)
            self.assertIn(f"does not show them a bulk's {unseen}", cloud.log)
            # The periodic worker writes the same row.
            then = self.last_seen()
            process.wait_until(lambda t=then: self.last_seen() != t, 'a tick')
            self.assertEqual(stopped, self.guards())

            self.assertEqual(201, cloud.bulk(network, {}).status)
            self.assertEqual(working, self.guards())
