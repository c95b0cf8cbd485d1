"""Which fault a router's port has, and which actions it is offered."""

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import examining
from neutron_consistency.checks.engine import registry
from neutron_consistency.checks.engine.finding import Scope
from neutron_consistency.checks.routers import router_check
from neutron_consistency.clients import cloud
from neutron_consistency.cmd import config
from neutron_consistency.common import terms
from neutron_consistency.db.neutron import routers
from neutron_consistency.tests.functional import races
from neutron_consistency.tests.unit import small_cloud
from neutron_consistency.tests.unit import small_routers

MISMATCH, STALE = 'router-port-mismatch', 'router-stale-snat-port'
SURPLUS = 'port-surplus-agent-gateway'
DELETE_ALL = ('--approve-all', '--action=delete')


class PortTestCase(small_routers.TestCase):
    def assert_offer(self, port_id, verbs, default, check=MISMATCH):
        """That is the only finding of any router check. Return its detail."""
        public = self.the_finding(check)
        self.assertEqual(
            (port_id, 'approval'), (public['port_id'], public['repair'])
        )
        found, here = [], cloud.Cloud(config.load(self.cli.argv()[1:]))
        scan = base.Scan(here, Scope(port_id=port_id))
        examining.examine(registry.all_checks()[check], scan, found)
        self.assertEqual(
            [(verbs, default)],
            [(' '.join(each.verbs), each.default_verb) for each in found],
        )
        return public['detail']

    def rowless(self, prefix='10.0.1', **fields):
        place = self.place('other', prefix)
        return self.port(terms.INTERFACE, place, row=False, last=1, **fields)


class HealthyTest(PortTestCase):
    def test_in_the_middle_of_a_migration(self):
        self.port(terms.SNAT, self.private)  # no longer distributed
        self.ha_port()  # no longer HA
        self.set(self.interface, device_owner=terms.HA_INTERFACE)
        self.assert_healthy()

    def test_other_services_ports_and_rows(self):
        self.port('network:vpn_router_gateway', self.public, row=False)
        self.port('network:vendor', self.private)
        self.assert_healthy()

    def test_only_a_foreign_flavour_may_have_ports_of_its_own(self):
        self.db.add('flavors', id='flavor')
        id = self.router('flavoured', 'vendor', flavor_id='flavor')
        self.port(terms.GATEWAY, self.public, device_id=id)
        self.port(terms.SNAT, self.private, device_id=id)
        self.rowless(device_id=id)
        self.assert_healthy()
        self.db.sql(
            "UPDATE providerresourceassociations SET provider_name = 'dvr'"
        )
        self.assertEqual(3, len(self.findings()))

    def test_several_gateways_where_ovn_allows_them(self):
        second = self.port(terms.GATEWAY, self.place('other', '203.0.113'))
        found = self.findings(**small_routers.OVN)
        self.assertEqual(not self.has_recent_schema, bool(found))
        self.drop_row(second)
        self.the_finding(MISMATCH, **small_routers.OVN)


