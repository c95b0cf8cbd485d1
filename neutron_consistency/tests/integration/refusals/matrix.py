"""Each write request, with its natural refusals and its obvious rivals.

The $names are those of world.py. The driver hooks are not listed: they are
the ones that the healthy request calls.
"""

import collections
import json
import re

Call = collections.namedtuple('Call', 'method path body')
Request = collections.namedtuple(
    'Request', 'title call refusals rivals modes extension given'
)

FAILS = 'the driver fails'
REQUESTS = []
CORE = ('legacy', 'ovn')
ROUTED = ('legacy', 'ha', 'dvr', 'ovn')


def request(*what, modes=CORE, extension='router', given=None):
    """:param given: calls that come first, by the names of what they make."""
    REQUESTS.append(Request(*what, modes, extension, given or {}))


def in_upper_case(request):
    """With each id in upper case, but that of a router to update or delete.

    With that one, Neutron's last step retries for three minutes and fails.
    """

    def spelled(call):
        text = re.sub(r'\$\w+', lambda name: name[0].upper(), json.dumps(call))
        upper = Call(*json.loads(text))
        is_routers = re.fullmatch(r'routers/\$\w+', call.path)
        return upper._replace(path=call.path) if is_routers else upper

    return request._replace(
        call=spelled(request.call),
        refusals={k: spelled(v) for k, v in request.refusals.items()},
        rivals={k: spelled(v) for k, v in request.rivals.items()},
    )


def post(kind, **attributes):
    return Call('POST', f'{kind}s', {kind: attributes})


def bulk(*calls):
    path = calls[0].path
    return Call('POST', path, {path: [c.body[path[:-1]] for c in calls]})


def put(kind, name, /, **attributes):
    return Call('PUT', f'{kind}s/${name}', {kind: attributes})


def delete(kind, name):
    return Call('DELETE', f'{kind}s/${name}', None)


def action(router, name, /, **body):
    return Call('PUT', f'routers/${router}/{name}', body)


def attach(router, **what):
    return action(router, 'add_router_interface', **what)


def detach(router, **what):
    return action(router, 'remove_router_interface', **what)


def via(network, address=None, **more):
    if address:
        more['external_fixed_ips'] = [{'ip_address': address}]
    return {'network_id': f'${network}', **more}


def gateway(router, info, **more):
    return put('router', router, external_gateway_info=info, **more)


def subnet(network, cidr, **more):
    version = 6 if ':' in cidr else 4
    more.update(network_id=f'${network}', cidr=cidr, ip_version=version)
    return post('subnet', **more)


def port(network):
    return post('port', network_id=f'${network}')


def floating_ip(network, **more):
    return post('floatingip', floating_network_id=f'${network}', **more)


def routes(next_hop):
    return [{'destination': '172.16.0.0/24', 'nexthop': next_hop}]


def vlan(number):
    provider = {
        'provider:network_type': 'vlan',
        'provider:physical_network': 'physnet0',
        'provider:segmentation_id': number,
    }
    return post('network', **provider)


# Networks

request(
    'Create a network',
    vlan(300),
    {'bad VLAN': vlan(5000), 'MTU too large': post('network', mtu=99999)},
    {'the same VLAN': vlan(300)},
)
request(
    'Create networks in bulk',
    bulk(vlan(300), vlan(301)),
    {'one VLAN twice': bulk(vlan(300), vlan(300))},
    {'the same VLAN': vlan(301)},
)
request(
    'Update a network',
    put('network', 'loose', name='new'),
    {
        'not external, with gateways': put(
            'network', 'public', name='new', **{'router:external': False}
        ),
        'MTU too large': put('network', 'loose', name='new', mtu=99999),
    },
    {'its delete': delete('network', 'loose')},
)
request(
    'Delete a network',
    delete('network', 'loose'),
    {'in use': delete('network', 'side')},
    {
        'a port create': port('loose'),
        'a subnet create': subnet('loose', '10.0.9.0/24'),
    },
)
request(
    'Delete an external network',
    delete('network', 'other'),
    {'in use': delete('network', 'public')},
    {'a gateway set': gateway('bare', via('other'))},
)

# Subnets

SLAAC = {'ipv6_ra_mode': 'slaac', 'ipv6_address_mode': 'slaac'}
EXTERNAL_V6 = subnet('clash', '2001:db8::/64', enable_dhcp=False)

