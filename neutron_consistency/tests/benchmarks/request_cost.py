"""SQL statements of the guarded requests, with and without the plugin.

request_cost [ROUNDS]
"""

import collections
import statistics
import sys
import time

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import ovn
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import shared

LIMIT = 1.05
SUBNETS = 10
QUIET_SECONDS = 0.5


class Counter:
    def __init__(self, cloud):
        self.cloud, self.counts = cloud, collections.defaultdict(list)
        self._observer, self._own = cloud.db.connect().cursor(), 0

    def _questions(self):
        self._observer.execute("SHOW GLOBAL STATUS LIKE 'Questions'")
        self._own += 1
        return int(self._observer.fetchone()[1]) - self._own

    def _when_quiet(self):
        """After its answer, Neutron reads again to notify its agents."""
        last, now = None, self._questions()
        while now != last:
            time.sleep(QUIET_SECONDS)
            last, now = now, self._questions()
        return now

    def count(self, title, status, method, path, body=None):
        before = self._when_quiet()
        answer = self.cloud.expect(status, method, path, body)
        self.counts[title].append(self._when_quiet() - before)
        return answer

    def create(self, title, kind, **attributes):
        body = {kind: {'project_id': neutron.PROJECT, **attributes}}
        return self.count(title, 201, 'POST', f'{kind}s', body)[kind]['id']

    def delete_network(self, title, id):
        self.count(title, 204, 'DELETE', f'networks/{id}')


def one_round(counter):
    cloud, networks = counter.cloud, []
    for number, external in enumerate((True, True, False, False)):
        network = cloud.create('network', **{'router:external': external})
        networks.append(network['id'])
        counter.create(
            'Create an external subnet' if external else 'Create a subnet',
            'subnet',
            network_id=network['id'],
            cidr=f'10.0.{number}.0/24',
            ip_version=4,
        )
    first, second, inner, served = networks
    port = {'port_id': cloud.create('port', network_id=inner)['id']}
    router = f'routers/{cloud.create("router")["id"]}'

    def gateway(title, **info):
        body = {'router': {'external_gateway_info': info}}
        counter.count(title, 200, 'PUT', router, body)

    counter.count(
        'Attach a port', 200, 'PUT', f'{router}/add_router_interface', port
    )
    gateway('Set a gateway', network_id=first, enable_snat=False)
    gateway('Change enable_snat', network_id=first, enable_snat=True)
    gateway('Move a gateway', network_id=second)
    gateway('Clear a gateway')
    counter.create(
        'Create a floating IP', 'floatingip', floating_network_id=first
    )
    cloud.create('port', network_id=served, device_owner='network:dhcp')
    counter.delete_network('Delete a network with a floating IP', first)
    counter.delete_network('Delete a network with a DHCP port', served)
    counter.delete_network('Delete a network with a subnet', second)


def many_subnets(counter):
    network_id = counter.cloud.create('network')['id']
    for number in range(SUBNETS):
        counter.cloud.subnet(network_id, f'10.1.{number}.0/24')
    counter.delete_network(
        f'Delete a network with {SUBNETS} subnets', network_id
    )


def under_ovn(counter):
    cloud, infos = counter.cloud, []
    for number in range(4):
        network = cloud.create('network', **{'router:external': True})['id']
        cloud.subnet(network, f'10.0.{number}.0/24', enable_dhcp=False)
        infos.append({'network_id': network})
    network = cloud.create('network')['id']
    subnet = counter.create(
        'OVN: create a subnet',
        'subnet',
        network_id=network,
        cidr='10.1.0.0/24',
        ip_version=4,
    )
    body = {'subnet': {'enable_dhcp': False}}
    counter.count(
        'OVN: switch DHCP off', 200, 'PUT', f'subnets/{subnet}', body
    )
    port = cloud.create('port', network_id=network)['id']
    counter.count('OVN: delete a port', 204, 'DELETE', f'ports/{port}')
    router = cloud.create('router', external_gateway_info=infos[0])
    path = f'routers/{router["id"]}'
    for title, verb, asked in (
        ('add a gateway', 'add', infos[1:2]),
        ('set the same gateways', 'update', infos[:2]),
        ('replace two gateways', 'update', infos[2:]),
        ('remove a gateway', 'remove', infos[3:]),
    ):
        if 'external_gateways' in router:
            body = {'router': {'external_gateways': asked}}
            action = f'{path}/{verb}_external_gateways'
            counter.count(f'OVN: {title}', 200, 'PUT', action, body)
    counter.count('OVN: delete a router', 204, 'DELETE', path)


def statements(cloud, works, pick=min):
    counter = Counter(cloud)
    for work in works:
        work(counter)
    # A cache that has expired, or a periodic task, only adds to a count.
    return {title: pick(counts) for title, counts in counter.counts.items()}


def main(rounds=5):
    works = [one_round] * int(rounds) + [many_subnets] * 2
    stock, guarded = (
        statements(cloud(), works) for cloud in (base.stock, base.migrated)
    )
    for counts, plugins in ((stock, ovn.STOCK), (guarded, ovn.GUARDED)):
        with ovn.OvnCloud(shared.neutron_database(), plugins) as cloud:
            # Their work comes at any time, and is no part of a request.
            cloud.stop_maintenance()
            cloud.ovn.northd.stop()
            # OVN's events may also be merged, which takes from a count.
            works = [under_ovn] * int(rounds)
            counts.update(statements(cloud, works, statistics.median_low))
    print(f'Neutron {schema.VERSION}: stock, plugin, ratio (limit {LIMIT})')
    ratios = {title: guarded[title] / stock[title] for title in stock}
    for title, ratio in ratios.items():
        print(f'{title:36} {stock[title]:5} {guarded[title]:5} {ratio:.3f}')
    return max(ratios.values()) > LIMIT


if __name__ == '__main__':
    sys.exit(main(*sys.argv[1:]))
