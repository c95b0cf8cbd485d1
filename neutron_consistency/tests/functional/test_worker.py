from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import http
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import shared


class WorkerTest(base.TestCase):
    def start_worker(self, database, host='one', **options):
        config = {
            'DEFAULT': {'host': host},
            'consistency': {'scan_interval': 1, 'grace_period': 1, **options},
        }
        cloud = self.start(database, config=config)
        cloud.run_periodic_workers()
        return cloud

    def wait_for_log(self, cloud, line):
        seen = cloud.log.count(line)
        process.wait_until(lambda: cloud.log.count(line) > seen, line)

    def test_it_outlives_failures_and_mends_a_killed_bulk(self):
        database = shared.neutron_database(migrate=False)
        cloud = self.start_worker(
            database,
            auto_repair=' IPAM-Leaked-Address , nope, dhcp-stranded-port',
        )
        self.assertIn('auto_repair: no check is called nope', cloud.log)
        self.wait_for_log(cloud, 'Consistency scans are off')
        self.assertEqual(503, cloud.api('GET', 'consistency-findings').status)
        schema.db_manage(database, 'upgrade', 'heads')
        database.sql('RENAME TABLE ipamsubnets TO away')
        self.wait_for_log(cloud, 'Could not check ipam-leaked-address')
        database.sql('RENAME TABLE away TO ipamsubnets')

        network, subnet = cloud.network()
        killed = cloud.bulk(network, {}, {'name': 'kill-precommit'})
        self.assertEqual(http.CUT_OFF, killed.status)
        if not schema.SPLITS_BULK:
            plants.leak(cloud, subnet, '10.0.0.100', '10.0.0.101')
        cloud.wait()
        plants.dhcp_stranded_port(cloud)
        plants.binding_missing(cloud)  # safe, but not in auto_repair

        command = cli.InProcess(cloud)

        def repaired():
            done = [
                e for e in command.json('history') if e['outcome'] == 'done'
            ]
            return len(done) == 3 and done

        entries = process.wait_until(repaired, 'three repairs', pause=0.5)
        self.assertEqual([], cloud.leaked())
        self.assertIn('periodic-worker@', entries[0]['actor'])
        self.wait_for_log(cloud, 'Consistency scan: 1 needs-approval')
        self.assertEqual(
            ['binding-missing'], [f['check'] for f in command.findings()]
        )

    def test_one_node_scans_at_a_time_and_by_default_repairs_nothing(self):
        database = shared.neutron_database()
        database.sql(
            'INSERT INTO consistency_leases '
            "VALUES ('scan', 'other', '2999-01-01')"
        )
        cloud = self.start_worker(database)
        plants.ipam_leaked_address(cloud)
        for _ in range(3):  # each tick says that this host is there
            database.sql('DELETE FROM consistency_hosts')
            process.wait_until(
                lambda: database.sql('SELECT 1 FROM consistency_hosts'),
                'a tick',
            )
        self.assertNotIn('Consistency scan:', cloud.log)

        database.sql("UPDATE consistency_leases SET expires_at = '2000-01-01'")
        process.wait_until(
            lambda: (
                database.column('SELECT state FROM consistency_findings')
                == ['confirmed']
            ),
            'a second sighting',
        )
        self.wait_for_log(cloud, 'Consistency scan: 1 needs-approval')
        self.assertEqual(['10.0.0.100'], cloud.leaked())
