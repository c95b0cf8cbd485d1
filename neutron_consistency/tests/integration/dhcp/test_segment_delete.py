import collections

import testtools

from neutron_consistency.tests.integration.dhcp import clouds
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import schema

CIDR = '10.0.4.0/24'
ROUNDS = 20
# Upstream's fix cured the first fault below, and caused the second.
UPSTREAM_DELETES_DHCP_PORTS = schema.RELEASE >= (16, 1)


class HeatSequenceTest(testtools.TestCase):
    """Heat deletes a subnet and then, at once, its segment."""

    def delete_stacks(self, cloud):
        """Return the networks, and the count of each answer."""
        stacks = []
        for _ in range(ROUNDS):
            network, segment = cloud.two_segments()
            stacks.append((network, segment, cloud.subnet(network, CIDR)))
        networks = [network for network, _, _ in stacks]
        for network in networks:
            cloud.wait_for_dhcp(network)

        answers = collections.Counter()
        for _, segment, subnet in stacks:
            cloud.expect(204, 'DELETE', f'subnets/{subnet}')
            answers[cloud.delete('segment', segment)] += 1
        print(f'{schema.VERSION}, {cloud.plugins}: {dict(answers)}')
        return networks, answers

    def test_it_always_succeeds_and_the_agent_cleans_up(self):
        cloud = clouds.guarded()
        networks, answers = self.delete_stacks(cloud)
        self.assertEqual({204: ROUNDS}, answers)
        process.wait_until(
            lambda: not any(map(cloud.node.runs_dnsmasq, networks)),
            'every dnsmasq to stop',
        )
        for network in networks:
            self.assertEqual([], cloud.ports(network))
        self.assertEqual([], cloud.leaked())

    def test_old_stock_neutron_refuses(self):
        _, answers = self.delete_stacks(clouds.stock())
        self.assertEqual(not UPSTREAM_DELETES_DHCP_PORTS, 409 in answers)


class RefusedDeleteTest(testtools.TestCase):
    """The segment still has its subnet."""

    def refuse_then_ask_for_the_dhcp_address(self, cloud):
        """Return the DHCP port as it was, and the answer to the tenant."""
        network, segment = cloud.two_segments()
        cloud.routed_subnet(network, segment, CIDR)
        port = cloud.wait_for_dhcp(network)
        address = port['fixed_ips'][0]['ip_address']
        self.assertEqual(409, cloud.delete('segment', segment))
        status = cloud.bulk(network, neutron.ip(address)).status
        self.assertTrue(cloud.node.runs_dnsmasq(network))
        self.assertIn(address, cloud.node.addresses(network))
        return port, status

    def test_the_port_and_its_dnsmasq_keep_their_address(self):
        cloud = clouds.guarded()
        port, status = self.refuse_then_ask_for_the_dhcp_address(cloud)
        self.assertEqual(409, status)
        kept = cloud.show('port', port['id'])
        self.assertEqual(port['fixed_ips'], kept['fixed_ips'])
        self.assertEqual('ovs', kept['binding:vif_type'])

    def test_newer_stock_neutron_gives_a_tenant_the_address_in_use(self):
        cloud = clouds.stock()
        port, status = self.refuse_then_ask_for_the_dhcp_address(cloud)
        findings = cli.Cli(cloud).findings('--network', port['network_id'])
        harmed = (201, ['dhcp-missing-port'])
        self.assertEqual(
            harmed if UPSTREAM_DELETES_DHCP_PORTS else (409, []),
            (status, [finding['check'] for finding in findings]),
        )
