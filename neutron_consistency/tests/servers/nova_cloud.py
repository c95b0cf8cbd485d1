"""Nova and all that it needs, around a Neutron with the plugin."""

from concurrent import futures

import fixtures

from neutron_consistency.tests.servers import glance
from neutron_consistency.tests.servers import keystone
from neutron_consistency.tests.servers import mariadb
from neutron_consistency.tests.servers import nova
from neutron_consistency.tests.servers import placement
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import rabbitmq
from neutron_consistency.tests.servers import shared

SMALL, LARGE, HUGE = '1', '2', '3'  # flavors


class Cloud(fixtures.Fixture):
    def _setUp(self):
        databases = shared.database_server()
        broker = self.useFixture(rabbitmq.RabbitMQ())
        cell = self.useFixture(mariadb.MariaDB())
        self.keystone = keystone.Keystone(databases)
        self.placement = placement.Placement(databases, self.keystone)
        self.glance = glance.Glance(databases, self.keystone)
        self.nova = nova.Nova(databases, cell, self.keystone, broker.url)
        with futures.ThreadPoolExecutor(3) as pool:
            jobs = [
                pool.submit(self.useFixture, self.nova),
                pool.submit(self._start_keystone_and_neutron),
                pool.submit(self.useFixture, self.placement),
                pool.submit(self.useFixture, self.glance),
            ]
        for job in jobs:
            job.result()
        self.nova.run_services()
        self.image_id = self.glance.create_image()
        self._create_flavors()
        process.wait_until(self._computes_are_ready, 'the computes', 300, 0.5)

    def _start_keystone_and_neutron(self):
        self.useFixture(self.keystone)
        for service in (self.placement, self.glance, self.nova):
            self.keystone.register(service.type, service.endpoint)
        config = {
            'DEFAULT': {
                'dhcp_agent_notification': False,
                'notify_nova_on_port_status_changes': True,
                'notify_nova_on_port_data_changes': True,
            },
            'nova': self.keystone.credentials('neutron'),
        }
        self.neutron = self.useFixture(
            keystone.Neutron(
                self.keystone, shared.neutron_database(), config=config
            )
        )

    def _create_flavors(self):
        for id, ram in ((SMALL, 64), (LARGE, 128), (HUGE, 10**9)):
            flavor = {'id': id, 'name': id, 'ram': ram, 'vcpus': 1, 'disk': 1}
            self.nova.call('POST', 'flavors', {'flavor': flavor})

    def _computes_are_ready(self):
        counts = {self.nova.count_hosts(), self.placement.count_hosts()}
        return counts == {len(nova.HOSTS)}

    def fill_cell0(self, count):
        """Boot servers that fit on no host, and so are in no real cell."""
        request = {
            'name': 'unscheduled',
            'imageRef': self.image_id,
            'flavorRef': HUGE,
            'networks': 'none',
            'min_count': count,
        }
        wanted = self._count_cell0() + count
        self.nova.call('POST', 'servers', {'server': request})
        process.wait_until(
            lambda: self._count_cell0() == wanted, 'the scheduler to give up'
        )

    def _count_cell0(self):
        return len(self.nova.cell0_db.sql('SELECT id FROM instances'))
