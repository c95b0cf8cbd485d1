"""A repair of a router lets through the request that its fault blocked."""

from neutron_consistency.common import terms
from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.functional import plants_routers as routers
from neutron_consistency.tests.functional import races


class RouterTestCase(base.ReconcilerTestCase):
    def repair(self, *action):
        (finding,) = self.cli.findings()
        rows = self.cli.repair_now(finding['id'], *action, codes=[0])
        self.assert_outcomes(['repaired'], rows)
        return finding

    def undo(self, finding):
        result = self.cli.run('undo', finding['id'])
        self.assertEqual(0, result.code, result)

    def repair_undo_and_repair(self, *action):
        self.undo(self.repair(*action))
        self.repair(*action)

    def rows(self):
        return sorted(self.db.column('SELECT port_type FROM routerports'))

    @property
    def router_id(self):
        return self.db.column('SELECT id FROM routers')[0]


class BlockedRequestTest(RouterTestCase):
    def test_a_subnet_is_attached_once_the_port_without_a_row_is_gone(self):
        at = routers.router_interface_without_row(self.cloud).fields

        def attach():
            return routers.attach(
                self.cloud, self.router_id, subnet_id=at['subnet_id']
            ).status

        self.assertEqual(409, attach())
        self.assertEqual(409, self.cloud.delete('port', at['port_id']))
        self.repair_undo_and_repair()
        self.assertEqual(200, attach())

    def test_a_floating_ip_reaches_a_subnet_once_the_row_is_restored(self):
        at = routers.router_interface_without_row(self.cloud).fields
        external = plants.external_network(self.cloud)
        gateway = {'network_id': external}
        self.cloud.update(
            'router', self.router_id, external_gateway_info=gateway
        )
        port = self.cloud.create('port', network_id=at['network_id'])
        floating = {
            'floating_network_id': external,
            'port_id': port['id'],
            'project_id': port['project_id'],
        }
        self.cloud.expect(404, 'POST', 'floatingips', {'floatingip': floating})
        self.repair_undo_and_repair('--action=restore')
        self.cloud.create('floatingip', **floating)

    def test_a_route_is_accepted_once_the_interface_has_its_label(self):
        routers.router_row_without_label(self.cloud)
        routes = [{'destination': '203.0.113.0/24', 'nexthop': '10.0.0.9'}]
        request = (f'routers/{self.router_id}', {'router': {'routes': routes}})
        self.cloud.expect(400, 'PUT', *request)
        self.repair_undo_and_repair()
        self.cloud.expect(200, 'PUT', *request)

    def test_a_spare_gateways_address_is_free_and_undo_has_the_row(self):
        at = routers.router_spare_gateway(self.cloud).fields
        floating = {
            'floating_network_id': at['network_id'],
            'floating_ip_address': at['ip_address'],
            'project_id': plants.PROJECT,
        }
        self.cloud.expect(409, 'POST', 'floatingips', {'floatingip': floating})
        self.undo(self.repair())
        self.assertEqual([terms.GATEWAY], self.rows())
        self.repair()
        self.cloud.create('floatingip', **floating)

    def test_a_network_is_deleted_once_its_snat_port_is_gone(self):
        at = routers.router_stale_snat_port(self.cloud).fields
        self.assertEqual(409, self.cloud.delete('network', at['network_id']))
        attach = routers.attach(
            self.cloud, self.router_id, subnet_id=at['subnet_id']
        )
        self.assertEqual(400, attach.status)
        self.repair_undo_and_repair()
        self.assertEqual(204, self.cloud.delete('network', at['network_id']))

    def test_a_distributed_router_is_deleted_once_it_has_attributes(self):
        router_id = routers.router(self.cloud, distributed=True)
        self.db.sql('DELETE FROM router_extra_attributes')
        self.assertEqual(500, self.cloud.delete('router', router_id))
        self.repair_undo_and_repair()
        self.assertTrue(self.cloud.show('router', router_id)['distributed'])
        self.assertEqual(204, self.cloud.delete('router', router_id))

    def test_a_floating_ip_gets_the_surplus_agent_gateways_address(self):
        at = plants.PLANTS['port_surplus_agent_gateway'].run(self.cloud).fields
        floating = {
            'floating_network_id': at['network_id'],
            'project_id': plants.PROJECT,
        }
        self.cloud.expect(409, 'POST', 'floatingips', {'floatingip': floating})
        self.repair_undo_and_repair()
        self.cloud.create('floatingip', **floating)


