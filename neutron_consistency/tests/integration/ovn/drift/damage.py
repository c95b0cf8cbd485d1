"""Kinds of damage. Each returns the findings that it must cause.

A case may first prepare its tenant, up to a `yield`: that is healthy.
"""

import itertools

from neutron_consistency.tests.integration.ovn.drift import cloud

MISSING, LEFT = 'ovn-missing', 'ovn-leftover'
DIFFERENT, OPEN = 'ovn-different', 'ovn-unfiltered'
RULE = 'neutron:security_group_rule_id'
# Tenants are slow to make. A case of the router and one of the port damage
# different rows, so they share one. So do all that add something first.
OF_ROUTER, OF_PORT, ADDING, OF_SWITCH = [], [], [], []


def case(kind):
    def register(function):
        kind.append(function)
        return function

    return register


def plant(c):
    """Return each case, with its tenant."""
    cases = []
    for kinds in (OF_ROUTER, OF_PORT), (OF_SWITCH,):
        for together in itertools.zip_longest(*kinds):
            t = c.tenant()
            cases += [each(c, t) for each in together if each]
    t = c.tenant()
    return cases + [each(c, t) for each in ADDING]


@case(OF_PORT)
def lost_port(c, t):
    yield
    c.tools.nb('lsp-del', t.port)
    yield [(MISSING, t.port)]


@case(OF_SWITCH)
def lost_switch(c, t):
    ports = [port['id'] for port in c.ports(t.network)]
    yield
    c.tools.nb('ls-del', f'neutron-{t.network}')
    yield [(MISSING, id) for id in (t.network, *ports)]


@case(OF_SWITCH)
def lost_switch_and_its_router_port(c, t):
    switch = lost_switch(c, t)
    yield next(switch)
    c.tools.nb('lrp-del', f'lrp-{t.interface}')
    yield [*next(switch), (MISSING, t.router)]


@case(OF_ROUTER)
def lost_router(c, t):
    yield
    c.tools.nb('lr-del', f'neutron-{t.router}')
    yield [(MISSING, t.router), (MISSING, t.floating_ip)]


@case(OF_ROUTER)
def lost_interface(c, t):
    yield
    c.tools.nb('lrp-del', f'lrp-{t.interface}')
    yield [(MISSING, t.router)]


@case(OF_ROUTER)
def lost_interface_peer(c, t):
    yield
    c.tools.nb('lsp-del', t.interface)
    yield [(MISSING, t.interface)]


@case(OF_ROUTER)
def lost_gateway(c, t):
    yield
    c.tools.nb('lrp-del', f'lrp-{t.gateway}')
    yield [(MISSING, t.router)]


@case(OF_ROUTER)
def lost_floating_ip(c, t):
    yield
    c.tools.nb('lr-nat-del', f'neutron-{t.router}', 'dnat_and_snat', t.address)
    yield [(MISSING, t.floating_ip)]


@case(OF_ROUTER)
def lost_snat(c, t):
    yield
    c.tools.nb('lr-nat-del', f'neutron-{t.router}', 'snat')
    yield [(MISSING, t.router)]


@case(OF_ROUTER)
def lost_default_route(c, t):
    yield
    c.tools.nb('lr-route-del', f'neutron-{t.router}')
    yield [(MISSING, t.router)]


@case(OF_PORT)
def lost_port_group(c, t):
    yield
    c.tools.nb('pg-del', t.port_group)
    yield [(MISSING, t.group), (OPEN, t.port)]


@case(OF_PORT)
def lost_acl(c, t):
    yield
    acls = c.tools.labelled('ACL', RULE, t.rule)
    c.tools.nb('remove', 'Port_Group', t.port_group, 'acls', *acls)
    yield [(MISSING, t.group)]


@case(OF_PORT)
def lost_dhcp(c, t):
    yield
    rows = c.tools.labelled('DHCP_Options', 'subnet_id', t.subnet)
    c.tools.nb('dhcp-options-del', *rows)
    yield [(MISSING, t.subnet)]


@case(ADDING)
def lost_localnet(c, t):
    network = c.provider_network()
    yield
    ports = c.tools.nb('lsp-list', f'neutron-{network}').split()
    c.tools.nb('lsp-del', *(p.strip('()') for p in ports if 'provnet' in p))
    yield [(MISSING, network)]


@case(OF_PORT)
def port_outside_its_groups(c, t):
    yield
    (row,) = c.tools.find('Logical_Switch_Port', f'name={t.port}')
    for group in t.port_group, 'neutron_pg_drop':
        c.tools.nb('remove', 'Port_Group', group, 'ports', row)
    yield [(OPEN, t.port)]


