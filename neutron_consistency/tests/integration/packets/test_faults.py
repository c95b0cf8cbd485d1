"""Faults that no row of Neutron's shows, each beside the real packet."""

import json
import time

from neutron_consistency.tests.integration.packets import base
from neutron_consistency.tests.integration.packets import harm
from neutron_consistency.tests.integration.packets import sample
from neutron_consistency.tests.integration.packets.base import WEB
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers.packet_base import FAR
from neutron_consistency.tests.servers.packet_base import OUTSIDE
from neutron_consistency.tests.servers.packet_cloud import COMPUTE
from neutron_consistency.tests.servers.packet_cloud import GATEWAY

FLOATING = '203.0.113.11'
TO_WEB1 = FLOATING, *WEB, f'--from={FAR}'
TO_VIP = '203.0.113.100', *WEB, f'--from={FAR}'


class FaultTest(base.TestCase):
    def assert_answers(self, who, address=FLOATING):
        process.wait_until(
            lambda: self.cloud.answer(OUTSIDE, address, 80) == who,
            f'the answer of {who}',
            seconds=30,
        )

    def stored(self, name):
        """A step of the packet to web1, from the API after a scan."""
        self.cli.run('scan')
        query = f'resource_type=address&resource_id={FLOATING}&source={FAR}'
        body = self.cloud.expect(200, 'GET', f'consistency-diagnosis?{query}')
        (step,) = (
            s for s in body['consistency_diagnosis'] if s['step'] == name
        )
        return step

    def distribute(self):
        """As Neutron does with enable_distributed_floating_ip."""
        c = self.cloud
        # On a late event of the port, this Neutron would clear the MAC.
        logged = None
        while logged != (logged := c.log('api')):
            time.sleep(6)
        find = '--bare', '--columns=_uuid', 'find', 'NAT'
        row = c.nb(*find, f'external_ip={FLOATING}').strip()
        label = 'external_ids:"neutron:fip_external_mac"'
        mac = c.nb('get', 'NAT', row, label).strip()
        self.harm(
            harm.in_rows,
            f"set NAT {row} external_mac='{mac}'",
            f'clear NAT {row} external_mac',
        )
        self.addCleanup(c.sh, f'ip -n {OUTSIDE} neigh flush all')
        c.sh(f'ip -n {OUTSIDE} neigh flush all')
        self.assert_answers('web1')

    def test_the_gateway_lacks_its_bridge(self):
        self.harm(harm.no_mapping, GATEWAY)

        self.assert_answers(None)
        self.assert_worst('broken', 'router', 'physical network', *TO_WEB1)
        self.assertIn(
            'external, which cuts off 2 gateways',
            self.findings()['ovn-bridge-mapping-missing'],
        )
        self.assertEqual('broken', self.stored('router')['state'])

    def test_a_distributed_floating_ip_needs_the_bridge_of_its_own_host(self):
        with harm.no_mapping(self.cloud, COMPUTE):
            self.assert_works(*TO_WEB1)
            self.assertEqual({}, self.findings())
        self.distribute()
        self.harm(harm.no_mapping, COMPUTE)

        self.assert_answers(None)
        self.assert_worst('broken', 'router', f'{COMPUTE} has no', *TO_WEB1)
        self.assertIn(
            'cuts off 1 distributed floating IP',
            self.findings()['ovn-bridge-mapping-missing'],
        )

    def test_a_distributed_floating_ip_needs_no_gateway_chassis(self):
        self.distribute()
        # The router keeps the MAC address of its next hop.
        self.harm(harm.dead_host, GATEWAY)

        self.assert_answers('web1')
        self.assert_works(*TO_WEB1)
        self.assert_worst('broken', 'router', 'no live chassis', *TO_VIP)

    def test_northd_is_stopped(self):
        c, address = self.cloud, '203.0.113.12'

        def doctor():
            lines = json.loads(self.cli.run('doctor', '-f', 'json').out)
            return {line['topic']: line['answer'] for line in lines}

        self.assertEqual('yes', doctor()['ovn-northd'])
        with harm.stopped(c, 'northd'):
            id = c.floating_ip(sample.RED, 12, 'web2', '10.0.1.12')
            self.addCleanup(c.delete, 'floatingip', id)

            self.assert_answers(None, address)
            self.assert_worst('broken', 'ovn', 'northd', address, *WEB)
            self.assert_answers('web1')
            self.assertIn(address, self.findings()['ovn-northd-behind'])
            self.assertEqual('no', doctor()['ovn-northd'])
            # The chassis cannot answer, and are not dead for that.
            for host in GATEWAY, COMPUTE:
                c.sb(
                    'set',
                    'Chassis_Private',
                    f'{host}-id',
                    'nb_cfg_timestamp=1',
                )
                c.ask_chassis()
            self.assertEqual(['ovn-northd-behind'], list(self.findings()))
            self.assertEqual(
                'unknown', self.diagnose(*TO_WEB1)['ovn']['state']
            )
        self.assert_answers('web2', address)
        c.settle()
        self.assertEqual({}, self.findings())

    def test_a_compute_host_is_dead(self):
        self.harm(harm.dead_host, COMPUTE)

        self.assert_answers(None)
        self.assert_worst('broken', 'port', 'is dead, last heard', *TO_WEB1)
        self.assertRegex(
            self.findings()['ovn-host-down'],
            f'{COMPUTE} has a dead .* 3 ports',
        )
        self.assertEqual('broken', self.stored('port')['state'])

    def test_a_compute_host_is_gone(self):
        self.harm(harm.stopped, f'controller-{COMPUTE}')
        self.cloud.sb('chassis-del', f'{COMPUTE}-id')

        self.assertFalse(self.cloud.renew('web1'))
        self.assert_worst('broken', 'port', 'does not exist', *TO_WEB1)
        self.assertIn('has no chassis', self.findings()['ovn-host-down'])

    def test_old_evidence_is_never_ok(self):
        self.harm(harm.crashed_long_ago, COMPUTE)

        self.assertFalse(self.cloud.renew('web1'))
        self.assert_worst('unknown', 'port', 'heard at 1970-', *TO_WEB1)

    def test_no_chassis_has_claimed_the_port(self):
        self.harm(harm.unplugged, 'web1')

        self.assert_answers(None)
        self.assert_worst('broken', 'port', 'No chassis has claimed', *TO_WEB1)

    def test_a_virtual_address_is_followed_to_its_holder(self):
        found = self.assert_works(*TO_VIP)
        self.assertEqual(self.cloud.ids['web2'], found['port']['resource_id'])
        with harm.in_new_group(self.cloud, 'web2', True):
            self.assert_answers(None, TO_VIP[0])
            self.assert_worst('broken', 'security-groups', 'No rule', *TO_VIP)
        self.harm(harm.unclaimed_vip)

        self.assert_answers(None, TO_VIP[0])
        self.assert_worst('broken', 'port', 'No chassis has claimed', *TO_VIP)

    def test_a_router_port_without_advertisements(self):
        c = self.cloud
        find = '--bare', '--columns=_uuid', 'find', 'Logical_Router_Port'
        row = c.nb(*find, 'ipv6_ra_configs:address_mode=slaac').strip()
        column = f'Logical_Router_Port {row} ipv6_ra_configs'
        before = c.nb('get', *column.split()).strip()
        asked = 'port', 'web1', *WEB, '--from=2001:db8:e::1'
        self.assert_works(*asked)
        self.harm(harm.in_rows, f'clear {column}', f"set {column}='{before}'")

        self.assert_worst('broken', 'dhcp', 'no advertisements', *asked)

    def test_a_subnet_with_a_mode_of_advertisement_alone(self):
        c = self.cloud
        network, subnet = c.network('2001:db8:7::/64', ipv6_ra_mode='slaac')
        self.addCleanup(c.delete, 'network', network)
        path = f'routers/{c.ids["red-router"]}/%s_router_interface'
        body = {'subnet_id': subnet}
        link = c.expect(200, 'PUT', path % 'add', body)['port_id']
        self.addCleanup(c.expect, 200, 'PUT', path % 'remove', body)
        port = c.create('port', network_id=network)['id']
        self.addCleanup(c.delete, 'port', port)

        row = 'Logical_Router_Port', f'lrp-{link}', 'ipv6_ra_configs'
        self.assertEqual('{}', c.nb('get', *row).strip())
        step = self.diagnose('port', port)['dhcp']
        self.assertEqual('broken', step['state'])
        self.assertIn('lacks ipv6_address_mode', step['detail'])

    def test_a_foreign_row_is_named(self):
        c = self.cloud
        with harm.foreign_acl(c, 'front', 'tcp.dst == 80'):
            self.assert_answers(None)
            self.assert_worst('unknown', 'ovn', 'tcp.dst == 80', *TO_WEB1)
        ssh = *TO_WEB1, '--port=22'
        with harm.foreign_acl(c, 'front', 'tcp.dst == 22', 'allow-related'):
            c.settle()
            self.assertEqual('web1', c.answer(OUTSIDE, FLOATING, 22))
            self.assert_worst('unknown', 'security-groups', 'ACL row', *ssh)
        self.harm(harm.foreign_policy)
        self.assertIsNone(c.answer('web2', '10.0.2.11', 3306))
        asked = 'port', 'db1', '--from=web2', *WEB, '--port=3306'
        self.assert_worst('unknown', 'sender-ovn', 'Router_Policy', *asked)

    def test_the_verdict_says_that_a_port_is_open_to_all(self):
        self.harm(harm.outside_group, 'web1', 'neutron_pg_drop')

        self.assertEqual('web1', self.cloud.answer(OUTSIDE, FLOATING, 22))
        verdict = self.cli.run('diagnose', *TO_WEB1).out.split('\n\n')[-1]
        self.assertIn(f'{self.cloud.ids["web1"]} is open to all', verdict)


