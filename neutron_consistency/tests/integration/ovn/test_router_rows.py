"""Lost rows of a distributed OVN router come back as Neutron wrote them."""

import testtools

from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.functional import plants_routers as routers
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import ovn
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import shared


@shared.once
def distributed_cloud():
    options = {'ovn': {'enable_distributed_floating_ip': True}}
    return ovn.OvnCloud(shared.neutron_database(), ovn.GUARDED, options)


class LostRowTest(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.cloud = distributed_cloud()
        self.cli = cli.InProcess(self.cloud)

    def rows(self, table):
        return sorted(self.cloud.db.sql(f'SELECT * FROM {table}'))

    def restore(self, finding):
        (row,) = self.cli.repair_now(finding['id'], '--action=restore')
        self.assertEqual('repaired', row['outcome'], row)
        self.assertEqual([], self.cli.findings())

    def restore_undo_and_restore(self, check, table, healthy):
        damaged = self.rows(table)
        (finding,) = self.cli.findings(f'--check={check}')
        self.restore(finding)
        self.assertEqual(healthy, self.rows(table))

        self.assertEqual(0, self.cli.run('undo', finding['id']).code)
        self.assertEqual(damaged, self.rows(table))
        (again,) = self.cli.findings(f'--check={check}')
        self.assertEqual(finding['id'], again['id'])
        self.restore(again)

    def test_a_live_interface_gets_its_row_and_stays_plugged_in(self):
        external = plants.external_network(self.cloud)
        router_id = routers.router(self.cloud, external)
        is_distributed = self.cloud.db.column(
            'SELECT distributed FROM router_extra_attributes '
            'WHERE router_id = %s',
            router_id,
        )
        self.assertEqual(schema.RELEASE >= (24,), any(is_distributed))
        network_id, subnet_id = self.cloud.network()
        routers.attach(self.cloud, router_id, subnet_id=subnet_id)
        port = self.cloud.create('port', network_id=network_id)
        floating = {
            'floating_network_id': external,
            'port_id': port['id'],
            'project_id': port['project_id'],
        }
        healthy = self.rows('routerports')
        plugged = self.cloud.ovn.router_ports(router_id)
        self.cloud.db.sql(
            'DELETE FROM routerports WHERE port_type = %s', routers.INTERFACE
        )
        self.cloud.expect(404, 'POST', 'floatingips', {'floatingip': floating})

        self.restore_undo_and_restore(routers.MISMATCH, 'routerports', healthy)
        self.cloud.create('floatingip', **floating)
        self.assertEqual(plugged, self.cloud.ovn.router_ports(router_id))

    @testtools.skipIf(schema.RELEASE < (23,), 'a router needs no such row')
    def test_a_router_gets_its_attributes(self):
        table = 'router_extra_attributes'
        routers.router(self.cloud)  # it shows whether routers are distributed
        router_id = routers.router(self.cloud)
        healthy = self.rows(table)
        self.cloud.db.sql(
            f'DELETE FROM {table} WHERE router_id = %s', router_id
        )
        change = {'router': {'enable_default_route_ecmp': False}}
        self.cloud.expect(500, 'PUT', f'routers/{router_id}', change)

        self.restore_undo_and_restore(
            'router-missing-attributes', table, healthy
        )
        self.cloud.expect(200, 'PUT', f'routers/{router_id}', change)
        self.assertEqual(204, self.cloud.delete('router', router_id))
