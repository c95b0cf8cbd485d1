"""Each known fault, as requests to a server and what they leave behind.

The tests run these on stock Neutron and with the plugin; so does the demo.
"""

import collections
from concurrent import futures
import uuid

from neutron_consistency.tests.servers import http
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers.neutron import ip

Outcome = collections.namedtuple('Outcome', 'clean summary')
Fault = collections.namedtuple('Fault', 'name title run releases')

FAULTS = {}
EVERY = (16, 18.1, 18, 20, 22, 23, 24, 26, 28, 29)
PINNED = 18.1 if schema.RELEASE[:2] == (18, 1) else schema.RELEASE[0]
DHCP_HOST = 'node-physnet0-a'


def fault(title, *releases):
    """:param releases: the pinned releases in which stock Neutron has it."""

    def register(run):
        FAULTS[run.__name__] = Fault(run.__name__, title, run, releases)
        return run

    return register


def since(first):
    return EVERY[EVERY.index(first) :]


def _count(number, noun):
    return [f'{number} {noun}'] if number else []


def _failing_bulk(cloud, status, *ports, cidr='10.0.0.0/24', **subnet):
    network_id, subnet_id = cloud.network(cidr, **subnet)
    response = cloud.bulk(network_id, *ports)
    left = [
        *_count(len(cloud.ports(network_id)), 'port(s)'),
        *_count(len(cloud.leaked(subnet_id)), 'leaked'),
        *_count(len(cloud.unreserved(subnet_id)), 'unreserved'),
    ]
    return Outcome(
        response.status == status and not left,
        f'{response.status}, {", ".join(left) or "nothing left"}',
    )


def _external(cloud, cidr):
    network_id = cloud.create('network', **{'router:external': True})['id']
    cloud.subnet(network_id, cidr, enable_dhcp=False)
    gateway = {'network_id': network_id}
    return gateway, cloud.create('router', external_gateway_info=gateway)


@fault('Refused external network delete', *EVERY)
def refused_external_network_delete(cloud):
    network_id = _external(cloud, '198.51.100.0/24')[0]['network_id']
    floating_ips = [
        cloud.create(
            'floatingip',
            floating_network_id=network_id,
            project_id=uuid.uuid4().hex,
        )
        for _ in range(3)
    ]
    status = cloud.delete('network', network_id)
    lost = sum(not cloud.show('floatingip', ip['id']) for ip in floating_ips)
    return Outcome(
        status == 409 and not lost,
        f'{status}, 3 floating IPs kept'
        if not lost
        else f'{status}, {lost} floating IPs deleted',
    )


@fault('Gateway move to a full network', *EVERY)
def refused_gateway_move(cloud):
    _, router = _external(cloud, '198.51.100.0/24')
    full, _ = _external(cloud, '203.0.113.0/30')
    body = {'router': {'external_gateway_info': full}}
    status = cloud.api('PUT', f'routers/{router["id"]}', body).status
    now = cloud.show('router', router['id'])
    kept = now['external_gateway_info'] == router['external_gateway_info']
    return Outcome(
        status == 409 and kept,
        f'{status}, old gateway {"kept" if kept else "lost"}',
    )


@fault('Bulk with one bad address', 18, 23)
def bad_address(cloud):
    return _failing_bulk(cloud, 400, ip('10.0.0.100'), ip('10.0.1.100'))


@fault('Bulk with one address twice', 18, 23)
def repeated_address(cloud):
    return _failing_bulk(cloud, 409, ip('10.0.0.100'), ip('10.0.0.100'))


@fault('Bulk that exhausts the pool', 18, 23)
def full_pool(cloud):
    return _failing_bulk(cloud, 409, {}, {}, cidr='10.0.0.0/30')


@fault('Bulk with an unknown security group')
def unknown_security_group(cloud):
    bad = {'security_groups': [str(uuid.uuid4())]}
    return _failing_bulk(cloud, 404, {}, bad)


@fault('Driver fails before the commit')
def precommit_failure(cloud):
    slaac = {'ipv6_ra_mode': 'slaac', 'ipv6_address_mode': 'slaac'}
    bad = {'name': 'fail-precommit'}
    return _failing_bulk(cloud, 500, {}, bad, cidr='2001:db8::/64', **slaac)


@fault('Driver fails after the commit', *EVERY)
def postcommit_failure(cloud):
    return _failing_bulk(cloud, 500, {}, {'name': 'fail-postcommit'}, {})


