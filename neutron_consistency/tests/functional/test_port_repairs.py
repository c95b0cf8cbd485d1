"""Whole ports: labels are no evidence, undos hold, answers are verified."""

import json

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import nova_stand_in
from neutron_consistency.tests.servers import proxy
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import shared
from neutron_consistency.tests.servers.neutron import PROJECT
from neutron_consistency.tests.servers.neutron import ip

HOST = 'binding:host_id'


class LabelTest(base.ReconcilerTestCase):
    def claimed_port(self, network_id, **attributes):
        port = self.cloud.create('port', network_id=network_id, **attributes)
        claim = {'device_id': plants.new_id(), 'device_owner': 'compute:nova'}
        return self.cloud.update(
            'port', port['id'], **claim, **{HOST: plants.HOST}
        )['id']

    def assert_spared(self, port_id, words):
        rows = self.cli.repair_now(codes=[3])
        self.assert_outcomes(['needs-approval'], rows)
        self.assertIn(words, rows[0]['detail'])
        self.assertIsNotNone(self.cloud.show('port', port_id))

    def test_a_servers_port_under_another_owner(self):
        port_id = self.claimed_port(self.cloud.network()[0])
        for owner in ('network:router_interface', 'network:floatingip'):
            self.cloud.update('port', port_id, device_owner=owner)
            self.assert_spared(port_id, 'bound to a host')

    def test_only_our_record_tells_a_shelved_firewall_from_an_interface(self):
        port_id = self.claimed_port(
            self.cloud.network()[0],
            port_security_enabled=False,
            **ip('10.0.0.1'),
        )
        self.cloud.update('port', port_id, **{HOST: ''})
        labels = {'device_owner': 'network:router_interface'}
        self.cloud.update('port', port_id, device_id=plants.new_id(), **labels)
        self.assert_spared(port_id, 'port history')

    def test_a_segment_delete_spares_a_servers_port_called_dhcp(self):
        network_id, segment_id = self.cloud.two_segments()
        port_id = self.cloud.create('port', network_id=network_id)['id']
        labels = {'device_owner': 'network:dhcp', 'device_id': 'dhcp'}
        self.cloud.update('port', port_id, **labels)
        self.assertEqual(204, self.cloud.delete('segment', segment_id))
        self.assert_spared(port_id, 'a member can write')


class UndoTest(base.ReconcilerTestCase):
    def undo(self, row):
        result = self.cli.run('undo', row['id'])
        self.assertEqual(0, result.code, result)
        (port,) = self.cloud.ports(row['network_id'])
        return port, result.out

    def test_a_restored_port_is_spared_and_known_by_its_old_finding(self):
        plants.dhcp_stranded_port(self.cloud)
        worker = self.with_options(
            auto_repair='dhcp-stranded-port', grace_period=0
        )
        (row,) = worker.json('scan')
        port, _ = self.undo(row)

        self.assert_outcomes(['needs-approval'], worker.json('scan'))
        result = self.cli.run('dismiss', row['id'], '--reason=needed')
        self.assert_error(0, 'has the id', result)
        self.assertEqual([], self.cli.repair_now(codes=[0]))
        self.assertIsNotNone(self.cloud.show('port', port['id']))

    def test_an_interface_that_was_added_as_a_port(self):
        old = self.cloud.create('port', network_id=self.cloud.network()[0])
        path = f'routers/{self.cloud.create("router")["id"]}'
        self.cloud.expect(
            200, 'PUT', f'{path}/add_router_interface', {'port_id': old['id']}
        )
        self.db.sql('DELETE FROM routers')
        (finding,) = self.cli.findings()
        new, said = self.undo(*self.cli.repair_now(finding['id']))
        self.assertEqual(
            ('network:router_interface', old['security_groups']),
            (new['device_owner'], new['security_groups']),
        )
        self.assertNotIn('differs', said)

    def orphan(self, network_id, **attributes):
        labels = {'device_owner': 'network:floatingip', 'project_id': ''}
        return self.cloud.create(
            'port',
            network_id=network_id,
            device_id=plants.new_id(),
            **{**labels, **attributes},
        )

    def test_a_deferred_address_stays_deferred(self):
        network_id, segment_id = self.cloud.two_segments()
        self.cloud.subnet(network_id, '10.0.4.0/24', segment_id=segment_id)
        self.assertEqual('deferred', self.orphan(network_id)['ip_allocation'])
        new, _ = self.undo(*self.cli.repair_now())
        self.assertEqual('deferred', new['ip_allocation'])

    def test_every_difference_is_reported(self):
        self.orphan(self.cloud.network()[0])
        (row,) = self.cli.repair_now()
        (changes,) = self.db.column('SELECT changes FROM consistency_journal')
        changes = json.loads(changes)
        changes['port']['of_a_newer_neutron'] = 'blue'
        self.db.sql(
            'UPDATE consistency_journal SET changes = %s', json.dumps(changes)
        )
        self.assertIn(
            'It differs in: of_a_newer_neutron (was "blue", is null).',
            self.undo(row)[1],
        )

    def test_a_lost_floating_ip_is_named_before_and_after(self):
        external = plants.external_network(self.cloud)
        network_id, subnet_id = self.cloud.network()
        gateway = {'external_gateway_info': {'network_id': external}}
        path = f'routers/{self.cloud.create("router", **gateway)["id"]}'
        self.cloud.expect(
            200,
            'PUT',
            f'{path}/add_router_interface',
            {'subnet_id': subnet_id},
        )
        port = self.orphan(network_id, project_id=PROJECT)
        floating = self.cloud.create(
            'floatingip', floating_network_id=external, port_id=port['id']
        )
        (finding,) = self.cli.findings()
        self.assertIn('not bring back its floating IP', finding['detail'])
        self.cli.repair_now(finding['id'], codes=[0])
        said = self.cli.run('undo', finding['id']).out
        self.assertIn(floating['floating_ip_address'], said)

    def test_a_bare_metal_port_is_unbound_as_ironic_does(self):
        nova = self.useFixture(nova_stand_in.Nova())
        self.cli = cli.InProcess(self.cloud, {'nova': nova.options})
        old = self.cloud.create(
            'port',
            network_id=self.cloud.network()[0],
            device_owner='compute:nova',
            device_id=plants.new_id(),
            **{
                HOST: plants.HOST,
                'binding:vnic_type': 'baremetal',
                'binding:profile': {'local_link_information': [{'a': 'b'}]},
            },
        )
        (finding,) = self.cli.findings()
        (row,) = self.cli.repair_now(finding['id'], '--action=unbind')
        unbound = self.cloud.show('port', old['id'])
        self.assertEqual({}, unbound['binding:profile'])
        self.assertNotEqual(old['mac_address'], unbound['mac_address'])
        new, said = self.undo(row)
        self.assertEqual(old['mac_address'], new['mac_address'])
        self.assertNotIn('differs', said)


