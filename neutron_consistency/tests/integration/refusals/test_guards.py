"""What the matrix does not compare: words, members, logs and neighbours."""

import re

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.integration.refusals import clouds
from neutron_consistency.tests.integration.refusals import matrix as m
from neutron_consistency.tests.integration.refusals import view
from neutron_consistency.tests.integration.refusals import world
from neutron_consistency.tests.servers import neutron

MEMBER = clouds.identity(neutron.PROJECT, 'member,reader')


class GuardTestCase(base.TestCase):
    mode = 'legacy'

    def setUp(self):
        super().setUp()
        self.cloud = clouds.of(self.mode, guarded=True)
        self.world = world.fresh(self.cloud, self.mode)
        self.ids, self._log_start = self.world.ids, len(self.cloud.log)

    def send(self, status, call, **options):
        response = self.world.send(call, **options)
        self.assertEqual(status, response.status, response.body)
        return response.body

    def show(self, kind, name):
        return self.cloud.show(kind, self.ids[name])

    def assert_unchanged(self):
        now = self.world.view()
        self.assertEqual([], view.differences(self.world.at_first, now))

    def assert_logged(self, pattern):
        self.assertRegex(self.cloud.log[self._log_start :], pattern)

    def overtaken(self, hook, action, call, rival, is_guarded=True):
        """Run the rival while the call is held; return the call's response.

        :param is_guarded: A rival on a node without the plugin leaves no mark.
        """
        with self.cloud.watch(hook, 1, action) as watch:
            held = self.in_background(self.world.send, call)
            watch.wait()
            rival()
            if not is_guarded:
                self.cloud.db.sql(
                    'UPDATE provisioningblocks '
                    "SET entity = REPLACE(entity, ' overruled', '')"
                )
            watch.release()
            return held.result()


class NetworkInUseTest(GuardTestCase):
    def test_the_refusal_names_no_port_that_stock_would_have_deleted(self):
        error = self.send(409, m.delete('network', 'public'))['NeutronError']
        self.assertEqual('NetworkInUse', error['type'])
        ports = {
            port['id']
            for port in self.cloud.ports(self.ids['public'])
            if port['device_id'] != self.ids['spare']
        }
        named = set(re.findall('[-0-9a-f]{36}', error['message']))
        self.assertIn(named - {self.ids['public']}, (ports, set()))
        self.assert_logged('Network delete req-.*: refused, port')

    def test_an_owner_who_may_not_delete_a_floating_ip_deletes_none(self):
        call = m.delete('network', 'other')
        self.assertIn(self.world.send(call, headers=MEMBER).status, (404, 409))
        self.assert_unchanged()
        self.send(204, m.delete('floatingip', 'theirs'))
        self.send(204, call, headers=MEMBER)
        self.assertIsNone(self.show('floatingip', 'ours'))

    def test_a_port_forwarding_keeps_its_floating_ip(self):
        forwarding = {
            'internal_port_id': '$client',
            'internal_ip_address': '10.0.1.10',
            'internal_port': 22,
            'external_port': 22,
            'protocol': 'tcp',
        }
        path = 'floatingips/$spare/port_forwardings'
        self.send(201, m.Call('POST', path, {'port_forwarding': forwarding}))
        self.send(201, m.floating_ip('public'))
        before = self.world.view()
        self.send(409, m.delete('network', 'public'))
        self.assertEqual(before, self.world.view())


