"""The ports of the OVN provider, which runs in full."""

import collections

from neutron_consistency.clients import octavia as client
from neutron_consistency.tests.integration.octavia import base
from neutron_consistency.tests.servers import cli


class VipTest(base.TestCase):
    def lose_row(self, balancer):
        self.ovn.nb('lb-del', balancer['id'])

    def test_a_refused_create_leaves_a_port(self):
        self.balancer('ovn')
        self.delete_and_undo(self.leak('ovn'))

    def test_a_load_balancer_that_ovn_has_lost_keeps_its_port(self):
        self.lose_row(self.balancer('ovn'))
        self.assert_found()

    def test_a_load_balancer_that_only_ovn_has_keeps_its_ports(self):
        other = self.neutron.subnet(
            self.network_id, '10.0.1.0/24', project_id=self.project_id
        )
        balancer = self.balancer('ovn', additional_vips=[{'subnet_id': other}])
        self.set_status(balancer, 'DELETED')
        self.assert_found()
        self.lose_row(balancer)
        self.assertEqual(2, len(self.assert_found(*self.named('ovn-lb-vip-'))))

    def test_without_octavia_ovn_is_evidence_for_a_named_approval(self):
        self.balancer('ovn')
        port = self.leak('ovn')
        command = cli.InProcess(self.neutron, base.NO_CATALOG)
        [finding] = self.assert_found(port, command=command)
        self.assertIn('Octavia was not asked', finding['detail'])
        [row] = command.repair_now(self.scope, base.CHECKS, '--approve-all')
        self.assertEqual('needs-approval', row['outcome'])

    def test_explain_offers_no_plain_delete_of_a_users_own_vip(self):
        vip, idle = self.port(), self.port()
        balancer = self.balancer('ovn', vip_port_id=vip['id'])
        self.assert_found()
        for command in (
            self.cli,
            cli.InProcess(self.neutron, base.NO_CATALOG),
        ):
            step = self.explained(vip['id'], command)
            self.assertTrue(step['in_use'])
            self.assertIn('loadbalancer delete', step['command'])
            step = self.explained(idle['id'], command)
            self.assertFalse(step['in_use'])
            self.assertNotIn('load balancer', step['detail'])
        self.lose_row(balancer)
        self.assertTrue(self.explained(vip['id'])['in_use'])

    def test_requests_grow_with_pages_and_suspects_but_not_ports(self):
        for _ in range(3):
            self.balancer('ovn')
        port, paths = self.leak('ovn'), collections.Counter()
        request = client.Octavia._request

        def counted(self, method, path, **kwargs):
            paths[path.rpartition('/')[2]] += 1
            return request(self, method, path, **kwargs)

        self.patch(client.Octavia, '_request', counted)
        self.assert_found(port)
        proof, pages = 1, 2
        self.assertEqual(
            {'loadbalancers': proof + pages, port['name'][-36:]: 1}, paths
        )


class MonitorTest(base.TestCase):
    def add(self, balancer, path, kind, **attributes):
        body = self.octavia.call(
            'POST', f'v2/lbaas/{path}', {kind: attributes}, user='member'
        )
        self.wait(balancer, 'ACTIVE')
        return body[kind]['id']

    def monitored(self, network_id, subnet_id):
        member = self.neutron.create(
            'port',
            network_id=network_id,
            project_id=self.project_id,
            fixed_ips=[{'ip_address': '10.0.0.250'}],
        )
        lb = self.balancer(
            'ovn', vip_subnet_id=subnet_id, vip_address='10.0.0.251'
        )
        tcp = {'protocol': 'TCP', 'loadbalancer_id': lb['id']}
        listener = self.add(
            lb, 'listeners', 'listener', protocol_port=80, **tcp
        )
        pool = self.add(
            lb,
            *('pools', 'pool'),
            listener_id=listener,
            lb_algorithm='SOURCE_IP_PORT',
            **tcp,
        )
        self.add(
            lb,
            *(f'pools/{pool}/members', 'member'),
            address=member['fixed_ips'][0]['ip_address'],
            protocol_port=80,
            subnet_id=subnet_id,
        )
        timing = {'delay': 5, 'timeout': 5, 'max_retries': 1}
        self.add(
            lb,
            'healthmonitors',
            'healthmonitor',
            pool_id=pool,
            type='TCP',
            **timing,
        )
        return lb

    def test_it_is_left_over_only_when_neither_octavia_nor_ovn_uses_it(self):
        balancer = self.monitored(self.network_id, self.subnet_id)
        [port] = self.named('ovn-lb-hm-')
        self.assert_found()

        self.set_status(balancer, 'DELETED')
        self.assert_found()

        self.set_status(balancer, 'ERROR')
        self.ovn.nb('lb-del', balancer['id'])
        self.assert_found()

        self.set_status(balancer, 'DELETED')
        self.neutron.delete('port', balancer['vip_port_id'])
        # Another network's monitor has its address, and does not count.
        network_id, subnet_id = self.network()
        self.neutron.create(
            'port',
            name=f'ovn-lb-hm-{subnet_id}',
            network_id=network_id,
            fixed_ips=[{'ip_address': port['fixed_ips'][0]['ip_address']}],
        )
        self.monitored(network_id, subnet_id)
        self.delete_and_undo(port)
