"""A seeded random cloud of two projects, with healthy and broken parts."""

import collections
import itertools
import random

from neutron_consistency.tests.functional import faults
from neutron_consistency.tests.functional import plants

PROJECTS = ('1' * 32, '2' * 32)
PROVIDER = '3' * 32
HOST = 'node-any-a'
# It must stay text, in the output and in the commands.
NAME = "x'; touch pwned #$(id)"

Subnet = collections.namedtuple('Subnet', 'id network_id project_id prefix')


class Topology:
    def __init__(self, cloud, seed, projects=PROJECTS):
        self.projects = projects
        self.cloud, self.random = cloud, random.Random(seed)
        self._numbers = itertools.count(1)
        self.subnets, self.ports = [], []  # the tenants', with IPv4
        self.routed_by = {}  # subnet id: router id
        self.extensions = {
            each['alias']
            for each in cloud.expect(200, 'GET', 'extensions')['extensions']
        }

    def build(self):
        self._external_network()
        self.groups = [self._security_group(p) for p in self.projects]
        for project_id in (*self.projects, *self._some(self.projects, 0.3)):
            self._network(project_id)
        self._routed_network()
        for _ in range(self.random.randint(5, 7)):
            self._port(self.random.choice(self.subnets))
        for project_id in self.projects:
            self._router(project_id)
        self._floating_ips()
        self._trunk()
        self._shared_policies()
        if 'local_ip' in self.extensions and self._chance(0.6):
            self._local_ip()
        for fault in self._some(
            (
                self._leak,
                self._port_of_deleted_router,
                self._hidden_interface,
                self._false_label,
                self._floating_ip_that_names_a_router,
            ),
            0.6,
        ):
            fault()

    def _chance(self, probability=0.5):
        return self.random.random() < probability

    def _some(self, items, probability=0.5):
        return [item for item in items if self._chance(probability)]

    def _post(self, path, kind, **attributes):
        return self.cloud.expect(201, 'POST', path, {kind: attributes})[kind]

    def _share(self, kind, id, owner):
        self._post(
            'rbac-policies',
            'rbac_policy',
            object_type=kind,
            object_id=id,
            action='access_as_shared',
            target_tenant=next(p for p in self.projects if p != owner),
            project_id=owner,
        )

    def _subnet(self, network_id, project_id, **attributes):
        prefix = f'10.{next(self._numbers)}.0'
        id = self.cloud.subnet(
            network_id, f'{prefix}.0/24', project_id=project_id, **attributes
        )
        return Subnet(id, network_id, project_id, prefix)

    def _ipv6_subnet(self, network_id, project_id, **attributes):
        mode = self.random.choice(['slaac', 'dhcpv6-stateful'])
        return self.cloud.subnet(
            network_id,
            f'fd00:{next(self._numbers)}::/64',
            project_id=project_id,
            ipv6_ra_mode=mode,
            ipv6_address_mode=mode,
            **attributes,
        )

    def _external_network(self):
        self.external = self.cloud.create(
            'network', project_id=PROVIDER, **{'router:external': True}
        )['id']
        self._subnet(self.external, PROVIDER, enable_dhcp=False)
        if self._chance():
            self._ipv6_subnet(self.external, PROVIDER)

    def _security_group(self, project_id):
        id = self._post(
            'security-groups', 'security_group', project_id=project_id
        )['id']
        if self._chance():
            self._share('security_group', id, project_id)
        return id

    def _network(self, project_id):
        network_id = self.cloud.create(
            'network', project_id=project_id, name=NAME, shared=self._chance()
        )['id']
        if self._chance(0.4):
            self._share('network', network_id, project_id)
        for _ in range(self.random.choice([1, 1, 2])):
            self.subnets.append(self._subnet(network_id, project_id))
        for _ in range(self.random.choice([0, 0, 1, 2])):
            self._ipv6_subnet(network_id, project_id)
        self._own_port(self.subnets[-1], HOST)

    def _own_port(self, subnet, host):
        """A DHCP port, or OVN's metadata port."""
        owner = self.random.choice(
            ['network:dhcp'] * 2 + ['network:distributed']
        )
        if self._chance(0.7):
            faults.service_port(
                self.cloud,
                subnet.network_id,
                subnet.id,
                host,
                project_id=subnet.project_id,
                device_owner=owner,
            )

    def _routed_network(self):
        project_id = self.random.choice(self.projects)
        network_id, _ = self.cloud.two_segments(project_id=project_id)
        path = f'segments?network_id={network_id}&sort_key=physical_network'
        found = self.cloud.expect(200, 'GET', f'{path}&sort_dir=asc')
        for segment in self._some(found['segments'], 0.8):
            host = f'node-{segment["physical_network"]}-a'
            self.cloud.db.insert(
                'segmenthostmappings', segment_id=segment['id'], host=host
            )
            place = {'segment_id': segment['id']}
            subnet = self._subnet(network_id, project_id, **place)
            if self._chance(0.3):
                self._ipv6_subnet(network_id, project_id, **place)
            self._own_port(subnet, host)
            if self._chance():
                self._port(subnet, host)

    def _port(self, subnet, host=HOST, **attributes):
        neighbours = [
            other
            for other in self.subnets
            if other.network_id == subnet.network_id and other != subnet
        ]
        if self._chance(0.4):
            attributes = {
                'device_owner': 'compute:nova',
                'device_id': plants.new_id(),
                'binding:host_id': host,
                **attributes,
            }
        elif self._chance(0.3):
            attributes['binding:host_id'] = host
        port = self.cloud.create(
            'port',
            name=NAME,
            project_id=self.random.choice(self.projects),
            network_id=subnet.network_id,
            fixed_ips=[
                {'subnet_id': each.id}
                for each in (subnet, *self._some(neighbours))
            ],
            security_groups=self._some(self.groups),
            **attributes,
        )
        self.ports.append(port)
        return port

    def _router(self, project_id):
        mode = self.random.choice(
            [{}, {}, {'distributed': True}, {'ha': True}]
        )
        if self._chance(0.85):
            mode['external_gateway_info'] = {'network_id': self.external}
        router = self.cloud.create('router', project_id=project_id, **mode)
        path = f'routers/{router["id"]}/add_router_interface'
        free = [s for s in self.subnets if s.id not in self.routed_by]
        subnets = self._some(free, 0.6)
        for subnet in subnets:
            self.cloud.expect(200, 'PUT', path, {'subnet_id': subnet.id})
            self.routed_by[subnet.id] = router
        for subnet_id in self._some(self._unrouted_ipv6(subnets), 0.7):
            self.cloud.expect(200, 'PUT', path, {'subnet_id': subnet_id})
            self.routed_by[subnet_id] = router
        prefixes = [subnet.prefix for subnet in subnets]
        prefixes += ['10.1.0'] * ('external_gateway_info' in mode)
        routes = [
            {'destination': f'172.16.{n}.0/24', 'nexthop': f'{prefix}.255'}
            for n, prefix in enumerate(self._some(prefixes))
        ]
        if routes:
            self.cloud.update('router', router['id'], routes=routes)

    def _unrouted_ipv6(self, subnets):
        network_ids = {subnet.network_id for subnet in subnets}
        rows = self.cloud.db.sql(
            'SELECT id, network_id FROM subnets WHERE ip_version = 6 '
            'ORDER BY cidr'
        )
        return [
            id
            for id, network_id in rows
            if network_id in network_ids and id not in self.routed_by
        ]

    def _floating_ip(self, **attributes):
        return self.cloud.create(
            'floatingip',
            floating_network_id=self.external,
            **{'project_id': self.random.choice(self.projects), **attributes},
        )['id']

    def _floating_ips(self):
        if self._chance(0.7):
            self._floating_ip()
        forwarders = {}
        for port in self._some(self.ports, 0.7):
            address = min(port['fixed_ips'], key=lambda a: a['ip_address'])
            router = self.routed_by.get(address['subnet_id'])
            if not (router and router['external_gateway_info']):
                continue
            if self._chance():
                self._floating_ip(
                    project_id=port['project_id'],
                    port_id=port['id'],
                    fixed_ip_address=address['ip_address'],
                )
                continue
            key = (router['id'], port['project_id'])
            if key not in forwarders:
                forwarders[key] = self._floating_ip(project_id=key[1])
            self._post(
                f'floatingips/{forwarders[key]}/port_forwardings',
                'port_forwarding',
                project_id=port['project_id'],
                protocol='tcp',
                external_port=next(self._numbers),
                internal_port=22,
                internal_port_id=port['id'],
                internal_ip_address=address['ip_address'],
            )

    def _trunk(self):
        def port():
            subnet = self.random.choice(self.subnets)
            return self.cloud.create(
                'port',
                network_id=subnet.network_id,
                project_id=self.random.choice(self.projects),
            )

        parent = port()
        subports = [
            {
                'port_id': port()['id'],
                'segmentation_type': 'vlan',
                'segmentation_id': vlan,
            }
            for vlan in range(1, self.random.randint(2, 3))
        ]
        trunk = self.cloud.create(
            'trunk',
            project_id=parent['project_id'],
            port_id=parent['id'],
            sub_ports=subports,
        )
        server = {'device_owner': 'compute:nova', 'device_id': plants.new_id()}
        if self._chance(0.7):
            self.cloud.update(
                'port',
                parent['id'],
                **{'binding:host_id': HOST},
                **(server if self._chance() else {}),
            )
        if self._chance(0.4):
            self.cloud.update('trunk', trunk['id'], admin_state_up=False)

    def _shared_policies(self):
        """What one project owns, and the other may use."""
        owner, user = self.random.sample(self.projects, 2)
        mine = {'project_id': owner, 'shared': True, 'name': NAME}
        self.cloud.expect(
            200, 'PUT', f'quotas/{owner}', {'quota': {'port': 99}}
        )
        if self._chance():
            policy = self._post('qos/policies', 'policy', **mine)
            subnet = self.random.choice(self.subnets)
            for kind, id in (
                ('network', subnet.network_id),
                ('port', self.ports[-1]['id']),
            ):
                self.cloud.update(kind, id, qos_policy_id=policy['id'])
        if self._chance():
            scope = self._post(
                'address-scopes', 'address_scope', ip_version=4, **mine
            )
            pool = self.cloud.create(
                'subnetpool',
                prefixes=['192.168.0.0/16'],
                address_scope_id=scope['id'],
                **{**mine, 'project_id': self.random.choice(self.projects)},
            )
            network_id = self.cloud.create('network', project_id=user)['id']
            self.cloud.subnet(
                network_id,
                '192.168.0.0/24',
                project_id=user,
                subnetpool_id=pool['id'],
            )

    def _local_ip(self):
        port, other = self.random.sample(self.ports, 2)
        address = min(each['ip_address'] for each in other['fixed_ips'])
        source = self.random.choice(
            [
                {'network_id': self.external},
                {'local_port_id': other['id'], 'local_ip_address': address},
            ]
        )
        if len(self.cloud.show('network', self.external)['subnets']) > 1:
            source.pop('network_id', None)
        if not source:
            return
        local_ip = self._post(
            'local-ips', 'local_ip', project_id=port['project_id'], **source
        )
        self._post(
            f'local_ips/{local_ip["id"]}/port_associations',
            'port_association',
            project_id=port['project_id'],
            fixed_port_id=port['id'],
            fixed_ip=min(each['ip_address'] for each in port['fixed_ips']),
        )

    # Faults

    def _leak(self):
        subnet = self.random.choice(self.subnets)
        plants.leak(self.cloud, subnet.id, f'{subnet.prefix}.0')

    def _labelled_port(self, owner, device_id):
        subnet = self.random.choice(self.subnets)
        port = self.cloud.create(
            'port', network_id=subnet.network_id, project_id=subnet.project_id
        )
        self.cloud.db.sql(
            'UPDATE ports SET device_owner = %s, device_id = %s WHERE id = %s',
            *(owner, device_id, port['id']),
        )

    def _port_of_deleted_router(self):
        self._labelled_port('network:router_interface', plants.new_id())

    def _false_label(self):
        owner, table = self.random.choice(
            [
                ('network:router_interface', 'routers'),
                ('network:floatingip', 'floatingips'),
            ]
        )
        for id in self._oldest(table):
            self._labelled_port(owner, id)

    def _hidden_interface(self):
        for id in self._oldest(
            'ports', "device_owner = 'network:router_interface'"
        ):
            self.cloud.db.sql(
                "UPDATE ports SET device_id = '', device_owner = '' "
                'WHERE id = %s',
                id,
            )

    def _floating_ip_that_names_a_router(self):
        for router_id in self._oldest('routers', 'gw_port_id IS NOT NULL'):
            self.cloud.db.sql(
                'UPDATE floatingips SET router_id = %s WHERE id = %s',
                *(router_id, self._floating_ip()),
            )

    def _oldest(self, table, condition='1 = 1'):
        return self.cloud.db.column(
            f'SELECT id FROM {table} WHERE {condition} '
            'ORDER BY standard_attr_id LIMIT 1'
        )
