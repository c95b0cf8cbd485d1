"""A healthy use of each feature that this release has."""

import uuid

from neutron_consistency.tests.integration.ovn.drift import cloud
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers.neutron import ip

_IS_16 = schema.VERSION.startswith('16.')


def build(c):
    """Return the names of the optional features that were used."""
    t = c.tenant()
    for part in (
        _ipv6,
        _ports,
        _pairs,
        _trunk,
        _rules,
        _segments,
        _routers,
        _qos,
        _server,
        _vlan,
    ):
        part(c, t)
    optional = {
        'stateful-security-group': _stateless,
        'security-groups-remote-address-group': _address_group,
        'external-gateway-multihoming': _gateways,
        'floating-ip-port-forwarding': _forwardings,
        'enable-default-route-bfd': _bfd,
        'vlan-transparent': _transparent,
        'logging': _logging,
    }
    used = [name for name in optional if c.has(name)]
    for name in used:
        optional[name](c, t)
    return used


def _port(c, t, **attributes):
    return c.create('port', network_id=t.network, **attributes)


def _ipv6(c, t):
    # Neutron leaves the old MTU in the advertisements, so this comes first.
    c.update('network', t.network, mtu=1400)
    for n, mode in enumerate(['slaac', 'dhcpv6-stateful', 'dhcpv6-stateless']):
        modes = {'ipv6_ra_mode': mode, 'ipv6_address_mode': mode}
        servers = ['2001:db8::53']
        subnet = c.subnet(
            t.network,
            f'2001:db8:{n + 1}::/64',
            dns_nameservers=servers,
            **modes,
        )
        c.attach(t.router, subnet)
    route = {'destination': '10.9.0.0/16', 'nexthop': f'{t.prefix}.9'}
    servers = ['192.0.2.53', '192.0.2.54']
    c.update('subnet', t.subnet, host_routes=[route], dns_nameservers=servers)
    c.network('10.8.0.0/24', gateway_ip=None)
    # Neutron gives an older port no DHCP of a new subnet until its update.
    c.update('port', t.port, name='updated')


def _ports(c, t):
    bound = {
        'binding:host_id': cloud.GATEWAY_NODE,
        'device_owner': 'compute:a',
    }
    _port(c, t, **bound)
    c.update('port', _port(c, t)['id'], **bound)
    _port(c, t, admin_state_up=False)
    _port(c, t, fixed_ips=[])
    bare = _port(c, t, fixed_ips=[], port_security_enabled=False)['id']
    if _IS_16:  # it drops such a port's traffic, until its first update
        c.update('port', bare, name='updated')
    _port(c, t, security_groups=[])
    _port(c, t, name='ovn-lb-vip-1')
    for vnic in 'direct', 'baremetal':
        _port(c, t, **{'binding:vnic_type': vnic})
    for name, value in ('mtu', '1300'), ('dhcp_disabled', 'true'):
        _port(c, t, extra_dhcp_opts=[{'opt_name': name, 'opt_value': value}])
    opened = _port(c, t)['id']
    c.update('port', opened, security_groups=[], port_security_enabled=False)


def _pairs(c, t):
    early, late = f'{t.prefix}.200', f'{t.prefix}.201'
    virtual = _port(c, t, **ip(early))['id']
    pairs = [
        {'ip_address': early},
        {'ip_address': late},
        {'ip_address': '10.7.0.0/24'},
        {'ip_address': '10.7.1.1', 'mac_address': '00:00:5e:00:01:01'},
    ]
    _port(c, t, allowed_address_pairs=pairs)
    former = _port(c, t, allowed_address_pairs=pairs[:1])['id']
    _port(c, t, **ip(late))
    c.update('port', former, allowed_address_pairs=[])
    # Old releases spell its addresses anew at its first update.
    c.update('port', virtual, name='updated')


def _trunk(c, t):
    parent, *children = (_port(c, t)['id'] for _ in range(3))
    subports = [
        {'port_id': id, 'segmentation_type': 'vlan', 'segmentation_id': n}
        for n, id in enumerate(children, 10)
    ]
    trunk = c.create('trunk', port_id=parent, sub_ports=subports)['id']
    body = {'sub_ports': subports[:1]}
    c.expect(200, 'PUT', f'trunks/{trunk}/remove_subports', body)


def _rules(c, t):
    for attributes in (
        {'remote_ip_prefix': '10.1.2.3/16'},
        {'remote_ip_prefix': '10.1.2.3'},
        {'remote_group_id': t.group, 'protocol': None},
        {'protocol': '17', 'port_range_min': 1000, 'port_range_max': 2000},
        {'protocol': 'icmp', 'port_range_min': 8, 'port_range_max': 0},
        {'protocol': 'icmp', 'ethertype': 'IPv6'},
        {'ethertype': 'IPv6', 'remote_ip_prefix': '2001:DB8::/32'},
        {'protocol': 'vrrp', 'direction': 'egress'},
        {'protocol': 'sctp'},
    ):
        c.rule(t.group, **attributes)


def _segments(c, t):
    network, segment = c.two_segments()
    c.subnet(network, '10.6.0.0/24', segment_id=segment)
    c.create('port', network_id=network)
    flat = {'provider:network_type': 'flat', 'provider:physical_network': 'f'}
    c.create('network', **flat)


