"""Routers in a small cloud."""

import itertools

from neutron_consistency.common import terms
from neutron_consistency.tests.unit import small_cloud

CHECKS = (
    'floatingip-unreachable',
    'port-missing-agent',
    'port-missing-router',
    'port-surplus-agent-gateway',
    'router-missing-attributes',
    'router-overlapping-subnets',
    'router-port-mismatch',
    'router-stale-snat-port',
    'router-unreachable-route',
)
OVN = {'DEFAULT': {'service_plugins': 'ovn-router'}}


class TestCase(small_cloud.TestCase):
    """A router with a gateway on `public` and an interface on `private`."""

    def setUp(self):
        super().setUp()
        self._numbers = itertools.count(10)
        self.public = self.place('public', '192.0.2')
        self.private = self.place('private', '10.0.0')
        self.router_id = self.router('router')
        self.gateway = self.port(terms.GATEWAY, self.public)
        self.db.sql('UPDATE routers SET gw_port_id = %s', self.gateway)
        self.interface = self.port(terms.INTERFACE, self.private, last=1)

    def place(self, name, prefix, network_id=None, **row):
        network_id = network_id or self.cloud.network(name)
        subnet_id = self.cloud.subnet(
            f'{name}-subnet', network_id, prefix, **row
        )
        return network_id, subnet_id, prefix

    def router(self, name, provider='single_node', **row):
        id = small_cloud.id_of(name)
        self.db.add(
            'routers', id=id, name=name, project_id=small_cloud.PROJECT, **row
        )
        self.db.add('router_extra_attributes', router_id=id)
        self.db.add(
            'providerresourceassociations',
            resource_id=id,
            provider_name=provider,
        )
        return id

    def port(self, owner, place, row=True, last=None, **fields):
        network_id, subnet_id, prefix = place
        number = next(self._numbers)
        is_neutrons = owner.startswith('network:') and (
            owner not in terms.INTERFACE_OWNERS
        )
        fields = {
            'device_id': self.router_id,
            'project_id': '' if is_neutrons else small_cloud.PROJECT,
            **fields,
        }
        id = self.cloud.port(
            f'port{number}',
            network_id,
            [(subnet_id, f'{prefix}.{last or number}')],
            device_owner=owner,
            **fields,
        )
        if row:
            self.db.add(
                'routerports',
                router_id=fields['device_id'],
                port_id=id,
                port_type=owner,
            )
        return id

    def ha_port(self, **fields):
        place = self.place(f'ha{next(self._numbers)}', '169.254.192')
        id = self.port(terms.HA_PORT, place, **fields)
        self.db.add(
            'ha_router_agent_port_bindings',
            port_id=id,
            router_id=self.router_id,
        )
        return id

    def floating_ip(self, **row):
        port_id = self.port(
            'compute:nova', self.private, row=False, last=200, device_id=''
        )
        row = {
            'id': small_cloud.id_of('floating'),
            'floating_ip_address': '192.0.2.200',
            'floating_network_id': self.public[0],
            'floating_port_id': self.cloud.port('floating', self.public[0]),
            'fixed_port_id': port_id,
            'fixed_ip_address': '10.0.0.200',
            'router_id': self.router_id,
            **row,
        }
        self.db.add('floatingips', **row)

    def set(self, port_id, **columns):
        for name, value in columns.items():
            self.db.sql(
                f'UPDATE ports SET {name} = %s WHERE id = %s', value, port_id
            )

    def drop_row(self, port_id):
        self.db.sql('DELETE FROM routerports WHERE port_id = %s', port_id)

    def become_distributed(self):
        self.db.sql('UPDATE router_extra_attributes SET distributed = 1')
        self.set(self.interface, device_owner=terms.DVR_INTERFACE)
        self.db.sql(
            'UPDATE routerports SET port_type = %s WHERE port_id = %s',
            terms.DVR_INTERFACE,
            self.interface,
        )

    @property
    def has_recent_schema(self):
        columns = self.db.sql('PRAGMA table_info(router_extra_attributes)')
        return 'enable_default_route_ecmp' in str(columns)

    def findings(self, *filters, **config):
        cli = self.with_config(**config)
        return cli.findings(f'--check={",".join(CHECKS)}', *filters)

    def assert_healthy(self, **config):
        self.assertEqual([], self.findings(**config))

    def the_finding(self, check, *filters, **config):
        found = self.findings(*filters, **config)
        self.assertEqual([check], [each['check'] for each in found], found)
        return found[0]

    def repair(self, finding, *action):
        rows = self.cli.repair_now(finding['id'], *action)
        self.assert_outcomes(['repaired'], rows)