class SenderTest(base.TestCase):
    OUT = 'port', 'db1', f'--to={FAR}', *WEB

    def test_each_spelling_gives_the_same_walk(self):
        packet = '--protocol=tcp', '--port=3306'
        found = self.assert_works('port', 'db1', '--from=web2', *packet)
        self.assertEqual('sender-port', next(iter(found)))
        for words in (
            ('port', 'web2', '--to=db1'),
            ('10.0.1.12', '--to=10.0.2.11'),
            ('port', '--from=10.0.1.12', 'db1'),
        ):
            self.assertEqual(found, self.diagnose(*words, *packet), words)

    def test_an_address_of_several_networks_lists_them(self):
        result = self.cloud.cli.run('diagnose', '10.0.1.11')

        self.assertEqual(2, result.code, result)
        for name in 'web1', 'app1', 'front', 'blue':
            self.assertIn(self.cloud.ids[name], result.err)

    def test_a_port_of_another_project_is_not_reached_by_its_address(self):
        self.assertIsNone(self.cloud.answer('app1', '10.0.1.12', 80))
        asked = 'port', 'app1', '--to=web2', *WEB
        self.assert_worst('broken', 'sender-way-out', 'not that of', *asked)

    def test_no_egress_rule(self):
        self.harm(harm.in_new_group, 'db1', True)
        self.assertIsNone(self.cloud.answer('db1', FAR, 80))

        step = self.assert_worst(
            'broken', 'sender-security-groups', 'No rule lets out', *self.OUT
        )
        self.cloud.sh(step['command'])

        self.cloud.settle()
        self.assertEqual(OUTSIDE, self.cloud.answer('db1', FAR, 80))
        self.assertIsNone(self.cloud.answer('db1', FAR, 22))
        self.assert_works(*self.OUT)

    def test_no_snat(self):
        self.harm(harm.no_snat, 'red-router')

        self.assertIsNone(self.cloud.answer('db1', FAR, 80))
        self.assert_worst('broken', 'sender-way-out', 'SNAT off', *self.OUT)
        self.assertEqual(OUTSIDE, self.cloud.answer('web1', FAR, 80))
        self.assert_works('port', 'web1', *self.OUT[2:])

    def test_it_says_where_to_look_next(self):
        ids = self.cloud.ids
        for words, last_port in (
            (TO_WEB1, ids['web1']),
            (('port', 'web2', '--to=web1', *WEB), ids['web1']),
            (('port', 'web2', '--to=db1', *WEB, '--port=3306'), ids['db1']),
            (('port', 'web2', '--to=web1', '--protocol=icmp'), ids['web1']),
            (self.OUT, 'provnet-'),
        ):
            verdict = self.cloud.cli.run('diagnose', *words).out
            verdict = verdict.split('\n\n')[-1]
            for fact in '172.31.0.1', '172.31.0.2', '1442', '1500':
                self.assertIn(fact, verdict)
            line = verdict.splitlines()[-1]
            trace = self.cloud.sh(f'{line} --minimal --no-friendly-names')
            self.assertIn(f'output("{last_port}', trace)

    def test_the_client_asks_the_api(self):
        found = self.cloud.sh(
            'openstack network consistency diagnose 10.0.2.11 --to web2 '
            '--protocol tcp --port 22 -f json'
        )
        broken = [
            s['Step'] for s in json.loads(found) if s['State'] == 'broken'
        ]
        self.assertEqual(['security-groups'], broken)
        self.assertEqual('sender-port', json.loads(found)[0]['Step'])