def _routers(c, t):
    route = {'destination': '10.5.0.0/24', 'nexthop': f'{t.prefix}.9'}
    c.update('router', t.router, routes=[route])
    gateway = {'network_id': c.public, 'enable_snat': False}
    plain = c.create('router', external_gateway_info=gateway)['id']
    c.attach(plain, c.network('10.4.0.0/24')[1])
    c.create('router', admin_state_up=False)
    c.create('floatingip', floating_network_id=c.public)


def _policy(c, **rules):
    body = {'policy': {'project_id': 'a' * 32}}
    policy = c.expect(201, 'POST', 'qos/policies', body)['policy']['id']
    for kind, rule in rules.items():
        if _IS_16:
            rule['tenant_id'] = 'a' * 32
        path = f'qos/policies/{policy}/{kind}_rules'
        c.expect(201, 'POST', path, {f'{kind}_rule': rule})
    return policy


def _qos(c, t):
    limit = {'max_kbps': 1000, 'max_burst_kbps': 800}
    both = {} if _IS_16 else {'dscp_marking': {'dscp_mark': 26}}
    policy = _policy(c, bandwidth_limit=limit, **both)
    inward = _policy(c, bandwidth_limit={**limit, 'direction': 'ingress'})
    _port(c, t, qos_policy_id=policy)
    network = c.create('network', qos_policy_id=inward)['id']
    c.create('port', network_id=network)
    if c.has('qos-fip'):
        c.update('floatingip', t.floating_ip, qos_policy_id=policy)
    if c.has('qos-gateway-ip'):
        gateway = {'network_id': c.public, 'qos_policy_id': inward}
        router = c.create('router', external_gateway_info=gateway)['id']
        c.attach(router, c.network('10.12.0.0/24')[1])
    if cloud.HAS_ADDRESS_SETS:
        least = {'min_kbps': 500}
        policy = _policy(c, bandwidth_limit=limit, minimum_bandwidth=least)
        c.create('port', network_id=c.provider_network(), qos_policy_id=policy)


def _server(c, t):
    """A running server has a DNS name, and a distributed floating IP."""
    labels = {'device_owner': 'compute:a', 'device_id': str(uuid.uuid4())}
    port = _port(c, t, dns_name='web', **labels)
    _port(c, t, dns_name='db', device_id=str(uuid.uuid4()))
    c.plug(port['id'])
    address = min(port['fixed_ips'], key=lambda ip: ':' in ip['ip_address'])
    c.create(
        'floatingip',
        floating_network_id=c.public,
        port_id=port['id'],
        fixed_ip_address=address['ip_address'],
    )


def _vlan(c, t):
    """A router has only a VLAN behind it, with a port of an SR-IOV card."""
    network = c.provider_network(mtu=1300)
    gateway = {'network_id': c.public}
    router = c.create('router', external_gateway_info=gateway)['id']
    c.attach(router, c.subnet(network, '10.10.0.0/24'))
    c.create('port', network_id=network, **{'binding:vnic_type': 'direct'})


def _transparent(c, t):
    c.create('network', vlan_transparent=True)


def _bfd(c, t):
    gateway = {'network_id': c.public}
    router = c.create(
        'router', external_gateway_info=gateway, enable_default_route_bfd=True
    )
    c.attach(router['id'], c.network('10.11.0.0/24')[1])


def _logging(c, t):
    group = c.post('security_group')
    log = {'resource_type': 'security_group', 'resource_id': group}
    log.update(event='ACCEPT', project_id='a' * 32)
    c.expect(201, 'POST', 'log/logs', {'log': log})


def _stateless(c, t):
    group = c.post('security_group', stateful=False)
    c.rule(group, 80)
    _port(c, t, security_groups=[group])


def _address_group(c, t):
    addresses = ['10.3.0.1/32', '10.3.1.0/24', '2001:db8:9::/64']
    group = c.post('address_group', addresses=addresses)
    if cloud.HAS_ADDRESS_SETS:  # Otherwise such a rule is a fault.
        c.rule(t.group, 443, remote_address_group_id=group)


def _gateways(c, t):
    gateway = {'network_id': c.public}
    router = c.create('router', external_gateway_info=gateway)['id']
    network, subnet = c.network('10.2.0.0/24')
    c.attach(router, subnet)
    more = [{'network_id': c.external_network()}, gateway]
    body = {'router': {'external_gateways': more}}
    c.expect(200, 'PUT', f'routers/{router}/add_external_gateways', body)
    port = c.create('port', network_id=network)['id']
    c.create('floatingip', floating_network_id=c.public, port_id=port)


def _forwardings(c, t):
    floating = c.create('floatingip', floating_network_id=c.public)['id']
    port = _port(c, t, fixed_ips=[{'subnet_id': t.subnet}])
    port['fixed_ips'].sort(key=lambda each: ':' in each['ip_address'])
    c.forward(floating, port, 2222, 22)
    if c.has('floating-ip-port-forwarding-port-ranges'):
        c.forward(floating, port, '3000:3002', '4000:4002')