class RouterUpdateTest(GuardTestCase):
    def gateway(self, name='plain'):
        return self.show('router', name)['external_gateway_info']

    def test_a_member_learns_nothing_of_a_network_that_is_hidden(self):
        hidden = self.cloud.create('network', project_id=world.NEIGHBOUR)
        call = m.gateway('plain', {'network_id': hidden['id']})
        self.send(404, call, headers=MEMBER)
        self.assertIs(False, self.gateway()['enable_snat'])

    def test_a_member_gets_neutrons_own_errors(self):
        for router, network, status, kind in (
            ('plain', 'full', 409, 'IpAddressGenerationFailure'),
            ('plain', 'clash', 400, 'BadRequest'),
            ('busy', 'full', 409, 'RouterExternalGatewayInUseByFloatingIp'),
        ):
            call = m.gateway(router, m.via(network))
            error = self.send(status, call, headers=MEMBER)['NeutronError']
            self.assertEqual(kind, error['type'])
        self.assert_unchanged()
        self.assert_logged('refused, router .* keeps its gateway')

    def test_a_gateway_may_move_to_a_network_with_the_same_addresses(self):
        self.send(200, m.put('network', 'inner', **{'router:external': True}))
        self.send(200, m.gateway('edge', m.via('inner')))
        self.assertEqual(self.ids['inner'], self.gateway('edge')['network_id'])

    def test_enable_snat_is_saved_and_answered(self):
        for network, snat, if_match in (
            ('public', True, False),
            ('other', False, False),
            ('other', True, True),
        ):
            revision = self.show('router', 'plain')['revision_number']
            headers = {'If-Match': f'revision_number={revision}'}
            call = m.gateway('plain', m.via(network, enable_snat=snat))
            answer = self.send(200, call, headers=headers if if_match else {})
            info = answer['router']['external_gateway_info']
            self.assertIs(snat, info['enable_snat'])
            self.assertEqual(info, self.gateway())
            self.assertGreater(answer['router']['revision_number'], revision)

    def test_a_refusal_with_if_match_keeps_enable_snat(self):
        revision = self.show('router', 'busy')['revision_number']
        headers = {'If-Match': f'revision_number={revision}'}
        self.send(409, m.gateway('busy', {}), headers=headers)
        self.assert_unchanged()

    def test_a_router_in_upper_case_is_guarded(self):
        self.send(409, m.gateway('PLAIN', m.via('full')))
        self.send(409, m.gateway('BUSY', {}))
        self.assert_unchanged()

    def test_a_refused_first_gateway_keeps_enable_snat(self):
        for status, network, more in (
            (409, 'full', {}),
            (400, 'other', {'distributed': True}),
        ):
            revision = self.show('router', 'bare')['revision_number']
            call = m.gateway('bare', m.via(network, enable_snat=False), **more)
            for headers in {'If-Match': f'revision_number={revision}'}, {}:
                response = self.world.send(call, headers=headers)
                self.assertIn(response.status, (status, 412))
                self.assert_unchanged()

    def test_a_failed_move_keeps_what_an_unguarded_node_has_set(self):
        self.test_a_failed_move_keeps_what_another_request_has_set(False)

    def test_a_failed_move_keeps_what_another_request_has_set(
        self, is_guarded=True
    ):
        call = m.gateway('plain', m.via('other'), routes=m.routes('10.0.1.9'))
        rival = m.gateway(
            'plain',
            m.via('public', enable_snat=True),
            routes=m.routes('10.0.1.8'),
        )
        response = self.overtaken(
            'create_port_postcommit',
            'doom',
            call,
            lambda: self.send(200, rival),
            is_guarded,
        )
        self.assertEqual(500, response.status)
        router = self.show('router', 'plain')
        self.assertEqual(m.routes('10.0.1.8'), router['routes'])
        self.assertIs(True, router['external_gateway_info']['enable_snat'])

    def test_a_new_name_does_not_stop_the_clean_up(self):
        response = self.overtaken(
            'create_port_postcommit',
            'doom',
            m.gateway('plain', m.via('other'), routes=m.routes('10.0.1.9')),
            lambda: self.send(200, m.put('router', 'plain', name='new')),
        )
        self.assertEqual(500, response.status)
        router = self.show('router', 'plain')
        self.assertEqual(('new', []), (router['name'], router['routes']))
        blocks = (
            "SELECT * FROM provisioningblocks WHERE entity LIKE 'neutron%%'"
        )
        self.assertFalse(self.cloud.db.sql(blocks))

    def test_a_killed_worker_does_not_stop_later_clean_ups(self):
        self.cloud.db.sql(
            'INSERT INTO provisioningblocks (standard_attr_id, entity) '
            'SELECT standard_attr_id, %s FROM routers WHERE id = %s',
            'neutron-consistency 1700000000 killed',
            self.ids['plain'],
        )
        routes = m.routes('10.0.1.9')
        self.send(409, m.gateway('plain', m.via('full'), routes=routes))
        self.assertEqual([], self.show('router', 'plain')['routes'])

    def test_a_served_request_does_not_hide_one_that_still_runs(self):
        blocks = (
            "SELECT entity FROM provisioningblocks WHERE entity LIKE 'n%%'"
        )

        def meanwhile():
            self.send(200, m.put('router', 'plain', routes=[]))
            self.assertEqual(1, len(self.cloud.db.sql(blocks)))

        move = m.gateway('plain', m.via('other'))
        response = self.overtaken(
            'create_port_postcommit', 'hold', move, meanwhile
        )
        self.assertEqual(200, response.status)
        self.assertFalse(self.cloud.db.sql(blocks))

    def test_two_requests_that_both_fail_are_both_taken_back(self):
        first = m.gateway('plain', m.via('other'), routes=m.routes('10.0.1.9'))
        second = m.gateway('plain', m.via('full'))
        with self.cloud.watch('create_port_postcommit', 1, 'doom') as watch:
            held = self.in_background(self.send, 500, first)
            watch.wait()
            self.send(409, second)
            watch.release()
            held.result()
        self.assert_unchanged()

    def test_the_last_resort_gives_way_to_a_request_that_is_served(self):
        """The rival arrives when the old gateway's new port is created."""
        call = m.gateway('plain', m.via('other'), distributed=True)
        with self.cloud.watch('create_port_postcommit', 2, 'hold') as watch:
            refused = self.in_background(self.send, 400, call)
            watch.wait()
            self.send(200, m.gateway('plain', m.via('other')))
        refused.result()
        self.assertEqual(self.ids['other'], self.gateway()['network_id'])

    def test_the_last_resort_keeps_the_address(self):
        before = self.gateway()
        self.send(400, m.gateway('plain', m.via('other'), distributed=True))
        self.assertEqual(before, self.gateway())
        self.assert_logged('restored external_gateway_info of router')