@fault('Bulk with one MAC twice', *since(20))
def repeated_mac(cloud):
    network_id, subnet_id = cloud.network()
    port = {'mac_address': 'fa:16:3e:00:00:01'}
    status = cloud.bulk(network_id, port, port, timeout=12).status
    if status == http.CUT_OFF:
        cloud.restart()  # it would retry for minutes more
        return Outcome(False, 'no answer in 12 s')
    return Outcome(status == 409 and not cloud.leaked(subnet_id), str(status))


def routed(cloud):
    """Return the ids of a network, its second segment and that's subnet."""
    network_id, segment_id = cloud.two_segments()
    subnet_id = cloud.subnet(network_id, '10.0.4.0/24', segment_id=segment_id)
    cloud.db.insert(
        'segmenthostmappings', segment_id=segment_id, host=DHCP_HOST
    )
    return network_id, segment_id, subnet_id


@fault('Bulk of deferred-address ports', *EVERY)
def deferred_addresses(cloud):
    response = cloud.bulk(routed(cloud)[0], {}, {})
    if response.status != 201:
        return Outcome(False, str(response.status))
    bound = [
        cloud.update('port', port['id'], **{'binding:host_id': DHCP_HOST})
        for port in response.body['ports']
    ]
    served = sum(bool(port['fixed_ips']) for port in bound)
    return Outcome(served == 2, f'201, {served} of 2 got an address')


def service_port(cloud, network_id, subnet_id, host=DHCP_HOST, **attributes):
    """A DHCP port as an agent makes it; with no host, it is not bound."""
    port = cloud.create(
        'port',
        **{
            'network_id': network_id,
            'device_owner': 'network:dhcp',
            'device_id': f'dhcp{uuid.uuid4()}',
            'fixed_ips': [{'subnet_id': subnet_id}] if subnet_id else [],
            **attributes,
        },
    )
    if host:
        port = cloud.update('port', port['id'], **{'binding:host_id': host})
    return port


def _subnet_then_segment(cloud, network_id, segment_id, subnet_id):
    cloud.expect(204, 'DELETE', f'subnets/{subnet_id}')
    status = cloud.delete('segment', segment_id)
    left = len(cloud.ports(network_id))
    return Outcome(
        status == 204 and not left,
        f'{status}, {"DHCP port left" if left else "nothing left"}',
    )


@fault('Subnet, then at once the segment', 16)
def subnet_then_segment(cloud):
    network_id, segment_id = cloud.two_segments()
    subnet_id = cloud.subnet(network_id, '10.0.4.0/24')
    service_port(cloud, network_id, subnet_id)
    return _subnet_then_segment(cloud, network_id, segment_id, subnet_id)


@fault('The same, DHCP port not yet bound', *EVERY)
def unbound_dhcp_port(cloud):
    network_id, segment_id, subnet_id = routed(cloud)
    service_port(cloud, network_id, subnet_id, host=None)
    return _subnet_then_segment(cloud, network_id, segment_id, subnet_id)


@fault('Refused segment delete', *since(18.1))
def refused_segment_delete(cloud):
    network_id, segment_id, subnet_id = routed(cloud)
    port = service_port(cloud, network_id, subnet_id)
    status = cloud.delete('segment', segment_id)
    kept = cloud.show('port', port['id']) is not None
    return Outcome(
        status == 409 and kept,
        f'{status}, DHCP port {"kept" if kept else "destroyed"}',
    )


@fault('Segment create during network delete', *since(20))
def segment_during_network_delete(cloud):
    hold = cloud.hold('drop')
    network_id = cloud.create('network', name=hold.name)['id']
    with futures.ThreadPoolExecutor(1) as pool:
        delete = pool.submit(cloud.delete, 'network', network_id)
        try:
            hold.wait()
            segment = cloud.create(
                'segment',
                network_id=network_id,
                network_type='vlan',
                physical_network='physnet0',
            )
        finally:
            hold.release()
    leaked = cloud.db.sql(
        'SELECT 1 FROM ml2_vlan_allocations WHERE allocated '
        "AND physical_network = 'physnet0' AND vlan_id = %s",
        segment['segmentation_id'],
    )
    return Outcome(
        delete.result() == 204 and not leaked,
        f'{delete.result()}, VLAN {"leaked" if leaked else "released"}',
    )
