"""Planted states of what Neutron tells others: RBAC and DNS; see plants.py."""

from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers.neutron import PROJECT

TARGET = 'target_tenant' if schema.RELEASE < (20,) else 'target_project'


@plants.plant('none')
def rbac_target_name(cloud):
    """In SQL, since the newest releases refuse a name."""
    id, network_id = plants.new_id(), cloud.create('network')['id']
    cloud.db.insert(
        'networkrbacs',
        id=id,
        project_id=PROJECT,
        object_id=network_id,
        action='access_as_shared',
        **{TARGET: 'demo'},
    )
    return plants.Planted({'resource_id': id, 'network_id': network_id})


@plants.plant('approval')
def floatingip_stale_dns(cloud):
    external = plants.external_network(cloud)
    port = cloud.create('port', network_id=external)
    stale, named = (
        cloud.create('floatingip', floating_network_id=external)['id']
        for _ in range(2)
    )
    for id, own_name in ((stale, ''), (named, 'web')):
        cloud.db.insert(
            'floatingipdnses',
            floatingip_id=id,
            dns_name=own_name,
            dns_domain=own_name and 'example.org.',
            published_dns_name='web',
            published_dns_domain='example.org.',
        )
    return plants.Planted(
        {'resource_id': stale},
        lambda: cloud.db.sql(
            'UPDATE floatingips SET fixed_port_id = %s WHERE id = %s',
            port['id'],
            stale,
        ),
    )
