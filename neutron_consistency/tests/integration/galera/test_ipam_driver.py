"""ipam_driver = consistency, with a Neutron server on each Galera node."""

import testscenarios

from neutron_consistency.tests.integration.galera import test_races
from neutron_consistency.tests.integration.ipam import clouds
from neutron_consistency.tests.integration.ipam import contention
from neutron_consistency.tests.servers import mariadb
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import shared

load_tests = testscenarios.load_tests_apply_scenarios


@shared.once
def first_server():
    database = schema.neutron_database(test_races.cluster().nodes[0])
    return neutron.Neutron(database, config=clouds.config(), workers=2)


class OurDriver:
    def the_cloud(self):
        return first_server()


class OvertakenRepairTest(OurDriver, test_races.OvertakenRepairTest):
    scenarios = [
        scenario
        for scenario in test_races.OvertakenRepairTest.scenarios
        if scenario[1]['plant'].check.startswith('ipam-')
    ]


class FenceTest(OurDriver, test_races.FenceTest):
    # That these races are real does not depend on the driver.
    test_without_the_fence_a_paused_bulk_loses_them = None
    test_without_the_fence_they_do = None

    def setUp(self):
        super().setUp()
        self.patch(test_races, 'fenced', first_server)


class ContentionTest(OurDriver, test_races.GaleraTestCase):
    def test_two_nodes_give_each_address_of_a_pool_once(self):
        node = mariadb.Database(test_races.cluster().nodes[1], self.db.name)
        other = self.start(node, config=clouds.config())
        contention.fill_pools([self.cloud, other], pools=3)
        self.assertEqual([], self.cloud.leaked() + self.cloud.unreserved())
