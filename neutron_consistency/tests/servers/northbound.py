"""OVN's rows, read and damaged with OVN's own tools."""

import json
import re

from neutron_consistency.tests.servers import process

TABLES = [
    'ACL',
    'Address_Set',
    'BFD',
    'DHCP_Options',
    'DNS',
    'Gateway_Chassis',
    'HA_Chassis',
    'HA_Chassis_Group',
    'Load_Balancer',
    'Logical_Router',
    'Logical_Router_Port',
    'Logical_Router_Static_Route',
    'Logical_Switch',
    'Logical_Switch_Port',
    'Meter',
    'Meter_Band',
    'NAT',
    'Port_Group',
    'QoS',
]
# These follow a port's state, or are drawn at random or counted at each write.
_NOISE = (
    'neutron:host_id',
    'neutron:parent_hostname',
    'neutron:port_fip',  # Neutron drops it at any update of the port.
    'neutron:revision_number',
    'server_mac',
)
# A router's peer has these from Neutron's first update of the port.
NOISE_OF_PEERS = ('mcast_flood_reports', 'requested-chassis')
_NAMING = (
    'name match type external_ip logical_ip ip_prefix nexthop cidr '
    'chassis_name dst_ip'
)


class Tools:
    """:param central: has remote('nb') and remote('sb')."""

    def __init__(self, central, *options):
        self._central, self._options = central, options

    def _control(self, database, *arguments):
        return process.run(
            process.program(f'ovn-{database}ctl'),
            f'--db={self._central.remote(database)}',
            '--timeout=60',
            *self._options,
            *arguments,
        ).strip()

    def nb(self, *arguments):
        return self._control('nb', *arguments)

    def sb(self, *arguments):
        return self._control('sb', *arguments)

    def find(self, table, *conditions):
        bare = ('--bare', '--columns=_uuid')
        return self.nb(*bare, 'find', table, *conditions).split()

    def labelled(self, table, key, value):
        return self.find(table, f'external_ids:"{key}"="{value}"')

    def add_chassis(self, name, host=None, is_gateway=True):
        address = f'192.0.2.{sum(name.encode()) % 250 + 1}'
        self.sb('chassis-add', name, 'geneve', address)
        settings = ['ovn-bridge-mappings="physnet0:br0,physnet1:br1"']
        settings += ['ovn-cms-options=enable-chassis-as-gw'] * is_gateway
        columns = ('other_config', 'external_ids')
        values = (f'{c}:{s}' for c in columns for s in settings)
        self.sb('set', 'Chassis', name, f'hostname={host or name}', *values)

    def rows(self):
        """{(table, uuid): row}, exactly, but for what northd writes."""
        commands = [w for t in TABLES for w in ('--', 'list', t)]
        lines = self.nb('--format=json', *commands).splitlines()
        found = {}
        for table, listed in zip(TABLES, map(json.loads, lines)):
            for values in listed['data']:
                row = dict(zip(listed['headings'], values))
                for column in 'up', 'status':
                    row.pop(column, None)
                found[table, row.pop('_uuid')[1]] = row
        return found

    def meaning(self):
        """A line for each column, with names in place of UUIDs."""
        rows = _without_unused_groups(self.rows())
        names = {
            uuid: ' '.join(
                row[c] for c in _NAMING.split() if isinstance(row.get(c), str)
            )
            for (_, uuid), row in rows.items()
        }
        return sorted(
            f'{table} {names[uuid]}: {column} = {_plain(value, names)}'
            for (table, uuid), row in rows.items()
            for column, value in row.items()
            if _means_something(row, column)
        )

    def trace(self, network_id, flow):
        """The ports that a new connection's first packet leaves by."""
        output = process.run(
            process.program('ovn-trace'),
            f'--db={self._central.remote("sb")}',
            '--minimal',
            '--no-friendly-names',
            *['--ct=new'] * 8,
            f'neutron-{network_id}',
            flow,
        )
        return re.findall(r'output\("([^"]+)"\)', output)


def _without_unused_groups(rows):
    """Neutron makes a network's chassis group late, and before any use."""
    used = {str(row.get('ha_chassis_group')) for row in rows.values()}
    unused = ' '.join(
        f'{uuid} {row["ha_chassis"]}'
        for (table, uuid), row in rows.items()
        if table == 'HA_Chassis_Group' and str(['uuid', uuid]) not in used
    )
    return {key: row for key, row in rows.items() if key[1] not in unused}


def _means_something(row, column):
    if column in ('tag', 'tag_request'):  # A former subport may keep these.
        return row['type'] == 'localnet' or isinstance(row['parent_name'], str)
    return column != 'label'  # A logged ACL draws this at random.


def _plain(value, names):
    kind, content = value if isinstance(value, list) else ('set', [value])
    if kind == 'uuid':
        return [names.get(content, 'other')]
    if kind == 'map':
        noise = _NOISE + NOISE_OF_PEERS * ('router-port' in dict(content))
        # For IPv6, Neutron draws the DHCP server's id at random too.
        noise += ('server_id',) * (':' in dict(content).get('server_id', ''))
        return {key: text for key, text in content if key not in noise}
    return sorted(
        _plain(each, names)[0] if isinstance(each, list) else str(each)
        for each in content
    )
