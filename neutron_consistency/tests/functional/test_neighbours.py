"""While one request is slow, no statement of a guard makes another wait."""

import contextlib

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import faults
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers.neutron import ip


class NeighbourTest(base.ReconcilerTestCase):
    def slow(self, stage):
        """A name that pauses its resource's request in the driver."""
        self.hold = self.cloud.hold(stage)
        self.addCleanup(self.hold.release)
        return self.hold.name

    @contextlib.contextmanager
    def held(self, request, *args, **kwargs):
        running = self.in_background(request, *args, **kwargs)
        self.hold.wait()
        yield
        self.assertFalse(running.done())
        self.hold.release()
        running.result()

    def promptly(self, request, *args, **kwargs):
        return self.without_waiting(self.db, request, *args, **kwargs)

    def born_port(self, **attributes):
        return self.cloud.create(
            'port',
            network_id=self.cloud.create('network')['id'],
            device_id=plants.new_id(),
            **attributes,
        )['id']

    def life_of_a_servers_port(self):
        """Runs each statement of the port history."""
        port_id = self.born_port()
        self.cloud.update('port', port_id, device_owner='compute:nova')
        self.cloud.update('port', port_id, device_id=plants.new_id())
        self.cloud.expect(204, 'DELETE', f'ports/{port_id}')

    def test_port_record_beside_a_slow_delete(self):
        port_id = self.born_port(name=self.slow('delete'))
        self.cloud.update('port', port_id, device_owner='compute:nova')
        with self.held(self.cloud.delete, 'port', port_id):
            self.promptly(self.life_of_a_servers_port)
        self.assertEqual([], self.recorded_ports())

    def test_port_record_beside_a_slow_delete_of_an_unrecorded_port(self):
        network_id, name = self.cloud.network()[0], self.slow('delete')
        port_id = self.cloud.create('port', network_id=network_id, name=name)[
            'id'
        ]
        self.db.sql('UPDATE ports SET device_id = %s', plants.new_id())
        with self.held(self.cloud.delete, 'port', port_id):
            self.promptly(self.life_of_a_servers_port)

    def test_port_record_and_its_purge_beside_a_slow_create(self):
        self.born_port()
        self.db.sql('DELETE FROM ports')
        with self.held(self.born_port, name=self.slow('precommit')):
            self.promptly(self.life_of_a_servers_port)
            self.promptly(self.cli.json, 'scan')
            self.assertEqual([], self.recorded_ports())

    def recorded_ports(self):
        return self.db.column('SELECT port_id FROM consistency_port_events')

    def test_fence_and_rollback_beside_a_slow_fenced_bulk(self):
        (slow, _), (other, _) = self.cloud.network(), self.cloud.network()
        # The fence is written for the first port, so hold the second.
        last = {**ip('10.0.0.7'), 'name': self.slow('precommit')}
        with self.held(self.cloud.bulk, slow, ip('10.0.0.5'), last):
            self.promptly(self.failed_and_healthy_bulk, other)
        self.assertEqual([], self.cloud.leaked() + self.cloud.unreserved())

    if schema.RELEASE >= (29,):  # Neutron 18, for one, locks the subnet

        def test_fence_and_rollback_beside_a_create_in_the_subnet(self):
            network_id, _ = self.cloud.network()
            port = {**ip('10.0.0.7'), 'name': self.slow('precommit')}
            with self.held(
                self.cloud.create, 'port', network_id=network_id, **port
            ):
                self.promptly(self.failed_and_healthy_bulk, network_id)
            self.assertEqual([], self.cloud.leaked() + self.cloud.unreserved())

    def failed_and_healthy_bulk(self, network_id):
        for status, *ports in (
            (400, ip('10.0.0.5'), ip('10.0.1.5')),
            (201, ip('10.0.0.5'), ip('10.0.0.6'), ip('10.0.0.8')),
        ):
            self.assertEqual(
                status, self.cloud.bulk(network_id, *ports).status
            )

    def test_segment_and_network_deletes_beside_a_slow_segment_delete(self):
        (slow, segment), (network, other) = (
            self.cloud.two_segments() for _ in range(2)
        )
        faults.service_port(self.cloud, slow, None, name=self.slow('delete'))
        faults.service_port(self.cloud, network, None)
        locked = 'SELECT 1 FROM networksegments WHERE id = %s FOR UPDATE'
        held = self.held(self.cloud.delete, 'segment', segment)
        with held, self.db.uncommitted(locked, segment):
            for kind, id in (('segment', other), ('network', network)):
                status = self.promptly(self.cloud.delete, kind, id)
                self.assertEqual(204, status)
