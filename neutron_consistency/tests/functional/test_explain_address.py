"""explain ADDRESS"""

import shlex

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.servers.neutron import ip

TENANT = 'b' * 32


class AddressTest(base.ReconcilerTestCase):
    def holders(self, *arguments):
        rows = self.cli.json('explain', *arguments)
        return [(row['holder'], row['port_id']) for row in rows]

    def test_the_holders_come_first_and_the_rest_is_counted(self):
        _, free = self.cloud.network('2001:db8::/64')
        network, held = self.cloud.network('2001:db8::/64')
        port = self.cloud.create(
            'port', network_id=network, **ip('2001:db8::a')
        )
        _, leaky = self.cloud.network('2001:db8::/64')
        plants.leak(self.cloud, leaky, '2001:db8::a')
        self.cloud.subnet(network, '2001:db9::/64')
        rows = self.cli.json('explain', ' 2001:0DB8:0:0::000A ', codes=[3])
        self.assertEqual(
            [
                ('leak', leaky, None),
                ('port', held, port['id']),
                ('nobody', free, None),
            ],
            [(r['holder'], r['subnet_id'], r['port_id']) for r in rows],
        )
        lines = self.cli.run('explain', '2001:db8::a').out.splitlines()
        self.assertIn(leaky, lines[0])
        self.assertIn(port['id'], lines[3])
        self.assertEqual(
            ['Nobody has 2001:db8::a in 1 other subnet(s).'], lines[4:]
        )
        self.assert_error(0, 'No subnet', self.cli.run('explain', '10.0.0.1'))

    def test_a_project_sees_the_leak_on_a_network_that_it_may_use(self):
        network, subnet = self.cloud.network()
        plants.leak(self.cloud, subnet, '10.0.0.100')
        question = ('10.0.0.100', f'--project={TENANT}')
        self.assertEqual([], self.holders(*question))

        policy = {
            'object_type': 'network',
            'object_id': network,
            'action': 'access_as_shared',
            'target_tenant': TENANT,
            'project_id': TENANT,
        }
        self.cloud.expect(
            201, 'POST', 'rbac-policies', {'rbac_policy': policy}
        )
        self.assertEqual([('leak', None)], self.holders(*question))
        stranger = ('10.0.0.100', f'--project={"c" * 32}')
        self.assertEqual([], self.holders(*stranger))
        self.cloud.update('network', network, shared=True)
        self.assertEqual([('leak', None)], self.holders(*stranger))

    def test_a_gateway_and_an_address_pair_are_not_free(self):
        network, _ = self.cloud.network()
        pairs = ('10.0.0.50', '10.0.0.64/28', '0.0.0.0/0')
        port_id = self.cloud.create(
            'port',
            network_id=network,
            allowed_address_pairs=[{'ip_address': pair} for pair in pairs],
            **ip('10.0.0.10'),
        )['id']
        for address, holder in (
            ('10.0.0.1', ('gateway', None)),
            ('10.0.0.50', ('address-pair', port_id)),
            ('10.0.0.70', ('address-pair', port_id)),
            ('10.0.0.99', ('nobody', None)),
        ):
            self.assertEqual([holder], self.holders(address))
        said = self.cli.run('explain', '10.0.0.50').out
        self.assertIn(f'allowed address pair of port {port_id}', said)
        self.assertNotIn('Nobody', said)

    def test_a_dismissed_leak_has_its_reason_and_no_advice(self):
        _, subnet = self.cloud.network()
        plants.leak(self.cloud, subnet, '10.0.0.100')
        (finding,) = self.cli.json('scan')
        self.cli.run('dismiss', finding['id'], '--reason=kept for the PDU')
        result = self.cli.run('explain', '10.0.0.100')
        self.assertIn('kept for the PDU', result.out)
        self.assertNotIn('repair', result.out)
        (row,) = self.cli.json('explain', '10.0.0.100', codes=[0])
        self.assertEqual(
            (finding['id'], None), (row['finding_id'], row['advice'])
        )

    def test_one_command_releases_the_subnets_other_leaks(self):
        (_, subnet), (_, other) = self.cloud.network(), self.cloud.network()
        plants.leak(self.cloud, subnet, '10.0.0.7', '10.0.0.8', '10.0.0.9')
        plants.leak(self.cloud, other, '10.0.0.20')
        said = self.cli.run('explain', '10.0.0.7').out
        self.assertIn('2 more leaked', said)
        (line,) = (n for n in said.splitlines() if '--subnet' in n)
        words = shlex.split(line)
        command = self.with_options(grace_period=0)
        self.assertEqual(0, command.run(*words[words.index('repair') :]).code)
        self.assertEqual(['10.0.0.20'], self.cloud.leaked())