class InterfaceTest(GuardTestCase):
    def test_the_loser_of_a_port_hears_that_it_is_in_use(self):
        with self.cloud.watch('update_port_precommit', 1, 'hold') as watch:
            winner = self.in_background(
                self.send, 200, m.attach('plain', port_id='$free')
            )
            watch.wait()
            loser = self.until_it_waits(
                self.cloud.db,
                self.send,
                409,
                m.attach('bare', port_id='$free'),
                headers=MEMBER,
            )
        winner.result()
        self.assertEqual('PortInUse', loser.result()['NeutronError']['type'])
        port = self.show('port', 'free')
        self.assertEqual(self.ids['plain'], port['device_id'])
        self.assert_logged('refused, another request took port')

    def test_a_refused_attach_keeps_a_row_that_was_there_before(self):
        self.cloud.db.sql(
            "UPDATE ports SET device_id = '' WHERE id = %s",
            self.ids['interface'],
        )
        rows = self.cloud.db.sql('SELECT * FROM routerports')
        self.send(400, m.attach('plain', port_id='$interface'))
        self.assertEqual(rows, self.cloud.db.sql('SELECT * FROM routerports'))


class DistributedInterfaceTest(GuardTestCase):
    mode = 'dvr'

    def test_a_refused_attach_leaves_a_bound_port_bound(self):
        subnet = self.send(201, m.subnet('side', '10.0.9.0/24'))['subnet']
        ips = [
            {'subnet_id': id} for id in (self.ids['side_subnet'], subnet['id'])
        ]
        bind = {'fixed_ips': ips, 'binding:host_id': 'node-any-a'}
        self.send(200, m.put('port', 'free', **bind))
        self.assertEqual('ovs', self.show('port', 'free')['binding:vif_type'])
        before = self.world.view()
        self.send(400, m.attach('plain', port_id='$free'), headers=MEMBER)
        self.assertEqual([], view.differences(before, self.world.view()))


