"""Fills Neutron's schema with a large, healthy cloud.

Each network has a segment and a subnet of 20 ports: one for DHCP, one of a
router, and 18 of servers, all bound. Half of the subnets share one CIDR, as
projects' subnets do. Ids are random, so no two tables are in the same order.
big_routers.py adds the routers' other rows and ports.
"""

import uuid

from neutron_consistency.tests.benchmarks import big_routers
from neutron_consistency.tests.servers import mariadb
from neutron_consistency.tests.servers.neutron import PROJECT

PORTS_PER_SUBNET = 20
_DHCP_HOST = 'net1'


def server():
    return mariadb.MariaDB(
        '--innodb-buffer-pool-size=4G', '--innodb-log-file-size=1G'
    )


def random_id(kind, number):
    digits = f"MD5(CONCAT('{kind}', {number}))"
    for position in (21, 17, 13, 9):
        digits = f"INSERT({digits}, {position}, 0, '-')"
    return digits


def fill(database, addresses):
    subnets = addresses // PORTS_PER_SUBNET
    each_subnet, each_port = f'seq_1_to_{subnets}', f'seq_0_to_{addresses - 1}'
    home, slot = (
        f'(seq DIV {PORTS_PER_SUBNET} + 1)',
        f'seq % {PORTS_PER_SUBNET}',
    )
    network, subnet = random_id('network', 'seq'), random_id('subnet', 'seq')
    port, its_network = random_id('port', 'seq'), random_id('network', home)

    def first_address(number):
        return f'IF({number} % 2, 0xC0A80000 + 0, 0x0A000000 + {number} * 256)'

    address = f'INET_NTOA({first_address(home)} + 2 + {slot})'
    dhcp_host = uuid.uuid5(uuid.NAMESPACE_DNS, _DHCP_HOST)
    tables = {
        'standardattributes (id, resource_type)': (
            f"1000 + seq, 'any' FROM seq_0_to_{4 * subnets + addresses + 4}"
        ),
        'networks (id, project_id, admin_state_up, standard_attr_id)': (
            f"{network}, '{PROJECT}', 1, 1000 + seq FROM {each_subnet}"
        ),
        'subnets (id, project_id, network_id, ip_version, cidr, enable_dhcp, '
        'standard_attr_id)': (
            f"{subnet}, '{PROJECT}', {network}, 4, "
            f"CONCAT(INET_NTOA({first_address('seq')}), '/24'), 1, "
            f'1000 + {subnets} + seq FROM {each_subnet}'
        ),
        'networksegments (id, network_id, network_type, segmentation_id, '
        'standard_attr_id)': (
            f"{random_id('segment', 'seq')}, {network}, 'vxlan', seq, "
            f'1000 + 2 * {subnets} + seq FROM {each_subnet}'
        ),
        'routers (id, project_id, gw_port_id, standard_attr_id)': (
            f"{random_id('router', 'seq')}, '{PROJECT}', "
            f'{random_id("gateway", "seq")}, '
            f'1000 + 3 * {subnets} + seq FROM {each_subnet}'
        ),
        'ml2_vxlan_allocations (vxlan_vni, allocated)': (
            f'seq, 1 FROM {each_subnet}'
        ),
        'agents (id, agent_type, `binary`, topic, host, created_at, '
        'started_at, heartbeat_timestamp, configurations)': (
            f"'agent', 'DHCP agent', '', '', '{_DHCP_HOST}', NOW(), NOW(), "
            "NOW() + INTERVAL 1 YEAR, '{}'"
        ),
        'networkdhcpagentbindings (network_id, dhcp_agent_id)': (
            f"{network}, 'agent' FROM {each_subnet}"
        ),
        'ipamsubnets (id, neutron_subnet_id)': (
            f'{random_id("ipam", "seq")}, {subnet} FROM {each_subnet}'
        ),
        'ports (id, project_id, network_id, mac_address, admin_state_up, '
        'status, device_owner, device_id, standard_attr_id)': (
            f"{port}, '{PROJECT}', {its_network}, HEX(seq), 1, 'ACTIVE', "
            f"CASE {slot} WHEN 0 THEN 'network:dhcp' "
            "WHEN 1 THEN 'network:router_interface' ELSE 'compute:nova' END, "
            f"CASE {slot} WHEN 0 THEN CONCAT('dhcp{dhcp_host}-', "
            f'{its_network}) '
            f'WHEN 1 THEN {random_id("router", home)} '
            f'ELSE {random_id("server", "seq")} END, '
            f'1001 + 4 * {subnets} + seq FROM {each_port}'
        ),
        'ml2_port_bindings (port_id, host, vif_type)': (
            f"{port}, 'host', 'ovs' FROM {each_port}"
        ),
        'ml2_port_binding_levels (port_id, host, level, segment_id)': (
            f"{port}, 'host', 0, {random_id('segment', home)} FROM {each_port}"
        ),
        'ipallocations (ip_address, subnet_id, network_id, port_id)': (
            f'{address}, {random_id("subnet", home)}, {its_network}, '
            f'{port} FROM {each_port}'
        ),
        'ipamallocations (ip_address, ipam_subnet_id, status)': (
            f"{address}, {random_id('ipam', home)}, 'ALLOCATED' "
            f'FROM {each_port}'
        ),
    }
    more = big_routers.rows(
        subnets, PORTS_PER_SUBNET, random_id, first_address
    )
    for table, rows in [*tables.items(), *more]:
        database.sql(
            'SET foreign_key_checks = 0;'
            f'INSERT INTO {table} SELECT {rows} ORDER BY 1, 2;'
            f'ANALYZE TABLE {table.split()[0]}'
        )


def leak(database, count):
    """Add leaked addresses, spread over the subnets."""
    database.sql(
        "INSERT INTO ipamallocations SELECT CONCAT('172.16.0.', seq), "
        "'ALLOCATED', id FROM seq_1_to_250, ipamsubnets "
        'WHERE NOT EXISTS (SELECT 1 FROM ipamallocations a WHERE '
        "a.ipam_subnet_id = id AND a.ip_address = CONCAT('172.16.0.', seq)) "
        f'LIMIT {count}'
    )
