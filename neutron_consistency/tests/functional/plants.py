"""The states that operators meet, each planted in a real database.

A function plants one finding of the check that it is named for. It returns
the fields that the finding must have, and may add `revive`: something that
makes the resource alive again, as a request racing the repair would.

They also run on MySQL and PostgreSQL, so their SQL must be portable: TRUE and
FALSE for booleans, no join in a DELETE, and times as parameters.
"""

import collections
import datetime
import uuid

from neutron_consistency.tests.functional import faults
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers.neutron import PROJECT
from neutron_consistency.tests.servers.neutron import ip

Plant = collections.namedtuple('Plant', 'check repair run config rewrites')
Planted = collections.namedtuple('Planted', 'fields revive', defaults=[None])

PLANTS = {}
HOST, OTHER_HOST = 'node-any-a', 'node-any-b'


def plant(repair, check=None, config=None, rewrites=()):
    """:param config: options without which the command skips the check.
    :param rewrites: each TABLE.COLUMN that an undo does not set back.
    """

    def register(run):
        name = check or run.__name__.replace('_', '-')
        PLANTS[run.__name__] = Plant(name, repair, run, config, rewrites)
        return run

    return register


def configure(command, plant):
    if plant.config:
        path = command.cloud.dir / f'{plant.check}.conf'
        command.files.append(process.write_ini(path, plant.config))


def new_id():
    return str(uuid.uuid4())


def leak(cloud, subnet_id, *addresses):
    for address in addresses:
        cloud.db.sql(
            "INSERT INTO ipamallocations SELECT %s, 'ALLOCATED', id "
            'FROM ipamsubnets WHERE neutron_subnet_id = %s',
            address,
            subnet_id,
        )


def agent(cloud, host, agent_type='DHCP agent', alive=True, serves=None):
    id = new_id()
    now = datetime.datetime.now(datetime.timezone.utc).strftime('%F %T')
    cloud.db.insert(
        'agents',
        id=id,
        agent_type=agent_type,
        binary='agent',
        topic='agent',
        host=host,
        availability_zone='nova',
        created_at=now,
        started_at=now,
        heartbeat_timestamp=now if alive else '2020-01-01',
        configurations='{"agent_mode": "dvr_snat"}',
    )
    if serves:
        cloud.db.sql(
            'INSERT INTO networkdhcpagentbindings '
            '(network_id, dhcp_agent_id, binding_index) '
            'SELECT %s, %s, COUNT(*) + 1 FROM networkdhcpagentbindings',
            serves,
            id,
        )
    return id


def agents_port(cloud, network_id, subnet_id, host, suffix=''):
    host_id = uuid.uuid5(uuid.NAMESPACE_DNS, host.split('.')[0])
    device_id = f'dhcp{host_id}-{network_id}{suffix}'
    return faults.service_port(
        cloud, network_id, subnet_id, host=None, device_id=device_id
    )


def reserved_port(cloud, network_id, subnet_id):
    return faults.service_port(
        cloud, network_id, subnet_id, host=None, device_id='reserved_dhcp_port'
    )


def nameless_metadata_port(cloud, network_id):
    """As the oldest releases of OVN's driver made it."""
    port = faults.service_port(cloud, network_id, None, None, device_id='')
    cloud.db.sql(
        'INSERT INTO ovn_revision_numbers '
        '(resource_uuid, resource_type, revision_number, created_at) '
        "VALUES (%s, 'ports', 1, NOW())",
        port['id'],
    )


def server_port(cloud):
    return cloud.create(
        'port',
        network_id=cloud.network()[0],
        device_owner='compute:nova',
        device_id=new_id(),
        **{'binding:host_id': HOST},
    )


def level(cloud, port, host, segment_id=None):
    segment_id = (
        segment_id
        or cloud.db.column(
            'SELECT id FROM networksegments WHERE network_id = %s',
            port['network_id'],
        )[0]
    )
    cloud.db.insert(
        'ml2_port_binding_levels',
        port_id=port['id'],
        host=host,
        level=0 if host != HOST else 1,
        driver='fault',
        segment_id=segment_id,
    )


