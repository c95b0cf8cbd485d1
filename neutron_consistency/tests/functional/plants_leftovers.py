"""What removed hosts leave behind, and rows that no longer agree."""

import uuid

from neutron_consistency.compat import quotas
from neutron_consistency.tests.functional import faults
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.functional.plants import Planted
from neutron_consistency.tests.functional.plants import plant
from neutron_consistency.tests.servers.neutron import ip

# The test cloud's fault driver is not known to have agents.
AGENTS_ONLY = {'ml2': {'mechanism_drivers': 'openvswitch'}}
STORED_COUNTS = {'quotas': {'quota_driver': quotas.TRACKING_DRIVER}}
L2_AGENT = 'Open vSwitch agent'


@plant('approval')
def ipam_pool_mismatch(cloud):
    network_id, subnet_id = cloud.network()
    cloud.create('port', network_id=network_id, **ip('10.0.0.2'))
    cloud.db.sql("UPDATE ipamallocationpools SET last_ip = '10.0.0.2'")
    # The subnet takes on IPAM's pools, so Neutron leaves IPAM's rows alone.
    pools = [{'start': '10.0.0.2', 'end': '10.0.0.2'}]
    return Planted(
        {'network_id': network_id, 'subnet_id': subnet_id},
        lambda: cloud.update('subnet', subnet_id, allocation_pools=pools),
    )


@plant('none')
def ipam_duplicate_address(cloud):
    """As two overlapping subnets, created at one moment, allow."""
    networks = [cloud.network()[0] for _ in range(2)]
    for network_id in networks:
        cloud.create('port', network_id=network_id, **ip('10.0.0.100'))
    for table in ('subnets', 'ports', 'ipallocations'):
        cloud.db.sql(f'UPDATE {table} SET network_id = %s', networks[0])
    return Planted({'network_id': networks[0], 'ip_address': '10.0.0.100'})


@plant('approval')
def dhcp_orphan_port(cloud):
    network_id, subnet_id = cloud.network()
    port = plants.agents_port(cloud, network_id, subnet_id, 'net1')
    agent_id = plants.agent(cloud, 'net1', alive=False, serves=network_id)
    cloud.expect(204, 'DELETE', f'agents/{agent_id}')
    return Planted(
        {'port_id': port['id'], **port['fixed_ips'][0]},
        lambda: plants.agent(cloud, 'net1', serves=network_id),
    )


@plant('approval')
def port_missing_trunk(cloud):
    network_id = cloud.create('network')['id']
    parent = cloud.create('port', network_id=network_id)
    port = cloud.create(
        'port', network_id=network_id, device_owner='trunk:subport'
    )
    subport = {'segmentation_type': 'vlan', 'segmentation_id': 7}
    body = {'sub_ports': [{'port_id': port['id'], **subport}]}
    trunk = cloud.create('trunk', port_id=parent['id'], **body)
    # Only OVN's driver clears the owner.
    cloud.expect(200, 'PUT', f'trunks/{trunk["id"]}/remove_subports', body)
    path = f'trunks/{trunk["id"]}/add_subports'
    return Planted(
        {'port_id': port['id'], 'network_id': network_id},
        lambda: cloud.expect(200, 'PUT', path, body),
    )


def _of_host(cloud, host):
    return Planted(
        {'resource_type': 'host', 'resource_id': host},
        lambda: plants.agent(cloud, host, L2_AGENT),
    )


@plant('approval', config=AGENTS_ONLY)
def host_stale_segment_mapping(cloud):
    faults.routed(cloud)
    agent_id = plants.agent(cloud, faults.DHCP_HOST, L2_AGENT, alive=False)
    cloud.expect(204, 'DELETE', f'agents/{agent_id}')
    return _of_host(cloud, faults.DHCP_HOST)


@plant('approval', config=AGENTS_ONLY)
def host_stale_tunnel_endpoint(cloud):
    for host, address in (('gone', '192.0.2.7'), ('alive', '192.0.2.8')):
        row = {'host': host, 'ip_address': address}
        cloud.db.insert('ml2_vxlan_endpoints', udp_port=4789, **row)
        cloud.db.insert('ml2_gre_endpoints', **row)
    plants.agent(cloud, 'alive', L2_AGENT)
    return _of_host(cloud, 'gone')


@plant('safe', config=STORED_COUNTS)
def quota_usage_drift(cloud):
    # A new project, which no worker is about to mark dirty.
    project_id = uuid.uuid4().hex
    limits = {'quota': {'network': 2}}
    cloud.expect(200, 'PUT', f'quotas/{project_id}', limits)
    cloud.db.insert(
        'quotausages', project_id=project_id, resource='network', in_use=2
    )
    return Planted(
        {'project_id': project_id, 'resource_type': 'project'},
        lambda: cloud.db.sql('UPDATE quotausages SET in_use = 0'),
    )


@plant('approval', config=AGENTS_ONLY)
def octavia_health_manager_port(cloud):
    network_id, _ = cloud.network()

    def manager(**binding):
        owner = 'Octavia:health-mgr'
        return cloud.create(
            'port', network_id=network_id, device_owner=owner, **binding
        )

    port = manager(**{'binding:host_id': 'old-controller'})
    manager(**{'binding:host_id': 'controller.example.org'})
    plants.agent(cloud, 'controller', 'Metadata agent')
    manager()  # A member's look-alike.
    return Planted(
        {'port_id': port['id']},
        lambda: plants.agent(cloud, 'old-controller', 'Metadata agent'),
    )
