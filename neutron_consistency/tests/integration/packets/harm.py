"""Damage to the sample cloud. Each is a context, whose end takes it back."""

import contextlib
import functools

from neutron_consistency.tests.integration.packets import sample
from neutron_consistency.tests.servers import packet_base


def harm(steps):
    """As contextmanager, but a failed test still takes the damage back."""

    @contextlib.contextmanager
    @functools.wraps(steps)
    def context(*arguments, **values):
        doing = steps(*arguments, **values)
        next(doing)
        try:
            yield
        finally:
            next(doing, None)

    return context


# Through the API


@harm
def changed(c, kind, name, **values):
    before = c.show(kind, c.ids[name])
    c.update(kind, c.ids[name], **values)
    yield
    c.update(kind, c.ids[name], **{key: before[key] for key in values})


def disabled(c, kind, name):
    return changed(c, kind, name, admin_state_up=False)


@harm
def disabled_interface(c, network):
    owner = 'network:router_interface'
    ports = c.ports(c.ids[network])
    ids = [port['id'] for port in ports if port['device_owner'] == owner]
    for id in ids:
        c.update('port', id, admin_state_up=False)
    yield
    for id in ids:
        c.update('port', id, admin_state_up=True)


@harm
def in_new_group(c, server, stateful, *rules):
    """The group has these rules alone, and lets DHCP out."""
    project = c.servers[server]['project_id']
    id = c.add('security_group', 'new', project, stateful=stateful)
    for rule in c.expect(200, 'GET', f'security-groups/{id}')[
        'security_group'
    ]['security_group_rules']:
        c.delete('security-group-rule', rule['id'])
    c.rule('new', 'udp', 67, direction='egress')
    for rule in rules:
        c.rule('new', **rule)
    with changed(c, 'port', server, security_groups=[id]):
        yield
    c.delete('security-group', id)


def no_snat(c, router):
    gateway = c.show('router', c.ids[router])['external_gateway_info']
    off = {**gateway, 'enable_snat': False}
    return changed(c, 'router', router, external_gateway_info=off)


def route_to_nowhere(c):
    route = {'destination': '198.51.0.0/16', 'nexthop': '10.0.2.254'}
    return changed(c, 'router', 'red-router', routes=[route])


def disassociated(c, address):
    return changed(c, 'floatingip', address, port_id=None)


# In OVN's rows


@harm
def in_rows(c, do, undo):
    c.sh(f'ovn-nbctl {do}')
    yield
    c.sh(f'ovn-nbctl {undo}')


def foreign_acl(c, network, match, action='drop'):
    switch = f'neutron-{c.ids[network]}'
    add = f"acl-add {switch} to-lport 2000 '{match}' {action}"
    return in_rows(c, add, f'acl-del {switch}')


def foreign_policy(c):
    router = f'neutron-{c.ids["red-router"]}'
    add = f"lr-policy-add {router} 10 'ip4.dst == 10.0.2.11' drop"
    return in_rows(c, add, f'lr-policy-del {router}')


def disabled_row(c, server):
    command = f'lsp-set-enabled {c.ids[server]}'
    return in_rows(c, f'{command} disabled', f'{command} enabled')


def outside_group(c, server, group):
    """:param group: a name in `ids`, or else the name of a port group."""
    if group in c.ids:
        group = 'pg_' + c.ids[group].replace('-', '_')
    row = c.nb('get', 'Logical_Switch_Port', c.ids[server], '_uuid').strip()
    words = f'Port_Group {group} ports {row}'
    return in_rows(c, f'remove {words}', f'add {words}')


def lost_default_route(c, router):
    name = f'neutron-{c.ids[router]}'
    labels = (
        """external_ids:'"neutron:is_ext_gw"'='"true"' """
        f"""external_ids:'"neutron:subnet_id"'={c.ids['public-v4']}"""
    )
    return in_rows(
        c,
        f'lr-route-del {name} 0.0.0.0/0',
        f'--if-exists lr-route-del {name} 0.0.0.0/0 -- --id=@r create '
        'Logical_Router_Static_Route ip_prefix=0.0.0.0/0 nexthop=203.0.113.1 '
        f'{labels} -- add Logical_Router {name} static_routes @r',
    )


@harm
def unclaimed_vip(c):
    c.sh(f'ip -n web2 addr del {sample.VIP}/32 dev eth0')
    c.sb('clear', 'Port_Binding', c.ids['vip'], 'chassis', 'virtual_parent')
    yield
    c.announce_vip()


# In the hosts and the daemons


@harm
def unplugged(c, server):
    port = c.servers[server]
    c.vsctl(port['binding:host_id'], 'del-port', f'tap-{server}')
    yield
    c.plug(port)


@harm
def no_mapping(c, host):
    def map_to_bridge(physnet):
        mapping = f'ovn-bridge-mappings="{physnet}:br-ex"'
        c.vsctl(host, 'set', 'Open_vSwitch', '.', f'external_ids:{mapping}')
        c.sb('wait-until', 'Chassis', f'{host}-id', f'other_config:{mapping}')

    map_to_bridge('other')
    yield
    map_to_bridge(packet_base.PHYSNET)


@harm
def stopped(c, daemon):
    c.halt(daemon)
    yield
    c.launch(daemon)


@harm
def crashed_long_ago(c, host):
    """Only its ovn-controller is gone, and nobody has asked it since."""
    with stopped(c, f'controller-{host}'):
        c.sb('set', 'Chassis_Private', f'{host}-id', 'nb_cfg_timestamp=1000')
        yield


@harm
def dead_host(c, host):
    """It is off, and Neutron has asked it twice."""
    taps = [
        f'tap-{name}'
        for name, port in c.servers.items()
        if port['binding:host_id'] == host
    ]

    def set_links(state):
        for link in ('under', 'uplink', *taps):
            c.sh(f'ip -n {host} link set {link} {state}')

    with crashed_long_ago(c, host):
        set_links('down')
        for _ in range(2):
            c.ask_chassis()
        c.nb('--wait=sb', 'sync')
        yield
        set_links('up')


@harm
def dead_agent(c, name):
    """Only its main process hangs, and Neutron has noticed."""
    id = (c.dir / f'{name}.group').read_text().strip()
    c.sh(f'kill -STOP {id}')
    is_it = f"`binary` = 'neutron-{name}-agent'"
    heard = f'UPDATE agents SET heartbeat_timestamp = %s WHERE {is_it}'
    c.sql(heard % "'2020-01-01'")
    yield
    c.sh(f'kill -CONT {id}')
    c.sql(heard % 'UTC_TIMESTAMP()')


@harm
def taking_fixes_back(c):
    """A fix may add rules and groups, which outlive their harm."""

    def rules():
        found = c.expect(200, 'GET', 'security-group-rules')
        return {rule['id'] for rule in found['security_group_rules']}

    before = rules()
    yield
    for port in c.servers.values():
        groups = port['security_groups']
        if c.show('port', port['id'])['security_groups'] != groups:
            c.update('port', port['id'], security_groups=groups)
    for id in rules() - before:
        c.delete('security-group-rule', id)