class NoRowTest(PortTestCase):
    def test_an_interface_that_is_down(self):
        self.assert_offer(self.rowless(), 'delete restore', 'delete')

    def test_an_active_interface_is_not_deleted_by_default(self):
        id = self.rowless(status='ACTIVE')
        self.assertIn('ACTIVE', self.assert_offer(id, 'restore delete', None))

    def test_nor_one_that_floating_ips_depend_on(self):
        self.floating_ip()
        self.drop_row(self.interface)
        (step,) = self.cli.repair_now(f'--check={MISMATCH}', *DELETE_ALL)
        self.assertEqual('needs-approval', step['outcome'])
        self.assertIn('floating IPs depend on it', step['detail'])
        (named,) = self.cli.repair_now(step['id'])
        self.assertIn('Choose with --action', named['note'])

    def test_a_servers_port_is_never_given_to_the_router(self):
        id = self.rowless(host='compute1')
        detail = self.assert_offer(id, 'unlabel delete', None)
        self.assertIn('bound to a host', detail)

    def test_no_row_for_what_neutron_would_not_attach(self):
        id = self.rowless('10.0.0')
        self.assert_offer(id, 'delete', 'delete')  # it overlaps
        self.db.sql(
            "UPDATE subnets SET cidr = '10.9.0.0/24' WHERE name LIKE 'o%'"
        )
        self.assert_offer(id, 'delete restore', 'delete')
        self.set(id, project_id='b' * 32)
        self.assert_offer(id, 'delete', 'delete')

    def test_a_distributed_interface_needs_its_snat_port(self):
        self.become_distributed()
        self.drop_row(self.interface)
        self.assert_offer(self.interface, 'delete', 'delete')
        self.port(terms.SNAT, self.private)
        self.assert_offer(self.interface, 'delete restore', 'delete')

    def test_a_distributed_ovn_router_has_plain_interfaces_and_no_snat(self):
        self.db.sql('UPDATE router_extra_attributes SET distributed = 1')
        self.drop_row(self.interface)
        self.assert_offer(self.interface, 'delete', 'delete')
        self.cli = self.with_config(**small_routers.OVN)
        self.assert_offer(self.interface, 'delete restore', 'delete')

    def test_a_snat_port_gets_a_row_only_if_it_is_needed(self):
        self.become_distributed()
        id = self.port(terms.SNAT, self.private, row=False)
        self.assert_offer(id, 'delete restore', 'delete')
        self.port(terms.SNAT, self.private)
        self.assert_offer(id, 'delete', 'delete')

    def test_a_bound_ha_port_only_gets_its_row(self):
        id = self.ha_port(row=False, status='ACTIVE')
        self.assert_offer(id, 'restore', 'restore')
        self.repair(self.the_finding(MISMATCH))
        self.assert_healthy()

    def test_undo_keeps_a_row_whose_port_has_changed_since(self):
        self.drop_row(self.gateway)
        finding = self.the_finding(MISMATCH)
        self.repair(finding)
        self.db.sql('UPDATE standardattributes SET revision_number = 9')
        self.assert_error(
            1, 'may be using it', self.cli.run('undo', finding['id'])
        )
        self.assert_healthy()

    def test_a_port_of_no_router_is_only_port_missing_routers(self):
        id = self.rowless(device_id=small_cloud.id_of('gone'))
        self.the_finding('port-missing-router')
        self.set(id, device_owner=routers.DELETING)
        self.the_finding('port-missing-router')


class LostLabelTest(PortTestCase):
    def test_a_blank_device_id(self):
        self.set(self.interface, device_id='')
        self.assert_offer(self.interface, 'relabel remove', 'relabel')

    def test_a_port_that_names_another_router_or_none_is_reported_once(self):
        self.patch(router_check, 'ROUTERS_PER_PAGE', 1)
        for device_id in (self.router('second'), small_cloud.id_of('gone')):
            self.set(self.interface, device_id=device_id)
            self.assert_offer(self.interface, 'relabel remove', None)

    def test_a_port_is_not_taken_from_a_server(self):
        server = small_cloud.id_of('server')
        self.set(self.interface, device_owner='compute:nova', device_id=server)
        self.db.sql("UPDATE ml2_port_bindings SET host = 'compute1'")
        self.assert_offer(self.interface, 'remove', None)

    def test_a_gateway_keeps_its_row(self):
        self.set(self.gateway, device_owner='', device_id='')
        self.assert_offer(self.gateway, 'relabel', 'relabel')


class OvertakenTest(PortTestCase):
    """The statement alone must see what came after the re-check."""

    def assert_left_alone(self, overtake, verb='restore'):
        self.patch(examining, 'recheck', lambda check, cloud, found: found)
        scheduled = races.Scheduled(self.cli, [MISMATCH])
        (step,) = scheduled.steps
        scheduled.steps = [step._replace(action=step.finding.action(verb))]
        overtake()
        before = self.db.sql('SELECT * FROM routerports')
        self.assertEqual(['changed'], scheduled.apply())
        self.assertEqual(before, self.db.sql('SELECT * FROM routerports'))

    def change_every_port(self):
        self.db.sql('UPDATE standardattributes SET revision_number = 9')

    def test_no_row_for_a_port_that_has_changed(self):
        self.drop_row(self.gateway)
        self.assert_left_alone(self.change_every_port)

    def test_no_row_for_a_port_that_another_router_took(self):
        self.drop_row(self.gateway)
        row = {'router_id': self.router('other'), 'port_id': self.gateway}
        self.assert_left_alone(lambda: self.db.add('routerports', **row))

    def test_a_row_stays_if_its_port_has_changed(self):
        self.set(self.interface, device_id='')
        self.assert_left_alone(self.change_every_port, 'remove')

    def test_a_row_stays_if_its_port_has_become_a_gateway(self):
        self.set(self.interface, device_id='')
        self.assert_left_alone(
            lambda: self.db.sql(
                'UPDATE routers SET gw_port_id = %s', self.interface
            ),
            'remove',
        )

    def test_no_link_for_a_router_that_has_got_a_gateway(self):
        self.db.sql('UPDATE routers SET gw_port_id = NULL')
        self.assert_left_alone(
            lambda: self.db.sql("UPDATE routers SET gw_port_id = 'new'"),
            'link',
        )


