"""A large, healthy cloud under OVN, in both databases.

Neutron makes one tenant: a network, a router, a security group and a bound
port. The port's rows are copied to fill the network, and then the tenant's.
"""

import hashlib
import ipaddress
import json
import re
import uuid

from neutron_consistency.clients.ovn import names as ovn
from neutron_consistency.clients.ovn import ovsdb
from neutron_consistency.tests.benchmarks import big_database
from neutron_consistency.tests.integration.ovn.drift import cloud
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import northbound

PORTS_PER_NETWORK = 1000
_ADDRESS, _MAC = '10.0.0.9', 'fa:17:00:00:00:00'
# Each table of a port, and the column that finds its rows.
_OF_PORT = {
    'ports': 'id',
    'ipallocations': 'port_id',
    'ml2_port_bindings': 'port_id',
    'ml2_port_binding_levels': 'port_id',
    'portsecuritybindings': 'port_id',
    'securitygroupportbindings': 'port_id',
    'ovn_revision_numbers': 'resource_uuid',
}
_OF_TENANT = (
    'standardattributes networks networksegments networksecuritybindings '
    'subnets ipallocationpools ipamsubnets ipamallocationpools '
    'ipamallocations routers router_extra_attributes routerports '
    'securitygroups securitygrouprules'
)
_UUID = re.compile(r'[0-9a-f]{8}([-_])(?:[0-9a-f]{4}\1){3}[0-9a-f]{12}')


def connect(central):
    return ovsdb.Database('OVN_Northbound', [central.remote('nb')], None, 600)


def _copy_of(id, number, kind=''):
    return str(
        uuid.UUID(hashlib.md5(f'{kind}{id}/{number}'.encode()).hexdigest())
    )


def _copy_in_sql(id, kind=''):
    """As _copy_of(), with seq as the number."""
    return big_database.random_id(kind, f"CONCAT({id}, '/', seq)")