def dynamic_segment(cloud):
    network_id, segment_id = cloud.two_segments()
    cloud.db.sql(
        'UPDATE networksegments SET is_dynamic = TRUE WHERE id = %s',
        segment_id,
    )
    return network_id, segment_id


def provider_network(cloud, network_type, physnet=None, number=None):
    provider = {
        'provider:network_type': network_type,
        'provider:physical_network': physnet,
        'provider:segmentation_id': number,
    }
    return cloud.create('network', **{k: v for k, v in provider.items() if v})


def drop_segments(cloud, network):
    cloud.db.sql(
        'DELETE FROM networksegments WHERE network_id = %s', network['id']
    )


def remove_rows(cloud, table):
    """Empty a table; return a function that puts its rows back."""
    cloud.db.sql('DROP TABLE IF EXISTS backup')
    cloud.db.sql(f'CREATE TABLE backup AS SELECT * FROM {table}')
    cloud.db.sql(f'DELETE FROM {table}')
    return lambda: cloud.db.sql(f'INSERT INTO {table} SELECT * FROM backup')


def _of(port):
    return {'port_id': port['id'], 'network_id': port['network_id']}


@plant('safe')
def ipam_leaked_address(cloud):
    network_id, subnet_id = cloud.network()
    leak(cloud, subnet_id, '10.0.0.100')
    # The same address is alive in another subnet.
    cloud.create('port', network_id=cloud.network()[0], **ip('10.0.0.100'))

    def revive():
        cloud.db.sql(
            'DELETE FROM ipamallocations WHERE ipam_subnet_id IN '
            '(SELECT id FROM ipamsubnets WHERE neutron_subnet_id = %s)',
            subnet_id,
        )
        cloud.create('port', network_id=network_id, **ip('10.0.0.100'))

    fields = {
        'project_id': PROJECT,
        'network_id': network_id,
        'subnet_id': subnet_id,
        'port_id': None,
        'ip_address': '10.0.0.100',
    }
    return Planted(fields, revive)


@plant('safe')
def ipam_unreserved_address(cloud):
    port = cloud.create('port', network_id=cloud.network('fd00::/64')[0])
    cloud.db.sql('DELETE FROM ipamallocations')
    (address,) = port['fixed_ips']

    def revive():
        # Old releases cannot delete the port while its reservation is gone.
        if cloud.delete('port', port['id']) != 204:
            leak(cloud, address['subnet_id'], address['ip_address'])
            cloud.expect(204, 'DELETE', f'ports/{port["id"]}')

    return Planted({**_of(port), **address}, revive)


@plant('safe')
def ipam_orphan_subnet(cloud):
    _, subnet_id = cloud.network()
    leak(cloud, subnet_id, '10.0.0.100')
    put_back = remove_rows(cloud, 'subnets')
    return Planted({'subnet_id': subnet_id, 'network_id': None}, put_back)


@plant('approval')
def ipam_missing_subnet(cloud):
    network_id, subnet_id = cloud.network()
    cloud.create('port', network_id=network_id)
    put_back = remove_rows(cloud, 'ipamsubnets')
    fields = {'network_id': network_id, 'subnet_id': subnet_id}
    return Planted(fields, put_back)


@plant('safe')
def segment_leaked_id(cloud):
    drop_segments(cloud, provider_network(cloud, 'vlan', 'physnet0', 250))
    provider_network(cloud, 'vlan', 'physnet1', 250)

    def revive():
        cloud.db.sql(
            'UPDATE ml2_vlan_allocations SET allocated = FALSE '
            "WHERE physical_network = 'physnet0'"
        )
        provider_network(cloud, 'vlan', 'physnet0', 250)

    detail = 'vlan 250 on physnet0 is allocated, but no segment has it.'
    return Planted({'detail': detail}, revive)


@plant('safe')
def segment_unreserved_id(cloud):
    network_id = cloud.create('network')['id']
    cloud.db.sql('UPDATE ml2_vxlan_allocations SET allocated = FALSE')
    return Planted(
        {'network_id': network_id}, lambda: cloud.delete('network', network_id)
    )


@plant('approval')
def segment_unused_dynamic(cloud):
    network_id, segment_id = dynamic_segment(cloud)
    cloud.subnet(network_id, '10.0.0.0/24')
    port = cloud.create(
        'port', network_id=network_id, **{'binding:host_id': HOST}
    )
    return Planted(
        {'network_id': network_id},
        lambda: level(cloud, port, HOST, segment_id),
    )