class MembersLabelTest(RouterTestCase):
    def as_member(self, port_id, **attributes):
        member = {
            'X-Project-Id': plants.PROJECT,
            'X-User-Id': 'member',
            'X-Roles': 'member,reader',
        }
        path, body = f'ports/{port_id}', {'port': attributes}
        response = self.cloud.api('PUT', path, body, member)
        self.assertEqual(200, response.status, response)

    def assert_needs_a_choice(self):
        (finding,) = self.cli.findings()
        self.assertIn('may be in use: ', finding['detail'])
        self.assertIn('bound to a host', finding['detail'])
        rows = self.cli.repair_now(finding['id'])
        self.assert_outcomes(['needs-approval'], rows)

    def test_a_servers_port_that_says_it_is_an_interface_survives(self):
        port_id = plants.server_port(self.cloud)['id']
        router_id = routers.router(self.cloud)
        self.as_member(
            port_id, device_owner=terms.INTERFACE, device_id=router_id
        )
        self.assert_needs_a_choice()
        finding = self.repair('--action=unlabel')
        port = self.cloud.show('port', port_id)
        self.assertEqual(
            ('', plants.HOST), (port['device_owner'], port['binding:host_id'])
        )
        self.undo(finding)
        self.assertEqual(409, self.cloud.delete('port', port_id))

    def test_undo_takes_no_label_that_a_server_has_given_since(self):
        port_id = routers.router_row_without_label(self.cloud).fields[
            'port_id'
        ]
        finding = self.repair()
        claim = {'device_owner': 'compute:nova', 'device_id': plants.new_id()}
        before = self.cloud.update('port', port_id, **claim)
        self.assert_error(1, 'new owner', self.cli.run('undo', finding['id']))
        self.assertEqual(before, self.cloud.show('port', port_id))

    def test_an_interface_that_a_server_reuses_outlives_its_router(self):
        router_id = routers.router(self.cloud)
        port_id = routers.interface(self.cloud, router_id)['id']
        self.as_member(port_id, device_owner='', device_id='')
        self.cloud.update(
            'port',
            port_id,
            device_owner='compute:nova',
            device_id=plants.new_id(),
            **{'binding:host_id': plants.HOST},
        )
        self.assert_needs_a_choice()
        self.undo(self.repair('--action=remove'))
        self.assertEqual(409, self.cloud.delete('router', router_id))
        self.repair('--action=remove')
        self.assertEqual(204, self.cloud.delete('router', router_id))
        self.assertIsNotNone(self.cloud.show('port', port_id))


class BetweenTwoRequestsTest(RouterTestCase):
    """A delete first changes the port's owner."""

    def setUp(self):
        super().setUp()
        planted = routers.router_interface_without_row(self.cloud)
        self.port_id = planted.fields['port_id']

    def apply_with(self, before_delete):
        scheduled = races.Scheduled(self.cli, [routers.MISMATCH])
        delete, pending = scheduled.api.delete, [before_delete]

        def overtaken(*arguments):
            while pending:
                pending.pop()()
            delete(*arguments)

        self.patch(scheduled.api, 'delete', overtaken)
        return scheduled.apply()

    def owner(self):
        return self.cloud.show('port', self.port_id)['device_owner']

    def test_only_a_backends_status_report_lets_it_go_on(self):
        def rename():
            self.cloud.update('port', self.port_id, name='mine')

        def die():
            raise SystemExit

        def report_status():
            self.db.sql("UPDATE ports SET status = 'BUILD'")
            self.db.sql(
                'UPDATE standardattributes '
                'SET revision_number = revision_number + 1'
            )

        self.assertEqual(['changed'], self.apply_with(rename))
        self.assertEqual(terms.INTERFACE, self.owner())
        self.assertRaises(SystemExit, self.apply_with, die)
        (finding,) = self.cli.findings(f'--check={routers.MISMATCH}')
        self.assertIn('interrupted', finding['detail'])
        self.cloud.update('port', self.port_id, device_owner=terms.INTERFACE)
        self.assertEqual(['repaired'], self.apply_with(report_status))


class MigrationTest(RouterTestCase):
    def test_a_router_is_healthy_in_every_mode_that_it_passes(self):
        for host in (plants.HOST, plants.OTHER_HOST):
            plants.agent(self.cloud, host, 'L3 agent')
        router_id = routers.router(
            self.cloud,
            plants.external_network(self.cloud),
            admin_state_up=False,
        )
        routers.attach(
            self.cloud, router_id, subnet_id=self.cloud.network()[1]
        )
        seen = set()
        for distributed, ha in ((True, False), (False, True), (False, False)):
            self.cloud.update(
                'router', router_id, distributed=distributed, ha=ha
            )
            seen.update(self.rows())
            self.assertEqual([], self.cli.findings())
        self.assertEqual(6, len(seen), seen)