request(
    'Create a subnet',
    subnet('loose', '10.0.9.0/24'),
    {'overlap': subnet('loose', '10.0.0.0/16')},
    {
        'the same addresses': subnet('loose', '10.0.9.0/24'),
        'another subnet': subnet('loose', '10.0.8.0/24'),
    },
)
request(
    'Create a SLAAC subnet',
    subnet('side', '2001:db8::/64', **SLAAC),
    {'not a /64': subnet('side', '2001:db8::/80', **SLAAC)},
    {'a port delete': delete('port', 'free')},
)
request(
    'Create an external subnet',
    EXTERNAL_V6,
    {},
    {'a gateway clear': gateway('edge', {})},
)
request(
    'Create subnets in bulk',
    bulk(subnet('loose', '10.0.8.0/24'), subnet('loose', '10.0.9.0/24')),
    {
        'overlap': bulk(
            subnet('loose', '10.0.8.0/24'), subnet('loose', '10.0.0.0/16')
        ),
    },
    {'the same addresses': subnet('loose', '10.0.9.0/24')},
)
request(
    'Update a subnet',
    put('subnet', 'loose_subnet', name='new', dns_nameservers=['10.9.9.9']),
    {
        'gateway address in use': put(
            'subnet', 'inner_subnet', name='new', gateway_ip='10.0.1.9'
        ),
        'gateway address in the pool': put(
            'subnet', 'loose_subnet', name='new', gateway_ip='10.0.3.150'
        ),
    },
    {'its delete': delete('subnet', 'loose_subnet')},
)
request(
    'Switch DHCP off',
    put('subnet', 'loose_subnet', enable_dhcp=False),
    {},
    {'another subnet': subnet('loose', '10.0.8.0/24')},
    modes=('ovn',),
)
request(
    'Delete a subnet',
    delete('subnet', 'loose_subnet'),
    {
        'in use by a port': delete('subnet', 'side_subnet'),
        'in use by a router': delete('subnet', 'inner_subnet'),
    },
    {'a port create': port('loose')},
)

# Routers and their gateways


def router(info):
    return post('router', external_gateway_info=info)


request(
    'Create a router',
    router(via('other', '203.0.113.9')),
    {'not external': router(via('side')), 'network full': router(via('full'))},
    {'the same address': router(via('other', '203.0.113.9'))},
    modes=ROUTED,
)
request(
    'Set routes',
    put('router', 'plain', routes=routes('10.0.1.9')),
    {
        'next hop not connected': put(
            'router', 'plain', name='new', routes=routes('10.9.9.9')
        ),
        'with a refused gateway': gateway(
            'plain', via('full'), routes=routes('10.0.1.9')
        ),
    },
    {"the next hop's detach": detach('plain', subnet_id='$inner_subnet')},
    modes=ROUTED,
)
request(
    'Add routes',
    action('plain', 'add_extraroutes', router={'routes': routes('10.0.1.9')}),
    {
        'one next hop not connected': action(
            'plain',
            'add_extraroutes',
            router={'routes': routes('10.0.1.9') + routes('10.9.9.9')},
        )
    },
    {
        'another route': action(
            'plain', 'add_extraroutes', router={'routes': routes('10.0.1.8')}
        )
    },
)
request(
    'Remove routes',
    action('far', 'remove_extraroutes', router={'routes': routes('10.0.4.9')}),
    {},
    {
        'another route': action(
            'far', 'add_extraroutes', router={'routes': routes('10.0.4.8')}
        ),
        "the next hop's detach": detach('far', subnet_id='$remote_subnet'),
    },
)
request(
    'Delete a router',
    delete('router', 'edge'),
    {'has an interface': delete('router', 'plain')},
    {'an attach': attach('edge', subnet_id='$side_subnet')},
    modes=ROUTED,
)
request(
    'Set a gateway',
    gateway('bare', via('other')),
    {
        'not external': gateway('bare', via('side')),
        'network full': gateway('bare', via('full', enable_snat=False)),
    },
    {
        'the same request': gateway('bare', via('other')),
        "the router's delete": delete('router', 'bare'),
    },
    modes=ROUTED,
)
request(
    'Move a gateway',
    gateway('plain', via('other')),
    {
        'not external': gateway('plain', via('side')),
        'network full': gateway('plain', via('full')),
        'address taken': gateway('plain', via('other', '203.0.113.20')),
        'address of no subnet': gateway('plain', via('other', '10.9.9.9')),
        'overlaps an interface': gateway('plain', via('clash')),
        'a floating IP uses it': gateway('busy', via('other')),
    },
    {
        'the same request': gateway('plain', via('other')),
        'a floating IP association': put(
            'floatingip', 'spare', port_id='$client'
        ),
    },
    modes=ROUTED,
)
request(
    'Make a router distributed',
    put('router', 'edge', distributed=True),
    {
        'it is up': put('router', 'plain', name='new', distributed=True),
        'it is up, and its gateway moves': gateway(
            'plain', via('other'), distributed=True
        ),
    },
    {},
    modes=('legacy',),
)
request(
    'Make a router HA',
    put('router', 'edge', ha=True),
    {'it is up': put('router', 'plain', name='new', ha=True)},
    {},
    modes=('legacy',),
)
request(
    "Change a gateway's address",
    gateway('plain', via('public', '198.51.100.12')),
    {'address taken': gateway('plain', via('public', '198.51.100.10'))},
    {'the same address': gateway('busy', via('public', '198.51.100.12'))},
    modes=ROUTED,
)
request(
    'Clear a gateway',
    gateway('plain', {}),
    {'a floating IP uses it': gateway('busy', {})},
    {
        'a floating IP association': put(
            'floatingip', 'spare', port_id='$client'
        )
    },
    modes=ROUTED,
)


