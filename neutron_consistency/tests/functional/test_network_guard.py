"""What arrives on a network while Neutron deletes it."""

from neutron_consistency.tests.functional import base


class LateSegmentTest(base.TestCase):
    def the_cloud(self):
        return base.guarded()

    def test_its_id_is_released(self):
        cloud = self.the_cloud()
        network = cloud.create('network')
        (known,) = cloud.db.column(
            'SELECT id FROM networksegments WHERE network_id = %s',
            network['id'],
        )
        with cloud.db.uncommitted(
            'SELECT 1 FROM networksegments WHERE id = %s FOR UPDATE', known
        ):
            # It stops at the delete of the one segment that it knows.
            delete = self.until_it_waits(
                cloud.db, cloud.delete, 'network', network['id']
            )
            segment = self.without_waiting(
                cloud.db,
                cloud.create,
                'segment',
                network_id=network['id'],
                network_type='vlan',
                physical_network='physnet0',
            )
        self.assertEqual(204, delete.result())
        allocated = cloud.db.column(
            'SELECT vlan_id FROM ml2_vlan_allocations WHERE allocated '
            "AND physical_network = 'physnet0'"
        )
        self.assertNotIn(segment['segmentation_id'], allocated)


class LatePortTest(base.TestCase):
    """Neutron's own test cannot see the port, which is not yet committed."""

    def setUp(self):
        super().setUp()
        self.cloud = self.the_cloud()
        self.network, self.subnet = self.cloud.network()

    def the_cloud(self):
        return base.guarded()

    def refused_delete(self, **attributes):
        """Return the port, as it is after the delete that waited for it."""
        cloud = self.cloud
        hold, bulk = self.held_bulk(
            cloud, 'precommit', self.network, attributes
        )
        delete = self.until_it_waits(
            cloud.db, cloud.delete, 'network', self.network
        )
        hold.release()
        self.assertEqual((201, 409), (bulk.result().status, delete.result()))
        network = cloud.show('network', self.network)
        self.assertEqual([self.subnet], network['subnets'])
        return cloud.show('port', bulk.result().body['ports'][0]['id'])

    def test_it_keeps_its_address(self):
        (address,) = self.refused_delete()['fixed_ips']
        self.assertEqual(self.subnet, address['subnet_id'])

    def test_a_port_without_an_address_keeps_the_subnet(self):
        self.assertEqual([], self.refused_delete(fixed_ips=[])['fixed_ips'])

    def test_the_dhcp_port_stays(self):
        dhcp = self.cloud.create(
            'port', network_id=self.network, device_owner='network:dhcp'
        )
        self.refused_delete()
        self.assertEqual(dhcp, self.cloud.show('port', dhcp['id']))
