"""One fault for each check of the first release, with ids that never vary."""

import uuid

from neutron_consistency.tests.unit.small_cloud import PROJECT
from neutron_consistency.tests.unit.small_cloud import id_of


def plant(cloud, nova):
    _ipam(cloud)
    _segments(cloud)
    _bindings(cloud)
    _dhcp(cloud)
    _l3(cloud)
    _nova(cloud, nova)


def _ipam(cloud):
    network = cloud.network('ipam')
    subnet = cloud.subnet('ipam subnet', network)
    cloud.reserve(subnet, '10.0.0.100')
    cloud.port('unreserved', network, [(subnet, '10.0.0.9')])
    cloud.db.sql("DELETE FROM ipamallocations WHERE ip_address = '10.0.0.9'")
    cloud.reserve(cloud.subnet('deleted', network, '10.0.1'), '10.0.1.7')
    cloud.db.sql("DELETE FROM subnets WHERE name = 'deleted'")
    cloud.db.sql(
        'DELETE FROM ipallocationpools WHERE id = %s', id_of('deleted')
    )
    forgotten = cloud.subnet('forgotten', network, '10.0.2')
    cloud.db.sql('DELETE FROM ipamsubnets WHERE id = %s', id_of(forgotten))
    cloud.db.sql('DELETE FROM ipamallocationpools WHERE id = %s', forgotten)


def _segments(cloud):
    network = cloud.network('segments')
    for number in (250, 251):
        cloud.db.add(
            'ml2_vlan_allocations',
            physical_network='physnet0',
            vlan_id=number,
            allocated=1,
        )
    for name, row in {
        'unallocated': {'network_type': 'vxlan', 'segmentation_id': 7},
        'dynamic': {
            'network_type': 'vlan',
            'physical_network': 'physnet0',
            'segmentation_id': 251,
            'is_dynamic': 1,
            'segment_index': 1,
        },
    }.items():
        cloud.db.add(
            'networksegments', id=id_of(name), network_id=network, **row
        )


def _bindings(cloud):
    network = cloud.network('bindings')
    cloud.bind(cloud.port('migrated', network, host='a'), 'b', 'INACTIVE')
    cloud.db.add(
        'ml2_port_binding_levels',
        port_id=cloud.port('moved', network, host='a'),
        host='b',
        level=0,
        driver='openvswitch',
    )
    bare = cloud.port('bare', network)
    cloud.db.sql('DELETE FROM ml2_port_bindings WHERE port_id = %s', bare)


def _dhcp(cloud):
    dhcp = {'device_owner': 'network:dhcp'}
    reserved = {**dhcp, 'device_id': 'reserved_dhcp_port'}
    cloud.port('stranded', cloud.network('no subnet'), **reserved)
    agent = cloud.agent('dhcp agent', 'net1')
    for name in ('surplus', 'portless'):
        network = cloud.network(name)
        cloud.subnet(f'{name} subnet', network, enable_dhcp=1)
        cloud.db.add(
            'networkdhcpagentbindings', network_id=network, dhcp_agent_id=agent
        )
    network = id_of('surplus')
    own = f'dhcp{uuid.uuid5(uuid.NAMESPACE_DNS, "net1")}-{network}'
    cloud.port('own', network, device_id=own, **dhcp)
    cloud.port('spare', network, **reserved)


def _l3(cloud):
    network = cloud.network('l3')
    for owner in ('router_gateway', 'floatingip', 'floatingip_agent_gateway'):
        cloud.port(
            owner,
            network,
            project_id='',
            device_owner=f'network:{owner}',
            device_id=id_of(f'missing {owner}'),
        )


def _nova(cloud, nova):
    network = cloud.network('nova')

    def port(name, server, host, owner='compute:nova'):
        labels = {'device_id': id_of(server), 'device_owner': owner}
        cloud.port(name, network, host=host, **labels)

    port('of a deleted server', 'deleted server', 'a')
    port('of an archived server', 'archived server', 'a')
    port('abandoned', 'retried server', '', owner='')
    port('its retry', 'retried server', 'node')
    port('first build', 'rescheduled server', 'a')
    port('second build', 'rescheduled server', 'node')
    nova.deleted = {id_of('deleted server')}
    nova.running = [id_of('retried server'), id_of('rescheduled server')]
    nova.project_id, nova.build_hosts = PROJECT, ['a', 'node']