def gateways(router, verb, *infos):
    body = {'external_gateways': list(infos)}
    return action(router, f'{verb}_external_gateways', router=body)


SEVERAL = {
    'modes': ('ovn',),
    'extension': 'external-gateway-multihoming',
    'given': {
        router: gateways(router, 'add', via('other', f'203.0.113.{host}'))
        for router, host in (('edge', 30), ('busy', 31))
    },
}
request(
    'Add several gateways',
    gateways('bare', 'add', via('other', '203.0.113.9'), via('public')),
    {
        'network full': gateways('bare', 'add', via('other'), via('full')),
        'not external': gateways('plain', 'add', via('other'), via('side')),
    },
    {'the same address': gateway('far', via('other', '203.0.113.9'))},
    **SEVERAL,
)
request(
    'Replace several gateways',
    gateways('plain', 'update', via('other'), via('other', '203.0.113.9')),
    {
        'network full': gateways('plain', 'update', via('full')),
        'the second network is full': gateways(
            'edge', 'update', via('public'), via('full')
        ),
        'the second overlaps an interface': gateways(
            'plain', 'update', via('other'), via('clash')
        ),
        'the second address is taken': gateways(
            'edge',
            'update',
            via('other', '203.0.113.30'),
            via('other', '203.0.113.20'),
        ),
        'after a new address': gateways(
            'plain',
            'update',
            via('public', '198.51.100.12'),
            via('public', '198.51.100.10'),
        ),
        'a floating IP uses it': gateways('busy', 'update', via('other')),
        'with none, and a floating IP': gateways('busy', 'update'),
    },
    {},
    **SEVERAL,
)
request(
    'Remove several gateways',
    gateways('edge', 'remove', via('clash', '10.0.1.13'), via('other')),
    {
        'no such gateway': gateways(
            'edge', 'remove', via('other'), via('public')
        ),
        'a floating IP uses it': gateways(
            'busy', 'remove', via('other'), via('public')
        ),
    },
    {},
    **SEVERAL,
)

# Interfaces

request(
    'Attach a subnet',
    attach('plain', subnet_id='$side_subnet'),
    {
        'attached already': attach('plain', subnet_id='$inner_subnet'),
        'on another router': attach('plain', subnet_id='$private_subnet'),
        'overlap': attach('plain', subnet_id='$clash_subnet'),
    },
    {
        'another router': attach('bare', subnet_id='$side_subnet'),
        'an overlapping subnet': attach('plain', subnet_id='$twin_subnet'),
    },
    modes=ROUTED,
)
request(
    'Attach a port',
    attach('plain', port_id='$free'),
    {
        'on another router': attach('busy', port_id='$interface'),
        'its subnet is attached': attach('plain', port_id='$client'),
    },
    {
        'another router': attach('bare', port_id='$free'),
        "the port's delete": delete('port', 'free'),
    },
    modes=ROUTED,
)
request(
    'Detach a subnet',
    detach('plain', subnet_id='$inner_subnet'),
    {
        'not attached': detach('plain', subnet_id='$side_subnet'),
        'a floating IP uses it': detach('busy', subnet_id='$private_subnet'),
    },
    {
        'a floating IP association': put(
            'floatingip', 'spare', port_id='$client'
        )
    },
    modes=ROUTED,
)
request(
    'Detach a port',
    detach('plain', port_id='$interface'),
    {'not attached': detach('busy', port_id='$interface')},
    {'the same request': detach('plain', port_id='$interface')},
    modes=ROUTED,
)

# Floating IPs

request(
    'Create a floating IP',
    floating_ip('public', port_id='$client'),
    {
        'network full': floating_ip('full'),
        'port not reachable': floating_ip('public', port_id='$free'),
        'port has one': floating_ip('public', port_id='$server'),
    },
    {'the same port': floating_ip('public', port_id='$client')},
    modes=('legacy', 'dvr', 'ovn'),
)
request(
    'Associate a floating IP',
    put('floatingip', 'spare', port_id='$client'),
    {
        'port not reachable': put('floatingip', 'used', port_id='$free'),
        'port has one': put('floatingip', 'spare', port_id='$server'),
    },
    {"the port's delete": delete('port', 'client')},
    modes=('legacy', 'dvr', 'ovn'),
)
request(
    'Disassociate a floating IP',
    put('floatingip', 'used', port_id=None),
    {},
    {"the port's delete": delete('port', 'server')},
    modes=('legacy', 'dvr', 'ovn'),
)
request(
    'Delete a floating IP',
    delete('floatingip', 'used'),
    {},
    {'its move': put('floatingip', 'used', port_id='$client')},
    modes=('legacy', 'dvr', 'ovn'),
)

