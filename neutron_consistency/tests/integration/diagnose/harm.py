"""Random rules, and damage. A harm to Neutron returns what takes it back."""

from neutron_consistency.tests.integration.diagnose import judge
from neutron_consistency.tests.integration.ovn.drift import damage

OUTSIDE = {False: ['198.51.100.4', '203.0.113.9'], True: ['2001:db8:9::4']}
PORTS = (22, 80, 443)


def groups(cloud, t, dice):
    """One or two new groups, of the same kind."""
    kind = {}
    if cloud.has('stateful-security-group') and dice.random() < 0.35:
        kind = {'stateful': False}
    ids = [
        cloud.post('security_group', **kind) for _ in range(dice.randint(1, 2))
    ]
    for id in ids:
        if dice.random() < 0.5:
            path = f'security-group-rules?security_group_id={id}'
            for rule in cloud.expect(200, 'GET', path)['security_group_rules']:
                cloud.expect(
                    204, 'DELETE', f'security-group-rules/{rule["id"]}'
                )
        for _ in range(dice.randint(2, 5)):
            rule = {'security_group_id': id, **_rule(cloud, t, dice)}
            body = {'security_group_rule': {'project_id': 'a' * 32, **rule}}
            status = cloud.api('POST', 'security-group-rules', body).status
            assert status in (201, 409), rule  # it may be there already
    return ids


def _rule(cloud, t, dice):
    is_six = dice.random() < 0.3
    rule = {
        'direction': 'ingress' if dice.random() < 0.8 else 'egress',
        'ethertype': 'IPv6' if is_six else 'IPv4',
        'protocol': dice.choice([None, 'tcp', 'tcp', '6', 'udp', 'icmp']),
    }
    if rule['protocol'] == 'icmp':
        types = (128, 129) if is_six else (8, 0)
        rule['port_range_min'] = dice.choice([None, *types])
    elif rule['protocol'] and dice.random() < 0.7:
        low, high = sorted(dice.choices(PORTS, k=2))
        rule.update(port_range_min=low, port_range_max=high)
    peer = judge.address_of(t.peer, is_six)['ip_address']
    wide = '2001:db8::/32' if is_six else '198.51.100.0/24'
    remote = dice.choice(['', '', 'prefix', 'group', 'addresses'])
    if remote == 'prefix':
        rule['remote_ip_prefix'] = dice.choice([wide, peer])
    elif remote == 'group':
        rule['remote_group_id'] = t.friends
    elif remote and cloud.has('security-groups-remote-address-group'):
        addresses = [wide, f'{peer}/{128 if is_six else 32}']
        rule['remote_address_group_id'] = cloud.post(
            'address_group', addresses=dice.sample(addresses, 1)
        )
    return rule


def _disabled(kind, name):
    def harm(c, t):
        id = getattr(t, name)
        c.update(kind, id, admin_state_up=False)
        return lambda: c.update(kind, id, admin_state_up=True)

    harm.__name__ = f'disabled_{name}'
    return harm


def router_route(c, t):
    route = {'destination': '198.51.0.0/16', 'nexthop': f'{t.prefix}.254'}
    c.update('router', t.router, routes=[route])
    return lambda: c.update('router', t.router, routes=[])


def host_route(c, t):
    route = {'destination': '198.51.0.0/16', 'nexthop': f'{t.prefix}.254'}
    c.update('subnet', t.subnet, host_routes=[route])
    return lambda: c.update('subnet', t.subnet, host_routes=[])


def _of_drift(case):
    """Those that need nothing prepared."""

    def harm(c, t):
        list(case(c, t))

    harm.__name__ = case.__name__
    return harm


def stale_acl(c, t):
    wide = {'port_range_min': 2, 'port_range_max': 500}
    c.forget('securitygrouprules', c.rule(t.group, **wide))


def lost_acls(c, t):
    c.tools.nb('clear', 'Port_Group', t.port_group, 'acls')


def outside_its_group(c, t):
    (row,) = c.tools.find('Logical_Switch_Port', f'name={t.port}')
    c.tools.nb('remove', 'Port_Group', t.port_group, 'ports', row)


def lost_forwarding(c, t):
    c.tools.nb('lb-del', f'pf-floatingip-{t.forwarding["id"]}-tcp')


OF_NEUTRON = [
    _disabled('router', 'router'),
    _disabled('port', 'port'),
    _disabled('port', 'interface'),
    _disabled('port', 'gateway'),
    _disabled('network', 'network'),
    router_route,
    host_route,
]
OF_OVN = [
    stale_acl,
    lost_acls,
    outside_its_group,
    lost_forwarding,
    *map(
        _of_drift,
        [
            damage.lost_port,
            damage.lost_router,
            damage.lost_interface,
            damage.lost_interface_peer,
            damage.lost_gateway,
            damage.lost_floating_ip,
            damage.lost_snat,
            damage.lost_default_route,
            damage.lost_port_group,
            damage.lost_dhcp,
            damage.port_outside_its_groups,
            damage.wrong_address,
            damage.wrong_nat_target,
            damage.gateway_with_a_plain_peer,
        ],
    ),
]