class GatewayPolicyTest(base.TestCase):
    def test_a_refused_move_keeps_the_port_and_the_lack_of_a_policy(self):
        config = {'ml2': {'extension_drivers': 'port_security,qos'}}
        cloud = self.start(plugins='router,qos,consistency', config=config)
        old, new = (
            cloud.create('network', **{'router:external': True})['id']
            for _ in range(2)
        )
        cloud.subnet(old, '192.0.2.0/24')
        cloud.subnet(new, '198.51.100.0/24')
        info = {'external_gateway_info': {'network_id': old}}
        router = cloud.create('router', **info)
        body = {'policy': {'name': 'slow', 'project_id': neutron.PROJECT}}
        policy = cloud.expect(201, 'POST', 'qos/policies', body)['policy']

        def move(status, policy_id, **more):
            info = {'network_id': new, 'qos_policy_id': policy_id}
            body = {'router': {'external_gateway_info': info, **more}}
            cloud.expect(status, 'PUT', f'routers/{router["id"]}', body)
            return cloud.show('router', router['id'])['external_gateway_info']

        (port,) = cloud.ports(old)
        move(404, router['id'])  # the id of no policy
        self.assertEqual([port['id']], [p['id'] for p in cloud.ports(old)])
        after = move(400, policy['id'], distributed=True)
        self.assertEqual(router['external_gateway_info'], after)
        self.assertEqual(
            policy['id'], move(200, policy['id'])['qos_policy_id']
        )


class CreateTest(GuardTestCase):
    def test_a_subnet_that_another_request_uses_is_kept(self):
        response = self.overtaken(
            'create_subnet_postcommit',
            'doom',
            m.subnet('loose', '2001:db8::/64', **m.SLAAC),
            lambda: self.send(201, m.port('loose')),
        )
        self.assertEqual(500, response.status)
        self.assertEqual(2, len(self.show('network', 'loose')['subnets']))
        self.assert_logged('kept subnet .*: another request uses it')

    def test_a_subnet_that_neutron_tries_again_is_served_once(self):
        with self.cloud.watch('create_subnet_postcommit', 1, 'deadlock'):
            self.send(201, m.subnet('loose', '10.0.9.0/24'))
        self.assertEqual(2, len(self.show('network', 'loose')['subnets']))

    def test_two_subnets_that_do_not_overlap_are_both_served(self):
        with self.cloud.watch('create_subnet_precommit', 1, 'hold') as watch:
            first = self.in_background(
                self.send, 201, m.subnet('loose', '10.0.8.0/24')
            )
            watch.wait()
            second = self.until_it_waits(
                self.cloud.db, self.send, 201, m.subnet('loose', '10.0.9.0/24')
            )
        first.result(), second.result()

    def test_a_floating_ip_that_an_unguarded_node_uses_is_kept(self):
        self.test_a_floating_ip_that_another_request_uses_is_kept(False)

    def test_a_floating_ip_that_another_request_uses_is_kept(
        self, is_guarded=True
    ):
        def associate():
            (id,) = self.cloud.db.column(
                'SELECT id FROM floatingips WHERE floating_ip_address = %s',
                '198.51.100.30',
            )
            self.cloud.update('floatingip', id, port_id=self.ids['client'])

        call = m.floating_ip('public', floating_ip_address='198.51.100.30')
        response = self.overtaken(
            'update_port_precommit', 'doom', call, associate, is_guarded
        )
        self.assertEqual(500, response.status)
        self.assert_logged('kept floating IP .*: another request uses it')
        path = f'floatingips?port_id={self.ids["client"]}'
        self.assertTrue(self.cloud.expect(200, 'GET', path)['floatingips'])
