"""Planted states of OVN's metadata ports; see plants.py.

Only the command is told of OVN. integration/ovn has the real one.
"""

from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.servers import schema

CONFIG = {
    'ml2': {'mechanism_drivers': 'ovn'},
    'ovn': {'ovn_metadata_enabled': True},
    'consistency': {'check_ovn': False},
}
# Any update of a subnet writes IPAM's pools anew. On 18, a port's
# address also sets the subnet's in_use, which is only a lock.
POOLS = ('ipamallocationpools.id', 'subnets.in_use')
OWNER = 'network:dhcp' if schema.RELEASE < (17,) else 'network:distributed'


def metadata_port(cloud, network_id, **attributes):
    return cloud.create(
        'port',
        network_id=network_id,
        device_owner=OWNER,
        device_id=f'ovnmeta-{network_id}',
        **attributes,
    )['id']


@plants.plant('approval', config=CONFIG, rewrites=POOLS)
def metadata_port_missing(cloud):
    network_id, subnet_id = cloud.network()
    return plants.Planted(
        {'resource_id': network_id, 'subnet_id': subnet_id},
        lambda: metadata_port(cloud, network_id),
    )


@plants.plant('approval', config=CONFIG, rewrites=POOLS)
def metadata_address_missing(cloud):
    network_id, _ = cloud.network()
    port_id = metadata_port(cloud, network_id)
    subnet_id = cloud.subnet(network_id, '10.0.1.0/24')
    return plants.Planted(
        {'port_id': port_id, 'subnet_id': subnet_id},
        lambda: cloud.update('subnet', subnet_id, enable_dhcp=False),
    )


@plants.plant('approval', config=CONFIG, rewrites=POOLS)
def metadata_port_duplicate(cloud):
    network_id, _ = cloud.network()
    kept = metadata_port(cloud, network_id)
    spare = metadata_port(cloud, network_id, fixed_ips=[])
    return plants.Planted(
        {'port_id': spare}, lambda: cloud.delete('port', kept)
    )
