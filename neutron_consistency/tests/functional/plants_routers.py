"""Planted states of routers and floating IPs; see plants.py."""

from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.servers.neutron import ip

MISMATCH = 'router-port-mismatch'
INTERFACE, GATEWAY = 'network:router_interface', 'network:router_gateway'
SNAT = 'network:router_centralized_snat'


def router(cloud, external=None, **attributes):
    if external:
        attributes['external_gateway_info'] = {'network_id': external}
    return cloud.create('router', **attributes)['id']


def attach(cloud, router_id, **what):
    return cloud.api('PUT', f'routers/{router_id}/add_router_interface', what)


def labelled(cloud, router_id, owner, network_id, **attributes):
    """A port as a worker leaves it that is killed before the row."""
    if owner != INTERFACE:
        attributes['project_id'] = ''
    return cloud.create(
        'port',
        network_id=network_id,
        device_owner=owner,
        device_id=router_id,
        **attributes,
    )


def add_row(cloud, port):
    cloud.db.insert(
        'routerports',
        router_id=port['device_id'],
        port_id=port['id'],
        port_type=port['device_owner'],
    )


def interface(cloud, router_id, cidr='10.0.0.0/24'):
    """As an attach leaves it, at less cost and with no test of overlap."""
    network_id, _ = cloud.network(cidr)
    first = ip(cidr.split('.0/')[0] + '.1')
    port = labelled(cloud, router_id, INTERFACE, network_id, **first)
    add_row(cloud, port)
    return port


def _of(port):
    return {
        'port_id': port['id'],
        'network_id': port['network_id'],
        **port['fixed_ips'][0],
    }


@plants.plant('approval', MISMATCH)
def router_interface_without_row(cloud):
    network_id, _ = cloud.network()
    port = labelled(
        cloud, router(cloud), INTERFACE, network_id, **ip('10.0.0.1')
    )
    return plants.Planted(_of(port), lambda: add_row(cloud, port))


@plants.plant('approval', MISMATCH)
def router_row_without_label(cloud):
    """As the loser of two attaches of one port leaves it."""
    router_id = router(cloud)
    port = interface(cloud, router_id)
    cloud.update('port', port['id'], device_id='', device_owner='')
    return plants.Planted(
        _of(port),
        lambda: cloud.update('port', port['id'], device_id=plants.new_id()),
    )


@plants.plant('approval', MISMATCH)
def router_spare_gateway(cloud):
    """As a worker leaves it that is killed while it clears the gateway."""
    external = plants.external_network(cloud)
    port = labelled(cloud, router(cloud), GATEWAY, external)
    add_row(cloud, port)
    return plants.Planted(
        _of(port),
        lambda: cloud.db.sql('UPDATE routers SET gw_port_id = %s', port['id']),
    )


@plants.plant('approval')
def router_stale_snat_port(cloud):
    router_id = router(cloud, distributed=True)
    network_id, _ = cloud.network()
    port = labelled(cloud, router_id, SNAT, network_id)
    add_row(cloud, port)

    def revive():
        owner = 'network:router_interface_distributed'
        add_row(cloud, labelled(cloud, router_id, owner, network_id))

    return plants.Planted(_of(port), revive)


@plants.plant('approval')
def router_missing_attributes(cloud):
    router_id = router(cloud)
    put_back = plants.remove_rows(cloud, 'router_extra_attributes')
    fields = {'resource_type': 'router', 'resource_id': router_id}
    return plants.Planted(fields, put_back)


@plants.plant('none')
def router_overlapping_subnets(cloud):
    router_id = router(cloud)
    interface(cloud, router_id, '10.0.0.0/16')
    port = interface(cloud, router_id, '10.0.5.0/24')
    return plants.Planted({'resource_id': router_id, 'port_id': port['id']})


@plants.plant('none')
def router_unreachable_route(cloud):
    router_id = router(cloud)
    cloud.db.insert(
        'routerroutes',
        router_id=router_id,
        destination='203.0.113.0/24',
        nexthop='192.0.2.9',
    )
    return plants.Planted({'resource_id': router_id})


@plants.plant('none')
def floatingip_unreachable(cloud):
    """In SQL, since only older releases let the port change its address."""
    external = plants.external_network(cloud)
    port = cloud.create('port', network_id=external, fixed_ips=[])
    floating = cloud.create('floatingip', floating_network_id=external)
    cloud.db.sql(
        "UPDATE floatingips SET fixed_ip_address = '10.0.0.51', "
        'fixed_port_id = %s',
        port['id'],
    )
    fields = {'resource_id': floating['id'], 'ip_address': '10.0.0.51'}
    return plants.Planted(fields)


@plants.plant('approval')
def port_surplus_agent_gateway(cloud):
    """On a network that the two ports fill."""
    external = cloud.create('network', **{'router:external': True})['id']
    cloud.subnet(external, '192.0.2.0/30', enable_dhcp=False, gateway_ip=None)
    agent_id = plants.agent(cloud, plants.HOST, 'L3 agent')
    first, second = (
        plants.agent_gateway_port(cloud, external, agent_id) for _ in range(2)
    )
    return plants.Planted(
        _of(second), lambda: cloud.delete('port', first['id'])
    )