class AnswerTest(base.ReconcilerTestCase):
    def setUp(self):
        super().setUp()
        self.port_id = plants.dhcp_stranded_port(self.cloud).fields['port_id']
        self.proxy = self.useFixture(proxy.Proxy(self.cloud))
        options = {'endpoint_override': self.proxy.endpoint}
        self.cli = cli.InProcess(self.cloud, {'consistency_neutron': options})

    def assert_fails_and_anothers_delete_is_not_ours(self, status):
        self.proxy.answers = {'DELETE': status}
        self.assert_outcomes(['failed'], self.cli.repair_now(codes=[1]))
        self.assertEqual(204, self.cloud.delete('port', self.port_id))
        self.cli.repair_now(codes=[0])
        self.assert_outcomes(['failed'], self.cli.json('history'))

    def test_a_proxys_page(self):
        self.assert_fails_and_anothers_delete_is_not_ours(200)

    def test_a_success_without_effect(self):
        self.assert_fails_and_anothers_delete_is_not_ours(204)

    def test_a_server_error(self):
        self.assert_fails_and_anothers_delete_is_not_ours(500)

    def test_answers_that_are_lost(self):
        self.proxy.answers = {'DELETE': 504, 'POST': 504}
        self.proxy.forwards = True
        (row,) = self.cli.repair_now(codes=[0])
        self.assertIn('someone else may have', row['note'])

        self.assert_error(1, '504', self.cli.run('undo', row['id']))
        worker = self.with_options(auto_repair=row['check'], grace_period=0)
        self.assert_outcomes(['needs-approval'], worker.json('scan'))


if schema.RELEASE >= (29,):

    class NewerAttributesTest(base.TestCase):
        def test_an_isolated_offloaded_port_returns_as_it_was(self):
            drivers = 'port_security,port_hardware_offload_type'
            cloud = self.start(
                shared.neutron_database(),
                plugins='router,pvlan',
                config={
                    'ml2': {'extension_drivers': drivers},
                    # By default, an admin may not send a binding profile.
                    'oslo_policy': {'policy_file': 'none.yaml'},
                },
            )
            kept = {
                'pvlan_type': 'community',
                'pvlan_community': 'blue',
                'hardware_offload_type': 'switchdev',
            }
            network_id = cloud.create('network', pvlan=True)['id']
            cloud.subnet(network_id, '10.0.0.0/24')
            cloud.create(
                'port',
                network_id=network_id,
                device_owner='compute:nova',
                device_id=plants.new_id(),
                **kept,
            )
            nova = self.useFixture(nova_stand_in.Nova())
            command = cli.InProcess(cloud, {'nova': nova.options})
            (finding,) = command.findings()
            command.repair_now(finding['id'], '--action=delete', codes=[0])

            result = command.run('undo', finding['id'])
            self.assertEqual(0, result.code, result)
            self.assertNotIn('differs', result.out)

            (port,) = cloud.ports(network_id)
            self.assertEqual(kept, {key: port[key] for key in kept})
