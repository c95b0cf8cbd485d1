"""A project's members and readers ask what blocks a delete of theirs."""

from neutron_consistency.tenants import first_page
from neutron_consistency.tests.benchmarks import crowd
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.integration.keystone import tenants

ASK = 'Ask your operator, and quote'


class TestCase(tenants.TestCase):
    def blockers(self, kind, id, user='member', role='blocker'):
        rows = self.answer(user, 'blockers', kind, id)
        return [row for row in rows if row['role'] == role]

    def summary(self, kind, id, **options):
        """Each row's resource, or the number of those that it counts."""
        return [
            (row['resource_type'], row['resource_id'] or row['count'])
            for row in self.blockers(kind, id, **options)
        ]

    def commands(self, kind, id, user='member'):
        return [row['command'] for row in self.blockers(kind, id, user)]

    def unblock(self, kind, id):
        for command in filter(None, self.commands(kind, id)):
            self.run_as('member', command)


class AccessTest(TestCase):
    def setUp(self):
        super().setUp()
        self.network_id, _ = self.network(self.demo, name='ours')
        self.port_id = self.port(self.network_id, self.demo)

    def status(self, user, id=None):
        id = id or self.network_id
        return self.ask(user, 'blockers', 'network', id).status

    def test_a_member_gets_commands_and_a_reader_those_that_it_may_run(self):
        delete = f'openstack port delete {self.port_id}'
        self.assertEqual([delete], self.commands('network', 'ours'))
        (command,) = self.commands('network', 'ours', 'reader')
        # The old defaults let a reader delete.
        response = self.request('reader', 'DELETE', f'ports/{self.port_id}')
        self.assertEqual(delete if response.status == 204 else None, command)

    def test_what_is_hidden_answers_as_what_does_not_exist(self):
        def refusal(user, kind, id):
            response = self.ask(user, 'blockers', kind, id)
            return response.status, str(response.body).replace(id, 'ID')

        (segment_id,) = self.cloud.db.column('SELECT id FROM networksegments')
        for user, kind, id in (
            ('stranger', 'network', self.network_id),
            ('stranger', 'subnet', self.network(self.demo)[1]),
            ('stranger', 'port', self.port_id),
            ('stranger', 'router', self.router(self.demo)),
            ('stranger', 'security-group', self.group(self.demo)),
            ('stranger', 'project', self.demo),
            ('member', 'segment', segment_id),
            ('member', 'host', 'net1'),
        ):
            missing = refusal(user, kind, plants.new_id())
            self.assertEqual(404, missing[0])
            self.assertEqual(missing, refusal(user, kind, id))
        self.assertEqual(
            refusal('admin', 'port', plants.new_id()),
            refusal('stranger', 'port', self.port_id),
        )
        self.assertEqual(
            refusal('stranger', 'network', 'missing'),
            refusal('stranger', 'network', 'ours'),
        )

    def test_a_name_is_looked_up_in_the_own_project_alone(self):
        theirs, _ = self.network(self.other, name='ours')
        self.assertEqual(
            [('port', self.port_id)], self.summary('network', 'ours')
        )
        twin, _ = self.network(self.demo, name='ours')
        refusal = self.ask('member', 'blockers', 'network', 'ours')
        self.assertEqual(400, refusal.status)
        self.assertEqual(
            {twin, self.network_id},
            set(tenants.UUID.findall(str(refusal.body))),
        )
        self.assertEqual(400, self.status('member', "'\0\U0001f642"))

    def test_to_see_a_resource_is_not_enough(self):
        shared, _ = self.network(self.other, shared=True)
        self.assertEqual(403, self.status('member', shared))
        self.assertEqual(403, self.status('member', self.external(self.other)))

    def test_a_whole_project_is_for_an_admin(self):
        refusal = self.ask('member', 'blockers', 'project', self.demo)
        self.assertIn('Only an admin', str(refusal.body))

    def test_another_role_is_refused(self):
        self.assertEqual(403, self.status('unprivileged'))

    def test_an_operator_switches_it_off(self):
        with self.policy(get_own_consistency_blockers='!'):
            self.assertEqual(403, self.status('member'))
            self.assertEqual(403, self.status('member', plants.new_id()))
            self.assertEqual(200, self.status('admin'))

    def test_whoever_passes_the_admins_rule_sees_every_project(self):
        admins = self.answer('admin', 'blockers', 'network', self.network_id)
        self.assertNotIn('count', admins[0])
        with self.policy(get_consistency_blockers='role:member'):
            got = self.ask('stranger', 'blockers', 'network', self.network_id)
        self.assertEqual(admins, got.body['consistency_blockers'])

    def test_it_follows_an_operators_policy_for_neutron(self):
        with self.policy(get_network='rule:admin_only'):
            self.assertEqual(404, self.status('member'))
            self.assertEqual(400, self.status('member', 'ours'))
        with self.policy(get_port='rule:admin_only'):
            self.assertEqual([('port', 1)], self.summary('network', 'ours'))
        with self.policy(**{'get_port:name': '!', 'delete_port': '!'}):
            (row,) = self.blockers('network', 'ours')
            self.assertTrue(self.blockers('port', self.port_id, role='info'))
        self.assertEqual((None, None), (row['name'], row['command']))


