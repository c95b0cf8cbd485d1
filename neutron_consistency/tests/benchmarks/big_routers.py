"""The healthy rows that the checks of routers read in big_database.py.

Each router has a gateway, a route and a floating IP, and every second one is
distributed and has a SNAT port. Each 100 routers share an external network,
on which 10 L3 agents have a gateway port. That adds 13 addresses to each 100.
"""

from neutron_consistency.tests.servers.neutron import PROJECT

_ROUTERS_PER_EXTERNAL = 100
_AGENTS = 10
_ATTRIBUTES = 500_000_000  # far above every other standard_attr_id


def rows(routers, ports_per_subnet, id_of, first_address):
    """Yield a table with its columns, and what to SELECT into it."""
    externals = routers // _ROUTERS_PER_EXTERNAL + 1
    each_router, each_external = f'seq_1_to_{routers}', f'seq_1_to_{externals}'
    each_distributed = f'seq_2_to_{routers}_step_2'
    router, floating_ip = id_of('router', 'seq'), id_of('floating ip', 'seq')
    its_external = f'(seq DIV {_ROUTERS_PER_EXTERNAL} + 1)'
    slot = f'seq % {_ROUTERS_PER_EXTERNAL}'
    blocks = iter(range(_ATTRIBUTES, 2 * _ATTRIBUTES, 10_000_000))

    def described(table, columns, values, each):
        """Rows that each have standard attributes."""
        number = f'{next(blocks)} + seq'
        yield (
            'standardattributes (id, resource_type)',
            f"{number}, 'any' FROM {each}",
        )
        yield (
            f'{table} ({columns}, standard_attr_id)',
            f'{values}, {number} FROM {each}',
        )

    def public(number, offset):
        return f'INET_NTOA(0x64400000 + {number} * 256 + {offset})'

    def private(offset):
        return f'INET_NTOA({first_address("seq")} + {offset})'

    def ports(kind, owner, device, each, side, home, address):
        port, network = id_of(kind, 'seq'), id_of(f'{side}network', home)
        yield from described(
            'ports',
            'id, project_id, network_id, mac_address, admin_state_up, status, '
            'device_owner, device_id',
            f"{port}, '', {network}, CONCAT('{kind}', seq), 1, 'ACTIVE', "
            f"'network:{owner}', {device}",
            each,
        )
        yield (
            'ml2_port_bindings (port_id, host, vif_type)',
            f"{port}, '', 'unbound' FROM {each}",
        )
        yield (
            'ipallocations (ip_address, subnet_id, network_id, port_id)',
            f'{address}, {id_of(f"{side}subnet", home)}, {network}, {port} '
            f'FROM {each}',
        )
        yield (
            'ipamallocations (ip_address, ipam_subnet_id, status)',
            f"{address}, {id_of(f'{side}ipam', home)}, 'ALLOCATED' "
            f'FROM {each}',
        )
        if device == router:
            yield (
                'routerports (router_id, port_id, port_type)',
                f"{router}, {port}, 'network:{owner}' FROM {each}",
            )

    network, subnet = id_of('xnetwork', 'seq'), id_of('xsubnet', 'seq')
    yield from described(
        'networks',
        'id, project_id, admin_state_up',
        f"{network}, '{PROJECT}', 1",
        each_external,
    )
    yield (
        'externalnetworks (network_id, is_default)',
        f'{network}, 0 FROM {each_external}',
    )
    yield from described(
        'networksegments',
        'id, network_id, network_type, segmentation_id',
        f"{id_of('xsegment', 'seq')}, {network}, 'vxlan', {routers} + seq",
        each_external,
    )
    yield (
        'ml2_vxlan_allocations (vxlan_vni, allocated)',
        f'{routers} + seq, 1 FROM {each_external}',
    )
    yield from described(
        'subnets',
        'id, project_id, network_id, ip_version, cidr, enable_dhcp',
        f"{subnet}, '{PROJECT}', {network}, 4, "
        f"CONCAT({public('seq', 0)}, '/24'), 0",
        each_external,
    )
    yield (
        'ipamsubnets (id, neutron_subnet_id)',
        f'{id_of("xipam", "seq")}, {subnet} FROM {each_external}',
    )
    yield (
        'agents (id, agent_type, `binary`, topic, host, created_at, '
        'started_at, heartbeat_timestamp, configurations)',
        f"{id_of('l3', 'seq')}, 'L3 agent', '', '', CONCAT('l3-', seq), "
        "NOW(), NOW(), NOW() + INTERVAL 1 YEAR, '{}' "
        f'FROM seq_0_to_{_AGENTS - 1}',
    )

    floating_address = public(its_external, f'110 + {slot}')
    outside = (each_router, 'x', its_external)
    yield from ports(
        'gateway',
        'router_gateway',
        router,
        *outside,
        public(its_external, f'2 + {slot}'),
    )
    yield from ports(
        'floating', 'floatingip', floating_ip, *outside, floating_address
    )
    yield from ports(
        'snat',
        'router_centralized_snat',
        router,
        each_distributed,
        '',
        'seq',
        private(100),
    )
    agents_external = f'(seq DIV {_AGENTS} + 1)'
    yield from ports(
        'agent',
        'floatingip_agent_gateway',
        id_of('l3', f'seq % {_AGENTS}'),
        f'seq_0_to_{externals * _AGENTS - 1}',
        'x',
        agents_external,
        public(agents_external, f'220 + seq % {_AGENTS}'),
    )

    def port_in_slot(number):
        return id_of('port', f'(seq - 1) * {ports_per_subnet} + {number}')

    yield (
        'routerports (router_id, port_id, port_type)',
        f"{router}, {port_in_slot(1)}, 'network:router_interface' "
        f'FROM {each_router}',
    )
    yield (
        'router_extra_attributes (router_id, distributed)',
        f'{router}, seq % 2 = 0 FROM {each_router}',
    )
    yield (
        'routerroutes (router_id, destination, nexthop)',
        f"{router}, '203.0.113.0/24', {private(5)} FROM {each_router}",
    )
    yield from described(
        'floatingips',
        'id, project_id, floating_ip_address, floating_network_id, '
        'floating_port_id, fixed_port_id, fixed_ip_address, router_id',
        f"{floating_ip}, '{PROJECT}', {floating_address}, "
        f'{id_of("xnetwork", its_external)}, {id_of("floating", "seq")}, '
        f'{port_in_slot(2)}, {private(4)}, {router}',
        each_router,
    )