class BigCloud(cloud.DriftCloud):
    """Neutron and northd stop before it grows, as they would swamp a test."""

    def start(self):
        super().start()
        network, subnet = self.network('10.0.0.0/16')
        self.attach(self.create('router')['id'], subnet)
        group = self.post('security_group')
        self.rule(group, 22)
        port = self.create(
            'port',
            network_id=network,
            security_groups=[group],
            mac_address=_MAC,
            **{'binding:host_id': cloud.GATEWAY_NODE},
            **neutron.ip(_ADDRESS),
        )
        self.settle()
        self.stop_all_but_the_databases()
        self.north = connect(self.ovn)
        self.addCleanup(self.north.close)
        copies = PORTS_PER_NETWORK - len(self.db.sql('SELECT id FROM ports'))
        self._copy_port(port['id'], copies)
        self._copy_switch_port(port['id'], copies)

        self._tables = [*_OF_TENANT.split(), *_OF_PORT]
        for table in self._tables:
            self.db.sql(f'CREATE TABLE model_{table} SELECT * FROM {table}')
        self._model = [
            row for t in northbound.TABLES for row in self.north.select(t, '')
        ]
        self._tenants = 1

    def grow_to(self, ports):
        numbers = range(self._tenants, ports // PORTS_PER_NETWORK)
        self._tenants = numbers.stop
        for table in self._tables:
            self._copy_tenant(table, numbers)
        self.db.sql(
            'REPLACE INTO ml2_geneve_allocations (geneve_vni, allocated) '
            'SELECT segmentation_id, 1 FROM networksegments; '
            f'ANALYZE TABLE {", ".join(self._tables)}'
        )
        for number in numbers:
            self._copy_tenant_in_ovn(number)

    def add_rules(self, number):
        """Copy the rule for TCP, for other ports. OVN lacks the copies."""
        (id,) = self.db.column(
            'SELECT id FROM securitygrouprules WHERE port_range_min = 22'
        )
        each, attribute = f'seq_1_to_{number}', '5000 + seq'
        self._insert(
            'standardattributes',
            f'standardattributes, {each} WHERE id = (SELECT standard_attr_id '
            f"FROM securitygrouprules WHERE id = '{id}')",
            {'id': attribute}.get,
        )
        ports = dict.fromkeys(('port_range_min', 'port_range_max'), attribute)
        for table, key in (
            ('securitygrouprules', 'id'),
            ('ovn_revision_numbers', 'resource_uuid'),
        ):
            values = {'standard_attr_id': attribute, key: _copy_in_sql(key)}
            source = f"{table}, {each} WHERE {key} = '{id}'"
            self._insert(table, source, {**ports, **values}.get)

    def _insert(self, table, source, value_of):
        columns = self.db.column(f'SHOW COLUMNS FROM {table}')
        values = ', '.join(value_of(name) or f'`{name}`' for name in columns)
        self.db.without_foreign_keys(
            f'INSERT INTO {table} SELECT {values} FROM {source}'
        )

    def _copy_port(self, id, copies):
        each, attribute = f'seq_1_to_{copies}', '1000 + seq'
        values = {
            'standard_attr_id': attribute,
            'ip_address': 'INET_NTOA(INET_ATON(ip_address) + seq)',
            'mac_address': 'CONCAT(LEFT(mac_address, 12), '
            "INSERT(LOWER(LPAD(HEX(seq), 4, '0')), 3, 0, ':'))",
        }
        self._insert(
            'standardattributes',
            f'standardattributes, {each} WHERE id = '
            f"(SELECT standard_attr_id FROM ports WHERE id = '{id}')",
            {'id': attribute}.get,
        )
        self._insert(
            'ipamallocations',
            f"ipamallocations, {each} WHERE ip_address = '{_ADDRESS}'",
            values.get,
        )
        for table, key in _OF_PORT.items():
            self._insert(
                table,
                f"{table}, {each} WHERE {key} = '{id}'",
                {**values, key: _copy_in_sql(key, 'port')}.get,
            )

    def _copy_switch_port(self, id, copies):
        (row,) = self.north.select(ovn.PORT, '', ['name', '==', id])
        model, inserts = json.dumps(row.columns), []
        for n in range(1, copies + 1):
            copy = (
                model.replace(id, _copy_of(id, n, 'port'))
                .replace(_MAC, f'{_MAC[:12]}{n >> 8:02x}:{n & 255:02x}')
                .replace(_ADDRESS, str(ipaddress.ip_address(_ADDRESS) + n))
            )
            inserts.append(
                _insertion(ovn.PORT, str(uuid.uuid4()), json.loads(copy))
            )
        members = ovsdb.set_of(ovsdb.reference(i['uuid']) for i in inserts)
        beside = ['ports', 'includes', ovsdb.reference(row.uuid)]
        joins = [_joining(t, beside, members) for t in (ovn.SWITCH, ovn.GROUP)]
        self.north.write(inserts + joins)

    def _copy_tenant(self, table, numbers):
        attribute = 'id' if table == 'standardattributes' else None

        def value_of(column):
            if column in (attribute, 'standard_attr_id'):
                return f'{column} + 10000 * seq'
            if column == 'segmentation_id':
                return f'{column} + seq'
            if column.endswith('id'):  # a device_id may have a prefix
                copy = _copy_in_sql(f'RIGHT({column}, 36)')
                return (
                    f'IF(LENGTH({column}) < 36, {column}, '
                    f'INSERT({column}, LENGTH({column}) - 35, 36, {copy}))'
                )
            return None

        each = f'seq_{numbers[0]}_to_{numbers[-1]}'
        self._insert(table, f'model_{table}, {each}', value_of)

    def _copy_tenant_in_ovn(self, number):
        def copy(match):
            id = match[0].replace('_', '-')
            return _copy_of(id, number).replace('-', match[1])

        operations = []
        for row in self._model:
            if row.columns.get('name') == ovn.DROP_GROUP:
                where = ['name', '==', ovn.DROP_GROUP]
                operations.append(
                    _joining(row.table, where, row.columns['ports'])
                )
            elif ovn.DROP_GROUP not in row.columns.get('match', ''):
                operations.append(_insertion(*row))
        self.north.write(json.loads(_UUID.sub(copy, json.dumps(operations))))


def _insertion(table, id, columns):
    return {'op': 'insert', 'table': table, 'uuid': id, 'row': columns}


def _joining(table, where, members):
    return {
        'op': 'mutate',
        'table': table,
        'where': [where],
        'mutations': [['ports', 'insert', members]],
    }