class SharingTest(TestCase):
    def test_a_shared_network(self):
        network_id, subnet_id = self.network(self.demo, shared=True)
        own = self.port(network_id, self.demo)
        theirs = [self.port(network_id, self.other) for _ in 'ab']
        self.port(network_id, self.other, device_owner='network:dhcp')
        for kind, id in (('network', network_id), ('subnet', subnet_id)):
            self.assertEqual(
                [('port', 2), ('port', own)], self.summary(kind, id)
            )
        self.assertIn(f'{ASK} {id}', self.blockers(kind, id)[0]['detail'])
        self.unblock('network', network_id)
        self.assertEqual([('port', 2)], self.summary('network', network_id))
        for port_id in theirs:
            self.cloud.delete('port', port_id)
        self.assertEqual([], self.summary('network', network_id))
        self.run_as('member', f'openstack network delete {network_id}')

    def test_an_external_network(self):
        external = self.external(self.demo)
        router_id = self.router(self.demo, external)
        self.router(self.other, external)
        own = self.floating_ip(self.demo, external)
        self.floating_ip(self.other, external)
        self.assertEqual(
            [('port', 1), ('router', router_id)],
            self.summary('network', external),
        )
        automatic = self.summary('network', external, role='automatic')
        self.assertIn(('floating-ip', own), automatic)
        self.assertIn(('port', 1), automatic)
        self.unblock('network', external)
        self.assertEqual([('port', 1)], self.summary('network', external))

    def test_a_security_group_shared_by_rbac(self):
        group_id = self.group(self.demo, shared_with=self.other)
        own, _ = (
            self.port(self.network(p)[0], p, security_groups=[group_id])
            for p in (self.demo, self.other)
        )
        self.post(
            'security-group-rules',
            'security_group_rule',
            project_id=self.other,
            security_group_id=self.group(self.other),
            direction='ingress',
            remote_group_id=group_id,
        )
        asked = ('security-group', group_id)
        self.assertEqual([('port', 1), ('port', own)], self.summary(*asked))
        self.assertIn(
            ('security-group-rule', 1), self.summary(*asked, role='automatic')
        )
        self.unblock(*asked)
        self.assertEqual([('port', 1)], self.summary(*asked))
        self.assertIn(self.ask('stranger', 'blockers', *asked)[0], (403, 404))

    def test_no_command_follows_a_step_of_another_project(self):
        external = self.external(self.other)
        network_id, subnet_id = self.network(self.demo, shared=True)
        router_id = self.router(self.demo, external, subnet_id)
        port_id = self.port(network_id, self.other)
        theirs = self.floating_ip(self.other, external, port_id=port_id)
        hidden, interface = self.blockers('router', router_id)
        self.assertEqual(
            ('floating-ip', 1), (hidden['resource_type'], hidden['count'])
        )
        self.assertIsNone(interface['command'])
        self.cloud.delete('floatingip', theirs)
        # We did not read their port, so it may be in use.
        self.assertTrue(self.blockers('router', router_id)[0]['in_use'])
        self.unblock('router', router_id)
        self.run_as('member', f'openstack router delete {router_id}')

    def test_a_slaac_subnet_counts_the_ports_that_lose_an_address(self):
        slaac = dict.fromkeys(('ipv6_ra_mode', 'ipv6_address_mode'), 'slaac')
        network_id, id = self.network(self.demo, 'fd00::/64', slaac)
        self.port(network_id, self.other)
        self.assertEqual([], self.summary('subnet', id))
        self.assertEqual(
            [('port', 1)], self.summary('subnet', id, role='automatic')
        )


