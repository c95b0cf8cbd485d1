"""Fills the tables of addresses with a few huge subnets and many small ones.

Four /16s hold a fifth of the addresses. The rest are in /24s of 4 to 60
addresses, 16 on average, and half of those share one CIDR. There are no
ports: the two address checks do not read them.
"""

import ipaddress
import random

from neutron_consistency.tests.benchmarks.big_database import random_id

FAULTS = {'ipam-leaked-address': 500, 'ipam-unreserved-address': 100}
_LARGEST = 65000


def _subnets(addresses):
    """Each one's number, first address, size, and the addresses before it."""
    sizes, before = random.Random(1), 0
    for number in range(addresses):
        if number < 4:
            first = f'172.{16 + number}.0.0'
            size = min(addresses // 20, _LARGEST)
        else:
            own = f'10.{number // 256 % 256}.{number % 256}.0'
            first = '192.168.0.0' if number % 2 else own
            size = min(4 + int(sizes.expovariate(1 / 12.5)), 60)
        size = min(size, addresses - before)
        if not size:
            return
        yield number, int(ipaddress.ip_address(first)), size, before
        before += size


def fill(database, addresses):
    shapes = ', '.join(map(str, _subnets(addresses)))
    network, subnet, ipam = (
        random_id(kind, 'number') for kind in ('network', 'subnet', 'ipam')
    )
    each_address = (
        'INSERT INTO places SELECT number, earlier + seq, '
        'INET_NTOA(base + 2 + seq) FROM shapes STRAIGHT_JOIN seq_0_to_{} '
        'WHERE seq < size AND number {}'
    )
    # Evenly spread. With these remainders, no address has both faults.
    is_leaked, is_unreserved = (
        f'place MOD {addresses // count} = {remainder}'
        for remainder, count in enumerate(FAULTS.values())
    )
    database.sql(
        f"""
        SET foreign_key_checks = 0;
        CREATE TEMPORARY TABLE shapes (
            number INT, base BIGINT, size INT, earlier INT);
        INSERT INTO shapes VALUES {shapes};
        CREATE TEMPORARY TABLE places (number INT, place INT, ip CHAR(15));
        {each_address.format(_LARGEST, '< 4')};
        {each_address.format(60, '>= 4')};

        INSERT INTO subnets (
            id, network_id, ip_version, cidr, standard_attr_id)
        SELECT {subnet}, {network}, 4,
            CONCAT(INET_NTOA(base), IF(number < 4, '/16', '/24')), number
        FROM shapes ORDER BY 1;
        INSERT INTO ipamsubnets (id, neutron_subnet_id)
        SELECT {ipam}, {subnet} FROM shapes ORDER BY 1;
        INSERT INTO ipallocations (ip_address, subnet_id, network_id, port_id)
        SELECT ip, {subnet}, {network}, {random_id('port', 'place')}
        FROM places WHERE NOT {is_leaked} ORDER BY 1, 2;
        INSERT INTO ipamallocations (ip_address, ipam_subnet_id, status)
        SELECT ip, {ipam}, 'ALLOCATED'
        FROM places WHERE NOT {is_unreserved} ORDER BY 1, 2;
        ANALYZE TABLE subnets, ipamsubnets, ipallocations, ipamallocations
        """
    )