@case(OF_PORT)
def wrong_address(c, t):
    yield
    mac = t.server['mac_address']
    c.tools.nb('lsp-set-addresses', t.port, f'{mac} 10.99.0.9')
    yield [(DIFFERENT, t.port)]


@case(OF_ROUTER)
def wrong_nat_target(c, t):
    yield
    (row,) = c.tools.find('NAT', f'external_ip="{t.address}"')
    c.tools.nb('set', 'NAT', row, 'logical_ip="10.99.0.9"')
    yield [(DIFFERENT, t.floating_ip)]


@case(ADDING)
def orphan_port(c, t):
    yield
    port = c.create('port', network_id=t.network, security_groups=[t.group])
    _forget_port(c, port['id'])
    yield [(LEFT, port['id'])]


@case(ADDING)
def orphan_acl(c, t):
    yield
    c.forget('securitygrouprules', c.rule(t.group, 3306))
    yield [(LEFT, t.group)]


@case(ADDING)
def orphan_floating_ip(c, t):
    port = c.create('port', network_id=t.network)['id']
    yield
    floating = c.create(
        'floatingip', floating_network_id=c.public, port_id=port
    )
    c.forget('floatingips', floating['id'])
    (own,) = c.db.column(
        'SELECT id FROM ports WHERE device_id = %s', floating['id']
    )
    yield [(LEFT, t.router), ('port-missing-floatingip', own)]


@case(ADDING)
def orphan_router(c, t):
    yield
    router = c.create('router')['id']
    c.forget('routers', router)
    yield [(LEFT, router)]


@case(ADDING)
def orphan_switch(c, t):
    yield
    network = c.create('network')['id']
    _forget_port(c, c.metadata_port(network)['id'])
    (vni,) = c.db.column(
        'SELECT segmentation_id FROM networksegments WHERE network_id = %s',
        network,
    )
    c.forget('networks', network)
    yield [(LEFT, network), ('segment-leaked-id', f'geneve:{vni}')]


@case(ADDING)
def orphan_port_group(c, t):
    yield
    group = c.post('security_group')
    c.forget('securitygroups', group)
    yield [(LEFT, group)]


@case(OF_ROUTER)
def gateway_with_a_plain_peer(c, t):
    yield
    c.tools.nb('lsp-set-type', t.gateway, '')
    yield [(DIFFERENT, t.gateway)]


@case(OF_PORT)
def wrong_lease(c, t):
    yield
    (row,) = c.tools.labelled('DHCP_Options', 'subnet_id', t.subnet)
    c.tools.nb('set', 'DHCP_Options', row, 'options:router="10.99.0.1"')
    yield [(DIFFERENT, t.subnet)]


def virtual_port_without_its_parent(c, t):
    virtual = c.create('port', network_id=t.network)
    pair = {'ip_address': virtual['fixed_ips'][0]['ip_address']}
    c.create('port', network_id=t.network, allowed_address_pairs=[pair])
    yield
    lost = f'options:virtual-parents="{t.port}"'
    c.tools.nb('set', 'Logical_Switch_Port', virtual['id'], lost)
    yield [(DIFFERENT, virtual['id'])]


def lost_forwarding(c, t):
    floating = c.create('floatingip', floating_network_id=c.public)['id']
    port = c.create('port', network_id=t.network)
    c.forward(floating, port, 2222, 22)
    if c.has('floating-ip-port-forwarding-port-ranges'):
        c.forward(floating, port, '3000:3001', '4000:4001')
    yield
    for row in c.tools.labelled('Load_Balancer', 'neutron:fip_id', floating):
        c.tools.nb('lb-del', row)
    yield [(MISSING, floating)]


def lost_address_set(c, t):
    group = c.post('address_group', addresses=['10.3.0.1/32'])
    yield
    c.tools.nb('destroy', 'Address_Set', f'ag_{group}_ip4'.replace('-', '_'))
    yield [(MISSING, group)]


def orphan_address_sets(c, t):
    yield
    group = c.post('address_group', addresses=['10.3.0.1/32'])
    c.forget('address_groups', group)
    yield [(LEFT, group)]


if cloud.HAS_FORWARDINGS:
    ADDING.append(lost_forwarding)
if cloud.HAS_ADDRESS_SETS:
    ADDING += [lost_address_set, orphan_address_sets]


def _forget_port(c, id):
    c.db.sql(
        'DELETE r FROM ipamallocations r JOIN ipamsubnets s '
        'ON s.id = r.ipam_subnet_id JOIN ipallocations a '
        'ON a.subnet_id = s.neutron_subnet_id AND a.ip_address = r.ip_address '
        'WHERE a.port_id = %s',
        id,
    )
    c.forget('ports', id)