# Port forwardings

_FORWARDINGS = 'floatingips/$spare/port_forwardings'


def forward(port='client', address='10.0.1.10', path=_FORWARDINGS):
    body = {
        'internal_port_id': f'${port}',
        'internal_ip_address': address,
        'internal_port': 22,
        'external_port': 2222,
        'protocol': 'tcp',
    }
    return Call('POST', path, {'port_forwarding': body})


def forwarding(method, **changes):
    body = {'port_forwarding': changes} if changes else None
    return Call(method, f'{_FORWARDINGS}/$forwarding', body)


FORWARDS = {
    'modes': ('ovn', 'legacy'),
    'extension': 'floating-ip-port-forwarding',
}
FORWARDED = {**FORWARDS, 'given': {'forwarding': forward()}}
request(
    'Create a port forwarding',
    forward(),
    {
        'port not reachable': forward('free', '10.0.2.10'),
        "not the port's address": forward(address='10.0.1.11'),
        'floating IP in use': forward(
            path='floatingips/$used/port_forwardings'
        ),
    },
    {'the same request': forward()},
    **FORWARDS,
)
request(
    'Update a port forwarding',
    forwarding('PUT', external_port=2223),
    {
        'port not reachable': forwarding(
            'PUT', internal_port_id='$free', internal_ip_address='10.0.2.10'
        ),
        "not the port's address": forwarding(
            'PUT', external_port=2223, internal_ip_address='10.0.1.11'
        ),
    },
    {},
    **FORWARDED,
)
request(
    'Delete a port forwarding',
    forwarding('DELETE'),
    {
        'of another floating IP': Call(
            'DELETE', 'floatingips/$ours/port_forwardings/$forwarding', None
        ),
        "by its floating IP's delete": delete('floatingip', 'spare'),
    },
    {},
    **FORWARDED,
)
request(
    'Delete a port that has a forwarding',
    delete('port', 'client'),
    {},
    {},
    **FORWARDED,
)

# Trunks


def tagged(*ports, first=10):
    return [
        {
            'port_id': f'${port}',
            'segmentation_type': 'vlan',
            'segmentation_id': first + number,
        }
        for number, port in enumerate(ports)
    ]


def trunk(parent, *ports):
    return post('trunk', port_id=f'${parent}', sub_ports=tagged(*ports))


def subports(verb, *ports, first=10):
    body = {'sub_ports': tagged(*ports, first=first)}
    return Call('PUT', f'trunks/$trunk/{verb}_subports', body)


TRUNKS = {'modes': ('ovn', 'legacy'), 'extension': 'trunk'}
TRUNKED = {**TRUNKS, 'given': {'trunk': trunk('client', 'free')}}
request(
    'Create a trunk',
    trunk('client', 'free'),
    {
        'a subport is in use': trunk('client', 'free', 'interface'),
        'the parent is a subport': trunk('client', 'free', 'client'),
    },
    {},
    **TRUNKS,
)
request(
    'Add subports',
    subports('add', 'server', first=11),
    {
        'the second is in use': subports(
            'add', 'server', 'interface', first=11
        ),
        'a tag is taken': subports('add', 'server', 'filler', first=9),
    },
    {},
    **TRUNKED,
)
request(
    'Remove subports',
    subports('remove', 'free'),
    {'the second is none': subports('remove', 'free', 'server')},
    {},
    **TRUNKED,
)
request(
    'Delete a trunk',
    delete('trunk', 'trunk'),
    {
        'by its parent': delete('port', 'client'),
        'by its subport': delete('port', 'free'),
    },
    {},
    **TRUNKED,
)

# Single ports


def move(port, address):
    return put('port', port, name='new', fixed_ips=[{'ip_address': address}])


request(
    'Update a port',
    move('client', '10.0.1.11'),
    {
        'address taken': move('client', '10.0.1.1'),
        'a floating IP uses it': move('server', '10.0.0.11'),
        'unfiltered, with a group': put(
            'port', 'client', name='new', port_security_enabled=False
        ),
        'OVN refuses its profile': put(
            'port', 'client', name='new', **{'binding:profile': {'tag': 1}}
        ),
    },
    {'its delete': delete('port', 'client')},
    modes=('ovn',),
)
request(
    'Delete a port',
    delete('port', 'server'),
    {
        "a router's": delete('port', 'interface'),
    },
    {'its update': put('port', 'server', name='new')},
    modes=('ovn',),
)
