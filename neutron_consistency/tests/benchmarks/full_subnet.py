"""Subnets with many ports, written by SQL."""

import ipaddress
import itertools
import uuid

from neutron_consistency.tests.servers import neutron

# Deleted ports leave gaps. With some in every block of 256 addresses, no
# block can be passed over as full.
GAP_EVERY = 50


class FullSubnet:
    def __init__(self, cloud, cidr, held):
        self._db = cloud.db
        self.network_id, self._id = cloud.network(cidr)
        [self._ipam_id] = self._db.column(
            'SELECT id FROM ipamsubnets WHERE neutron_subnet_id = %s', self._id
        )
        hosts = itertools.islice(ipaddress.ip_network(cidr).hosts(), 1, None)
        kept = (str(ip) for n, ip in enumerate(hosts, 1) if n % GAP_EVERY)
        if held:
            self._fill(list(itertools.islice(kept, held)))

    def _fill(self, addresses):
        [last] = self._db.column('SELECT MAX(id) FROM standardattributes')
        numbers = range(last + 1, last + 1 + len(addresses))
        ports = [str(uuid.uuid4()) for _ in addresses]
        self._insert(
            'standardattributes',
            {'id': numbers},
            resource_type='ports',
        )
        self._insert(
            'ports',
            {
                'id': ports,
                'standard_attr_id': numbers,
                'mac_address': [
                    'fa:16:3f:' + n.to_bytes(3, 'big').hex(':')
                    for n in numbers
                ],
            },
            project_id=neutron.PROJECT,
            network_id=self.network_id,
            admin_state_up=True,
            status='DOWN',
            device_id='',
            device_owner='',
        )
        self._insert(
            'ipallocations',
            {'port_id': ports, 'ip_address': addresses},
            subnet_id=self._id,
            network_id=self.network_id,
        )
        self._insert(
            'ipamallocations',
            {'ip_address': addresses},
            ipam_subnet_id=self._ipam_id,
            status='ALLOCATED',
        )

    def _insert(self, table, columns, **same):
        names = [*columns, *same]
        marks = ', '.join(['%s'] * len(names))
        connection = self._db.connect()
        connection.cursor().executemany(
            f'INSERT INTO {table} ({", ".join(names)}) VALUES ({marks})',
            [(*row, *same.values()) for row in zip(*columns.values())],
        )
        connection.close()

    def remove(self, ports):
        """Return the subnet to its size, quicker than the API would."""
        self._db.sql(
            'DELETE FROM ipamallocations '
            'WHERE ipam_subnet_id = %s AND ip_address IN %s;'
            'DELETE a FROM standardattributes a '
            'JOIN ports p ON p.standard_attr_id = a.id WHERE p.id IN %s',
            self._ipam_id,
            [port['fixed_ips'][0]['ip_address'] for port in ports],
            [port['id'] for port in ports],
        )
