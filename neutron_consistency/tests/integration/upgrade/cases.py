"""Rows that stop a migration. Each function plants one finding in `db`."""

import collections

from neutron_consistency.db.neutron import migrations as m
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.integration.upgrade import world as w
from neutron_consistency.tests.servers.neutron import PROJECT

Case = collections.namedtuple('Case', 'check stops plant after steps only')
CASES = {}
# It sorts before any other id, so it is not kept by chance.
FIRST = '00000000-0000-4000-8000-000000000000'


def case(stops, check=None, after=None, steps=None, only=None):
    """:param after: the migration that makes its table.
    :param steps: for a finding with no repair, its advice as SQL.
    :param only: the one kind of server on which it stops the migration.
    """

    def register(plant):
        name = f'upgrade-{check or plant.__name__.replace("_", "-")}'
        CASES[plant.__name__] = Case(name, stops, plant, after, steps, only)
        return plant

    return register


@case(m.VLAN_RANGE)
def vlan_out_of_range(world, db):
    db.insert(
        'ml2_vlan_allocations',
        physical_network='physnet0',
        vlan_id=0,
        allocated=False,
    )


@case(m.UNIQUE_QUOTA)
def duplicate_quota(world, db):
    """MariaDB reads this one first, and PostgreSQL last."""
    db.insert(
        'quotas', id=FIRST, project_id=PROJECT, resource='port', limit=90
    )


@case(m.SHORT_DESCRIPTION, after=m.ADDRESS_GROUPS)
def long_description(world, db):
    for id, length in ((FIRST, 256), (plants.new_id(), 255)):
        db.insert(
            'address_groups',
            id=id,
            project_id=PROJECT,
            description='é' * length,
        )


@case(m.UNIQUE_SEGMENT)
def duplicate_segment(world, db):
    w.add_segment(db, world.network_id, 202, FIRST)


@case(m.PORT_RANGES, steps='DELETE FROM portforwardings', only='postgresql')
def port_forwardings(world, db):
    db.insert(
        'portforwardings',
        id=FIRST,
        floatingip_id=world.floating_id,
        external_port=2222,
        internal_neutron_port_id=world.server_port,
        protocol='tcp',
        socket='10.0.0.9:22',
        standard_attr_id=w.attributes(db, 'portforwardings'),
    )


@case(
    m.PORT_RANGES,
    'orphan-rows',
    steps=f"DELETE FROM portforwardings WHERE id = '{FIRST}'",
    only='mariadb',
)
def orphan_forwarding(world, db):
    port_forwardings(world, db)
    db.without_foreign_keys(
        "UPDATE portforwardings SET floatingip_id = 'gone' "
        f"WHERE id = '{FIRST}'"
    )


@case(m.UNIQUE_NDP_PROXY, after=m.NDP_PROXIES)
def duplicate_ndp_proxy(world, db):
    for id in (plants.new_id(), FIRST):
        db.insert(
            'ndp_proxies',
            id=id,
            project_id=PROJECT,
            router_id=world.router_id,
            port_id=world.server_port,
            ip_address='2001:db8::5',
            standard_attr_id=w.attributes(db, 'ndp_proxies'),
        )


@case(
    m.GROUP_CASCADE,
    'orphan-rows',
    steps='DELETE FROM securitygroupportbindings '
    "WHERE security_group_id = 'x'",
)
def orphan_group_binding(world, db):
    db.without_foreign_keys(
        'INSERT INTO securitygroupportbindings (port_id, security_group_id) '
        f"VALUES ('{world.server_port}', 'x')"
    )


@case(
    m.SEGMENT_INDEX,
    'orphan-rows',
    steps="DELETE FROM networksegments WHERE network_id = 'x'",
)
def orphan_segment(world, db):
    db.without_foreign_keys(
        'INSERT INTO networksegments (id, network_id, network_type, '
        "standard_attr_id) VALUES ('y', 'x', 'local', "
        f'{w.attributes(db, "networksegments")})'
    )


@case(m.UNIQUE_HA_NETWORK)
def duplicate_ha_network(world, db):
    db.insert(
        'ha_router_networks', project_id=PROJECT, network_id=world.spare_id
    )


@case(m.TRUSTED_PORTS)
def trusted_bindings(world, db):
    db.insert(
        'ml2_port_bindings',
        port_id=world.server_port,
        host=plants.OTHER_HOST,
        status='INACTIVE',
        vif_type='ovs',
        profile='{"trusted": true}',
    )


@case(m.UNIQUE_RANGE, only='mariadb')
def duplicate_segment_range(world, db):
    """The migration itself deletes the twin that is spelt the same."""
    for physnet in ('physnet1', 'physnet1', 'PhysNet1'):
        db.insert(
            'network_segment_ranges',
            id=plants.new_id(),
            default=False,
            shared=True,
            network_type='vlan',
            physical_network=physnet,
            minimum=500,
            maximum=510,
            standard_attr_id=w.attributes(db, 'network_segment_ranges'),
        )
