"""What looks like a leak to a script, and is not one."""

import uuid

from neutron_consistency.tests.integration.nova import base
from neutron_consistency.tests.servers import nova
from neutron_consistency.tests.servers import nova_cloud


class HealthyServerTest(base.TestCase):
    """A live migration in flight is in test_inactive_binding."""

    def test_two_nics_on_one_network(self):
        self.assertEqual(2, len(self.boot(nics=2).ports()))
        self.assert_untouched()

    def test_reschedule_that_cleaned_up(self):
        self.boot('reschedule', nics=2)
        self.assert_untouched()

    def test_reschedule_that_moved_its_port_and_a_nic_added_later(self):
        self.boot('reschedule keep-ports').attach(self.network_id)
        self.assert_untouched()

    def test_build_that_has_not_claimed_its_ports(self):
        server = self.begin_boot('hold-claim', nics=2).wait_until_held()
        self.assertEqual(['', ''], [p['device_owner'] for p in server.ports()])
        self.assert_untouched()

    def test_build_even_with_an_abandoned_port(self):
        server = self.begin_boot('lose-reply hold-spawning').wait_until_held()
        self.assertEqual(2, len(server.ports()))
        self.assert_untouched()

    def test_error_even_with_an_abandoned_port(self):
        self.boot('lose-reply').act('os-resetState', {'state': 'error'})
        self.assert_untouched()

    def test_shelved(self):
        server = self.boot(nics=2)
        server.act('shelve')
        server.wait('shelved_offloaded')
        self.assert_untouched()

    def test_soft_deleted(self):
        self.boot().soft_delete()
        self.assert_untouched()

    def test_resize_in_flight_and_unconfirmed(self):
        server = self.boot('hold-resize_finish', nics=2)
        server.act('resize', {'flavorRef': nova_cloud.LARGE})
        server.wait_until_held()
        self.assert_untouched()

        server.release()
        server.wait('resized')
        self.assert_untouched()

    def test_evacuation_whose_ports_have_moved_before_the_server(self):
        server = self.boot('hold-rebuild_spawning', nics=2)
        with self.nova.host_down(server.host):
            server.act('evacuate', {})
            server.wait_until_held()
        hosts = {port['binding:host_id'] for port in server.ports()}
        self.assertEqual({server.other_host}, hosts)
        self.assert_untouched()

    def test_running_server_that_gives_404_for_want_of_its_mapping(self):
        server = self.boot()
        server.lose_mapping()
        self.assertEqual(404, self.nova.api('GET', server.path).status)
        # Make it the last of the first page: it is no good as a marker.
        self.cloud.fill_cell0(nova.PAGE_SIZE - 1)
        self.assert_untouched()


class RelabelledPortTest(base.TestCase):
    """A member may call their server's port anything."""

    def relabel(self, port, **labels):
        member = self.cloud.keystone.headers('member')
        path, body = f'ports/{port["id"]}', {'port': labels}
        self.assertEqual(
            200, self.neutron.api('PUT', path, body, member).status
        )

    def test_running_and_stopped_servers(self):
        server = self.boot()
        [port] = server.ports()
        self.relabel(port, device_owner='network:floatingip')
        [finding] = self.assert_untouched('port-missing-floatingip')
        self.assertIn('Nova knows a server', finding['detail'])

        server.act('os-stop')
        server.wait('stopped')
        self.assert_untouched('port-missing-floatingip')

    def test_shelved_server_whose_port_looks_like_an_interface(self):
        port = self.create_port(
            fixed_ips=[{'ip_address': '10.0.0.1'}], port_security_enabled=False
        )
        server = self.boot(port=port)
        server.act('shelve')
        server.wait('shelved_offloaded')
        self.neutron.db.sql(
            "UPDATE ports SET device_owner = 'network:router_interface' "
            'WHERE id = %s',
            port['id'],
        )
        self.forget_history(port)

        [finding] = self.assert_untouched('port-missing-router')
        self.assertIn('Nova knows a server', finding['detail'])


class ForeignPortTest(base.TestCase):
    def create_bound_port(self, owner, device_id, host, vnic_type='normal'):
        binding = {'binding:host_id': host, 'binding:vnic_type': vnic_type}
        self.create_port(
            'admin',
            project_id=self.project_id,
            device_owner=owner,
            device_id=device_id,
            **binding,
        )

    def test_containers_and_bare_metal_nodes(self):
        for owner in ('compute:zun', 'compute:kuryr', 'baremetal:none'):
            self.create_bound_port(owner, str(uuid.uuid4()), nova.HOSTS[0])
        self.assert_untouched()

    def test_bare_metal_server_whose_port_is_bound_to_its_node(self):
        server, node_id = self.boot(), str(uuid.uuid4())
        self.create_bound_port('compute:nova', server.id, node_id, 'baremetal')
        self.assert_untouched()

    def test_members_ports_that_name_someone_elses_running_server(self):
        server = self.boot()
        for owner in ('', 'compute:nova'):
            self.create_port(
                'stranger', device_id=server.id, device_owner=owner
            )
        self.assert_untouched()

    def test_members_ports_that_name_someone_elses_deleted_server(self):
        server = self.boot()
        server.delete()
        for owner in ('', 'compute:nova'):
            self.create_port(
                'stranger', device_id=server.id, device_owner=owner
            )
        self.assert_untouched('port-deleted-server', 'port-deleted-server')