@plant('safe')
def dhcp_stranded_port(cloud):
    network_id, subnet_id = cloud.network()
    port = agents_port(cloud, network_id, subnet_id, HOST)
    cloud.delete('subnet', subnet_id)
    return Planted(_of(port), lambda: cloud.subnet(network_id, '10.0.1.0/24'))


@plant('approval')
def dhcp_surplus_port(cloud):
    network_id, subnet_id = cloud.network()
    agents_port(cloud, network_id, subnet_id, 'net1.example.org')
    port = reserved_port(cloud, network_id, subnet_id)
    agent(cloud, 'net1.example.org', serves=network_id)
    return Planted(_of(port), lambda: agent(cloud, 'net2', serves=network_id))


@plant('none')
def dhcp_missing_port(cloud):
    network_id, subnet_id = cloud.network()
    agents_port(cloud, network_id, subnet_id, 'net1')
    agent(cloud, 'net1', serves=network_id)
    agent(cloud, 'net2', serves=network_id)
    return Planted({'network_id': network_id, 'port_id': None})


@plant('safe')
def port_missing_router(cloud):
    network_id, subnet_id = cloud.network()
    router_id = cloud.create('router')['id']
    path = f'routers/{router_id}/add_router_interface'
    port_id = cloud.expect(200, 'PUT', path, {'subnet_id': subnet_id})[
        'port_id'
    ]
    cloud.db.sql('DELETE FROM routers')
    return Planted(
        {'port_id': port_id, 'ip_address': '10.0.0.1'},
        lambda: cloud.update('port', port_id, device_id='', device_owner=''),
    )


def external_network(cloud):
    network_id = cloud.create('network', **{'router:external': True})['id']
    cloud.subnet(network_id, '192.0.2.0/24', enable_dhcp=False)
    return network_id


@plant('safe')
def port_missing_floatingip(cloud):
    floating = cloud.create(
        'floatingip', floating_network_id=external_network(cloud)
    )
    put_back = remove_rows(cloud, 'floatingips')
    return Planted({'ip_address': floating['floating_ip_address']}, put_back)


def agent_gateway_port(cloud, network_id, agent_id):
    return cloud.create(
        'port',
        network_id=network_id,
        device_owner='network:floatingip_agent_gateway',
        device_id=agent_id,
    )


@plant('approval')
def port_missing_agent(cloud):
    port = agent_gateway_port(cloud, external_network(cloud), new_id())
    alive = agent(cloud, HOST, 'L3 agent', alive=False)
    return Planted(
        _of(port), lambda: cloud.update('port', port['id'], device_id=alive)
    )


def bind(cloud, port, host):
    """Add a binding, as Nova does before a live migration."""
    path = f'ports/{port["id"]}/bindings'
    binding = {'host': host, 'project_id': PROJECT}
    cloud.expect(201, 'POST', path, {'binding': binding})


@plant('approval')
def binding_stale_inactive(cloud):
    port = server_port(cloud)
    bind(cloud, port, OTHER_HOST)

    def revive():
        path = f'ports/{port["id"]}/bindings'
        cloud.expect(200, 'PUT', f'{path}/{OTHER_HOST}/activate')
        cloud.expect(204, 'DELETE', f'{path}/{HOST}')

    return Planted(_of(port), revive)


@plant('safe')
def binding_orphan_level(cloud):
    port = server_port(cloud)
    level(cloud, port, OTHER_HOST)

    def revive():
        cloud.db.sql(
            'DELETE FROM ml2_port_binding_levels WHERE host = %s', OTHER_HOST
        )
        cloud.update('port', port['id'], **{'binding:host_id': OTHER_HOST})

    return Planted(_of(port), revive)


@plant('safe')
def binding_missing(cloud):
    port = server_port(cloud)
    cloud.expect(204, 'DELETE', f'ports/{port["id"]}/bindings/{HOST}')
    return Planted(
        _of(port),
        lambda: cloud.db.insert(
            'ml2_port_bindings', port_id=port['id'], host=HOST, vif_type='ovs'
        ),
    )
