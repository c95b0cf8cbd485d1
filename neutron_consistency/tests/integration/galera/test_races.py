"""Neutron writes to one Galera node, and repairs run on the other.

Row locks do not cross nodes, so one node cannot show any of this.
"""

import threading

import pymysql
import testscenarios

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.functional import races
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import galera
from neutron_consistency.tests.servers import mariadb
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import shared
from neutron_consistency.tests.servers.neutron import ip

load_tests = testscenarios.load_tests_apply_scenarios

cluster = shared.once(galera.Cluster)


@shared.once
def fenced():
    return neutron.Neutron(
        schema.neutron_database(cluster().nodes[0]), workers=2
    )


@shared.once
def unfenced():
    config = {'consistency': {'fence_reservations': False}}
    return neutron.Neutron(fenced().db, config=config, workers=2)


class GaleraTestCase(base.ReconcilerTestCase):
    def the_cloud(self):
        return fenced()

    def the_cli(self):
        other_node = mariadb.Database(cluster().nodes[1], self.db.name)
        config = {'database': {'connection': other_node.url}}
        return cli.InProcess(self.cloud, config)


class OvertakenRepairTest(races.OvertakenRepair, GaleraTestCase):
    pass


class FenceTest(GaleraTestCase):
    def unreserved_after_a_paused_bulk(self, cloud):
        network, _ = cloud.network()
        hold, bulk = self.held_bulk(cloud, 'precommit', network, {}, {})
        self.assert_outcomes(['repaired'] * 2, self.cli.repair_now())
        hold.release()
        self.assertEqual(201, bulk.result().status)
        return cloud.unreserved()

    def test_a_paused_bulk_gets_its_reservations_back(self):
        self.assertEqual([], self.unreserved_after_a_paused_bulk(fenced()))
        self.assertIn('reserved it again', fenced().log)

    def test_without_the_fence_a_paused_bulk_loses_them(self):
        self.assertEqual(
            2, len(self.unreserved_after_a_paused_bulk(unfenced()))
        )

    def unreserved_after_a_storm(self, cloud):
        network, _ = cloud.network('10.0.0.0/16')
        cluster().allow_stale_reads(True)
        self.addCleanup(cluster().allow_stale_reads, False)
        finished = threading.Event()
        self.addCleanup(finished.set)

        def client(number):
            return [
                cloud.bulk(
                    network, *(ip(f'10.0.{number}.{n + k}') for k in range(4))
                ).status
                for n in range(10, 50, 4)
            ]

        def repair():
            repaired = 0
            while not finished.wait(0.1):
                scheduled = races.Scheduled(self.cli, ['ipam-leaked-address'])
                repaired += scheduled.apply().count('repaired')
            return repaired

        repairs = self.in_background(repair)
        clients = [self.in_background(client, number) for number in (1, 2)]
        statuses = {status for each in clients for status in each.result()}
        finished.set()
        self.assertEqual({201}, statuses)
        self.assertGreater(repairs.result(), 0, 'the race never happened')
        cluster().allow_stale_reads(False)
        return cloud.unreserved()

    def test_repairs_against_concurrent_bulks_free_no_live_address(self):
        self.assertEqual([], self.unreserved_after_a_storm(fenced()))

    def test_without_the_fence_they_do(self):
        self.assertNotEqual([], self.unreserved_after_a_storm(unfenced()))


class RequestInFlightTest(GaleraTestCase):
    """The repair commits while a request's transaction is open."""

    def race_a_delete(self, stage, kind, break_it, **attributes):
        hold = self.cloud.hold(stage)
        self.addCleanup(hold.release)
        id = self.cloud.create(kind, name=hold.name, **attributes)['id']
        self.db.sql(break_it)
        delete = self.in_background(self.cloud.delete, kind, id)
        hold.wait()
        self.assert_outcomes(['repaired'], self.cli.repair_now())
        hold.release()
        self.assertEqual(204, delete.result())
        left = {row['check'] for row in self.cli.repair_now(codes=[0])}
        self.assertEqual([], self.cli.findings())
        return left

    def test_reserving_an_address_of_a_dying_port_leaves_at_most_a_leak(self):
        left = self.race_a_delete(
            'delete',
            'port',
            'DELETE FROM ipamallocations',
            network_id=self.cloud.network()[0],
        )
        self.assertLessEqual(left, {'ipam-leaked-address'})

    def test_reserving_the_id_of_a_dying_network_leaves_at_most_a_leak(self):
        left = self.race_a_delete(
            'drop', 'network', 'UPDATE ml2_vxlan_allocations SET allocated = 0'
        )
        self.assertLessEqual(left, {'segment-leaked-id'})

    def assert_the_request_must_retry(self, *statements):
        """:param statements: the writes that Neutron's request makes."""
        scheduled = races.Scheduled(self.cli)
        connection = self.db.connect()
        self.addCleanup(connection.close)
        connection.begin()
        for statement in statements:
            self.assertGreater(connection.cursor().execute(statement), 0)
        self.assertEqual(['repaired'], scheduled.apply())
        error = self.assertRaises(pymysql.OperationalError, connection.commit)
        self.assertIn('Deadlock', str(error))

    def test_binding_to_a_dynamic_segment(self):
        plants.segment_unused_dynamic(self.cloud)
        self.assert_the_request_must_retry(
            'INSERT INTO ml2_port_binding_levels '
            "SELECT p.id, 'h', 0, 'fault', s.id "
            'FROM ports p, networksegments s WHERE s.is_dynamic'
        )

    def test_activating_an_inactive_binding(self):
        plants.binding_stale_inactive(self.cloud)
        self.assert_the_request_must_retry(
            "UPDATE ml2_port_bindings SET status = 'ACTIVE' "
            "WHERE status = 'INACTIVE'"
        )

    def test_binding_where_orphan_levels_are(self):
        plants.binding_orphan_level(self.cloud)
        self.assert_the_request_must_retry(
            "UPDATE ml2_port_binding_levels SET driver = 'new' "
            f"WHERE host = '{plants.OTHER_HOST}'"
        )

    def test_binding_a_port_that_has_no_binding(self):
        plants.binding_missing(self.cloud)
        self.assert_the_request_must_retry(
            'INSERT INTO ml2_port_bindings (port_id, host, vif_type) '
            "SELECT id, 'h', 'ovs' FROM ports",
            'UPDATE standardattributes '
            'SET revision_number = revision_number + 1 '
            "WHERE resource_type = 'ports'",
        )

    def test_a_rival_release_and_a_new_owner_of_a_segment_id(self):
        plants.segment_leaked_id(self.cloud)
        self.assert_the_request_must_retry(
            *(
                f'UPDATE ml2_vlan_allocations SET allocated = {allocated} '
                "WHERE physical_network = 'physnet0' AND vlan_id = 250"
                for allocated in (0, 1)
            )
        )


class ChurnTest(GaleraTestCase):
    def test_networks_and_subnets_in_the_making_are_never_found(self):
        """Their rows commit together, so a snapshot has all or none."""

        def churn():
            for _ in range(10):
                self.cloud.delete('network', self.cloud.network()[0])

        client = self.in_background(churn)
        while not client.done():
            self.assertEqual([], self.cli.repair_now(codes=[0]))
        client.result()