class SpareTest(PortTestCase):
    def test_floating_ips_depend_on_a_spare_gateway_only_if_it_is_alone(self):
        self.floating_ip()
        id = self.port(terms.GATEWAY, self.public)
        self.assert_offer(id, 'delete', 'delete')
        self.db.sql('UPDATE routers SET gw_port_id = NULL')
        self.drop_row(self.gateway)
        self.set(self.gateway, device_owner='', device_id='')
        self.assert_offer(id, 'link delete', None)

    def test_a_gateway_that_its_router_has_lost(self):
        self.db.sql('UPDATE routers SET gw_port_id = NULL')
        detail = self.assert_offer(self.gateway, 'delete link', 'delete')
        self.assertIn('gw_port_id is empty', detail)
        self.the_finding(MISMATCH, **small_routers.OVN)
        self.become_distributed()  # its interface would lack a SNAT port
        self.assert_offer(self.gateway, 'delete', 'delete')

    def test_a_port_that_an_interrupted_repair_left(self):
        id = self.port(terms.GATEWAY, self.public)
        self.set(id, device_owner=routers.DELETING)
        self.assertIn('interrupted', self.assert_offer(id, 'delete', 'delete'))

    def test_a_members_gateway_port(self):
        id = self.port(
            terms.GATEWAY,
            self.private,
            False,
            project_id=small_cloud.PROJECT,
        )
        self.assertIn(
            'A member', self.assert_offer(id, 'unlabel delete', None)
        )

    def test_a_snat_port_on_another_subnet_of_an_attached_network(self):
        place = self.place('second', '10.0.1', self.private[0])
        id = self.port(terms.SNAT, place, status='ACTIVE')
        self.assert_offer(id, 'delete', 'delete', STALE)
        self.drop_row(id)
        self.assert_offer(id, 'delete', 'delete', STALE)


class AgentGatewayTest(PortTestCase):
    def agent_gateway(self, place=None, **fields):
        fields = {'device_id': small_cloud.id_of('agent'), **fields}
        owner = terms.AGENT_GATEWAY
        return self.port(owner, place or self.public, row=False, **fields)

    def setUp(self):
        super().setUp()
        self.cloud.agent('agent', 'host', 'L3 agent')
        self.first = self.agent_gateway()

    def test_one_for_each_agent_and_network(self):
        self.agent_gateway(self.private)
        self.agent_gateway(device_id=self.cloud.agent('b', 'b', 'L3 agent'))
        self.assert_healthy()

    def test_the_active_one_stays_or_else_the_older(self):
        second = self.agent_gateway()
        self.assert_offer(second, 'delete', 'delete', SURPLUS)
        self.set(second, status='ACTIVE')
        self.assert_offer(self.first, 'delete', 'delete', SURPLUS)
        self.set(self.first, status='ACTIVE')
        self.assert_offer(second, 'delete', None, SURPLUS)
        steps = self.cli.repair_now(f'--check={SURPLUS}', *DELETE_ALL)
        self.assert_outcomes(['needs-approval'], steps)

    def test_the_advice_makes_the_choice_even_of_one_action(self):
        second = self.agent_gateway(status='ACTIVE')
        self.set(self.first, status='ACTIVE')
        for asked in (['check'], ['explain', 'port', second]):
            self.assertIn('--action=delete', self.cli.run(*asked).out)

    def test_a_members_port_never_displaces_neutrons(self):
        id = self.agent_gateway(
            status='ACTIVE', project_id=small_cloud.PROJECT
        )
        self.assert_offer(id, 'delete', None, SURPLUS)

    def test_those_of_a_missing_agent_are_only_port_missing_agents(self):
        self.agent_gateway()
        self.db.sql('DELETE FROM agents')
        checks = [finding['check'] for finding in self.findings()]
        self.assertEqual(['port-missing-agent'] * 2, checks)