class OperatorsPartTest(TestCase):
    def test_a_finding_is_not_described(self):
        network_id, subnet_id = self.network(self.demo)
        self.port(
            network_id,
            self.demo,
            device_owner='network:floatingip',
            device_id=plants.new_id(),
        )
        plants.leak(self.cloud, subnet_id, '10.0.0.100')
        self.cli.json('scan')
        (row,) = self.blockers('subnet', subnet_id)
        self.assertIn(f'knows of a fault in it. {ASK}', row['detail'])
        self.unblock('subnet', subnet_id)
        self.assertEqual([], self.cloud.ports(network_id))

    def test_a_repair_is_the_operators(self):
        network_id, subnet_id = self.network(self.demo)
        self.cloud.db.sql('DELETE FROM ipamsubnets')
        self.cli.json('scan')
        (row,) = self.blockers('network', network_id)
        self.assertEqual(
            (subnet_id, None), (row['resource_id'], row['command'])
        )

    def test_the_default_group_is_not_taken_from_its_ports(self):
        self.port(self.network(self.demo)[0], self.demo)
        self.assertEqual([None], self.commands('security-group', 'default'))

    def test_a_servers_port(self):
        network_id, _ = self.network(self.demo)
        server = {'device_owner': 'compute:nova', 'device_id': plants.new_id()}
        port_id = self.port(
            network_id, self.demo, **server, **{'binding:host_id': plants.HOST}
        )
        (row,) = self.blockers('network', network_id)
        self.assertTrue(row['in_use'])
        self.assertIn('server remove port', row['command'])
        with self.policy(delete_port='not field:port:device_owner=~^compute:'):
            (detach,) = self.commands('port', port_id)
            self.assertEqual([], self.blockers('port', port_id, role='info'))
        self.assertEqual(row['command'].partition(' && ')[0], detach)
        self.unblock('network', network_id)
        self.assertEqual([], self.cloud.ports(network_id))

    def test_a_share_server_is_the_operators(self):
        network_id, _ = self.network(self.demo)
        share = {'device_owner': 'manila:share', 'device_id': plants.new_id()}
        self.port(network_id, self.demo, **share)
        self.assertEqual([None], self.commands('network', network_id))


class BoundsTest(TestCase):
    def setUp(self):
        super().setUp()
        self.ids = crowd.build(self.cloud, self.demo)

    def add(self, project_id, count):
        *place, _ = self.ids.values()
        crowd.add(self.cloud.db, *place, project_id, count)

    def work(self, kind):
        before = crowd.work(self.cloud.db)
        self.assertEqual(
            200, self.ask('member', 'blockers', kind, self.ids[kind]).status
        )
        return [b - a for a, b in zip(before, crowd.work(self.cloud.db))]

    def test_more_ports_need_no_more_statements_or_rows(self):
        def work():
            return {
                kind: min(self.work(kind) for _ in 'ab') for kind in self.ids
            }

        self.add(self.demo, first_page.PAGE + 1)
        self.add(self.other, 10)
        few = work()
        self.add(self.demo, 2000)
        self.add(self.other, 3000)
        for kind, counts in work().items():
            for before, now in zip(few[kind], counts):
                # A page has other ports now, and Neutron's caches expire.
                self.assertLess(now, before + 50, kind)
        hidden, *page, rest = self.summary('network', self.ids['network'])
        self.assertEqual(
            (('port', 3010), first_page.PAGE, ('port', 2002)),
            (hidden, len(page), rest),
        )

    def test_past_the_limit_it_says_so(self):
        self.cloud.db.sql(
            'INSERT INTO routerroutes (destination, nexthop, router_id) '
            "SELECT CONCAT(INET_NTOA(seq), '/32'), '10.0.0.9', %s "
            f'FROM seq_1_to_{5 * first_page.MOST_ROWS}',
            self.ids['router'],
        )
        (row,) = self.blockers('network', self.ids['network'])
        self.assertIn('too many', row['detail'])
        self.assertLess(self.work('network')[1], 2 * first_page.MOST_ROWS)
