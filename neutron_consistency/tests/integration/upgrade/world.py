"""A healthy cloud on the old release, made through its API."""

from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.functional import plants_routers
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers.neutron import PROJECT

PLUGINS = neutron.STOCK + ',port_forwarding,network_segment_range'


class World(neutron.Neutron):
    def __init__(self, server):
        super().__init__(schema.neutron_database(server), PLUGINS)

    def start(self):
        super().start()
        self.network_id, subnet_id = self.network()
        self.server_port = self.create(
            'port',
            network_id=self.network_id,
            device_owner='compute:nova',
            device_id=plants.new_id(),
            **{
                'binding:host_id': plants.HOST,
                'binding:profile': {'trusted': True},
            },
        )['id']
        self.expect(201, 'PUT', f'ports/{self.server_port}/tags/kept')
        self.update('quota', PROJECT, port=70)

        external = plants.external_network(self)
        self.router_id = plants_routers.router(self, external)
        plants_routers.attach(self, self.router_id, subnet_id=subnet_id)
        self.floating_id = self.create(
            'floatingip', floating_network_id=external
        )['id']
        for host in (plants.HOST, plants.OTHER_HOST):
            plants.agent(self, host, 'L3 agent')
        self.db.sql("UPDATE agents SET heartbeat_timestamp = '2099-01-01'")
        self.ha_router_id = plants_routers.router(self, ha=True)
        self.spare_id = self.create('network')['id']

        self.segment_id = add_segment(self.db, self.network_id, 201)
        use_segment(self.db, self.server_port, self.segment_id)
        self.healthy = self.db.dump()

    def copy(self):
        database = self.db.server.create_database()
        database.sql(self.healthy)
        return database


def attributes(db, resource_type):
    db.insert('standardattributes', resource_type=resource_type)
    return db.column('SELECT MAX(id) FROM standardattributes')[0]


def add_segment(db, network_id, vlan, id=None):
    """As a driver makes one while it binds a port."""
    id = id or plants.new_id()
    db.insert(
        'networksegments',
        id=id,
        network_id=network_id,
        network_type='vlan',
        physical_network='physnet0',
        segmentation_id=vlan,
        standard_attr_id=attributes(db, 'networksegments'),
        is_dynamic=True,
    )
    db.sql(
        'UPDATE ml2_vlan_allocations SET allocated = TRUE '
        "WHERE physical_network = 'physnet0' AND vlan_id = %s",
        vlan,
    )
    return id


def use_segment(db, port_id, segment_id, level=1):
    db.insert(
        'ml2_port_binding_levels',
        port_id=port_id,
        host=plants.HOST,
        level=level,
        driver='fault',
        segment_id=segment_id,
    )
