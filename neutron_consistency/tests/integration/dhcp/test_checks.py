import itertools

import testtools

from neutron_consistency.tests.integration.dhcp import clouds
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import schema

# How far the agent has got, as a query for its network.
CREATING = 'SELECT 1 FROM networkdhcpagentbindings WHERE network_id = %s'
BINDING = 'SELECT 1 FROM ports WHERE network_id = %s'
PLUGGING = """
    SELECT 1 FROM ports p JOIN ml2_port_binding_levels l ON l.port_id = p.id
    WHERE p.network_id = %s
"""

# A network needs a port if and only if it has a subnet, and no port can be
# bound to a segment that is gone.
DAMAGED_NETWORKS = """
    SELECT id FROM networks
    WHERE (id IN (SELECT network_id FROM subnets))
        != (id IN (SELECT network_id FROM ports))
    UNION
    SELECT p.network_id FROM ports p
    JOIN ml2_port_binding_levels l ON l.port_id = p.id
    WHERE l.segment_id IS NULL
"""


class HealthyCloudTest(testtools.TestCase):
    def test_it_has_no_finding(self):
        cloud = clouds.guarded()
        plain, _ = cloud.network()
        cloud.create('port', network_id=plain)
        cloud.network(enable_dhcp=False)

        routed, near = cloud.two_segments(mtu=1450)
        cloud.routed_subnet(routed, near, '10.0.4.0/24')
        far = cloud.create('segment', network_id=routed, network_type='vxlan')
        cloud.subnet(routed, '10.0.5.0/24', segment_id=far['id'])

        out_of_reach, segment = cloud.two_segments()
        cloud.subnet(out_of_reach, '10.0.6.0/24', segment_id=segment)

        cloud.wait_for_dhcp(plain)
        cloud.wait_for_dhcp(routed)
        self.assertEqual([], cli.Cli(cloud).findings())


class RaceTest(testtools.TestCase):
    """The segment goes while the agent is at work on its port."""

    def setUp(self):
        super().setUp()
        self.cloud = clouds.guarded()

    def race(self, stage, subnet_goes):
        """Return the network's id."""
        network, segment = self.cloud.two_segments()
        self.addCleanup(self.cloud.delete, 'network', network)
        subnet = self.cloud.subnet(network, '10.0.4.0/24')
        process.wait_until(
            lambda: self.cloud.db.sql(stage, network), 'the agent', pause=0.01
        )
        if subnet_goes:
            self.cloud.expect(204, 'DELETE', f'subnets/{subnet}')
        status = self.cloud.delete('segment', segment)
        self.assertIn(status, (204, 409))
        return network

    def let_the_agent_catch_up(self):
        self.cloud.wait_for_dhcp(self.cloud.network()[0])

    def damaged(self):
        return set(self.cloud.db.column(DAMAGED_NETWORKS))

    def test_whatever_remains_in_the_database_is_found(self):
        stages = (CREATING, BINDING, PLUGGING) * 2
        raced = {
            self.race(stage, subnet_goes)
            for stage, subnet_goes in itertools.product(stages, (True, False))
        }
        self.let_the_agent_catch_up()

        before = self.damaged()
        findings = cli.Cli(self.cloud).findings()
        # The agent may yet have repaired some, while the check ran.
        damaged = raced & before & self.damaged()
        print(
            f'{schema.VERSION}, races: {len(damaged)} of {len(raced)} harmed'
        )
        self.assertEqual(set(), damaged - {f['network_id'] for f in findings})
        self.assertEqual([], self.cloud.leaked() + self.cloud.unreserved())
