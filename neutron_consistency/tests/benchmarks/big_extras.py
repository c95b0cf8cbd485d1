"""Adds pools, hosts, trunks and quotas to big_database's healthy cloud.

There is a host for each 200 addresses, and a project for each 100.
"""

from neutron_consistency.compat import quotas

# Without these options, some of the checks are skipped.
CONFIG = {
    'DEFAULT': {'core_plugin': 'ml2', 'service_plugins': 'router,trunk'},
    'ml2': {'mechanism_drivers': 'openvswitch'},
    'quotas': {'quota_driver': quotas.TRACKING_DRIVER},
}
_HOSTS_PER_SEGMENT = 10
# Clear of the attributes that other fills use.
_FIRST_ATTRIBUTE = 900_000_000


def _pool(subnets):
    first = f"INET_ATON(SUBSTRING_INDEX({subnets}.cidr, '/', 1))"
    return f'INET_NTOA({first} + 2), INET_NTOA({first} + 254)'


def fill(database, addresses):
    hosts, projects = addresses // 200, addresses // 100
    each_host = f'seq_0_to_{hosts - 1}'
    # Of each network's servers' ports, one is a parent and one its subport.
    pairs = (
        '(SELECT MIN(id) parent, MAX(id) child, MIN(standard_attr_id) + '
        f'{_FIRST_ATTRIBUTE} attribute FROM ports WHERE device_owner = '
        "'compute:nova' GROUP BY network_id) pairs"
    )
    tables = {
        'ipallocationpools (id, subnet_id, first_ip, last_ip)': (
            f'id, id, {_pool("subnets")} FROM subnets'
        ),
        'ipamallocationpools (id, ipam_subnet_id, first_ip, last_ip)': (
            f'i.id, i.id, {_pool("s")} FROM ipamsubnets i '
            'JOIN subnets s ON s.id = i.neutron_subnet_id'
        ),
        'agents (id, agent_type, `binary`, topic, host, created_at, '
        'started_at, heartbeat_timestamp, configurations)': (
            "UUID(), 'Open vSwitch agent', '', '', CONCAT('cmp', seq), NOW(), "
            f"NOW(), NOW(), '{{}}' FROM {each_host}"
        ),
        'ml2_vxlan_endpoints (ip_address, udp_port, host)': (
            f"INET_NTOA(0xAC100000 + seq), 4789, CONCAT('cmp', seq) "
            f'FROM {each_host}'
        ),
        'segmenthostmappings (segment_id, host)': (
            f"id, CONCAT('cmp', (CRC32(id) + seq) MOD {hosts}) "
            f'FROM networksegments, seq_1_to_{_HOSTS_PER_SEGMENT}'
        ),
        'standardattributes (id, resource_type)': (
            f"attribute, 'trunks' FROM {pairs}"
        ),
        'trunks (id, port_id, standard_attr_id)': (
            f'parent, parent, attribute FROM {pairs}'
        ),
        'subports (port_id, trunk_id, segmentation_type, segmentation_id)': (
            f"child, parent, 'vlan', 7 FROM {pairs}"
        ),
        'networkrbacs (id, project_id, object_id, action, target_project)': (
            "id, project_id, id, 'access_as_shared', MD5(CRC32(id) MOD 1000) "
            'FROM networks'
        ),
        'floatingipdnses (floatingip_id, dns_name, dns_domain, '
        'published_dns_name, published_dns_domain)': (
            "id, '', '', id, 'example.org.' FROM floatingips"
        ),
        'quotas (id, project_id, resource, `limit`)': (
            f"UUID(), MD5(seq), 'port', 1000 FROM seq_1_to_{projects}"
        ),
        'quotausages (project_id, resource, in_use)': (
            ' UNION ALL SELECT '.join(
                f"project_id, '{kind}', COUNT(*) FROM {kind}s "
                'WHERE project_id IS NOT NULL GROUP BY project_id'
                for kind in ('network', 'subnet', 'port')
            )
            + " UNION ALL SELECT project_id, 'router', 0 FROM quotas "
            'WHERE project_id IN '
            f'(SELECT MD5(seq) FROM seq_1_to_{projects})'
        ),
    }
    for table, rows in tables.items():
        database.sql(
            f'INSERT INTO {table} SELECT {rows};'
            f'ANALYZE TABLE {table.split()[0]}'
        )
    database.sql(
        'UPDATE ports JOIN subports ON port_id = id '
        "SET device_owner = 'trunk:subport', device_id = ''"
    )
