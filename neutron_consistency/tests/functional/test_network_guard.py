"""A segment that comes after Neutron has listed those of a dying network."""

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
