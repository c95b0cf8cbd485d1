"""A real OVN cloud with many features on, whose task runs every 2 s."""

import contextlib
import functools
import itertools
import time
import types

from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import northbound
from neutron_consistency.tests.servers import ovn
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import shared

HAS_FORWARDINGS = not schema.VERSION.startswith('16.')
# Older releases take them, and give none to OVN.
HAS_ADDRESS_SETS = int(schema.VERSION.split('.')[0]) >= 24
_PLUGINS = (
    ovn.GUARDED + ',trunk,qos' + ',port_forwarding,log' * HAS_FORWARDINGS
)
_CONFIG = {
    'ml2': {
        'mechanism_drivers': 'ovn,hurry,fault',
        'extension_drivers': 'port_security,qos,dns',
    },
    'ml2_type_geneve': {'vni_ranges': '1:1000'},
    'ovn': {
        'enable_distributed_floating_ip': True,
        'ovsdb_connection_timeout': 30,
    },
    'quotas': {
        f'quota_{kind}': -1
        for kind in ('floatingip', 'security_group', 'security_group_rule')
    },
    'DEFAULT': {
        'agent_down_time': 100000,  # No ovn-controller answers for a chassis.
        'dns_domain': 'cloud.test.',
        'vlan_transparent': HAS_FORWARDINGS,  # Neutron 16 cannot, under OVN.
    },
}
GATEWAY_NODE = 'gw-1'
ALL = ('--approve-all', '--check=ovn-*')


class DriftCloud(ovn.OvnCloud):
    def __init__(self, database, workers=1, **sections):
        config = {**_CONFIG, **sections}
        super().__init__(database, _PLUGINS, config, workers)
        self._serial = itertools.count(1)

    def configure(self):
        self.tools = northbound.Tools(self.ovn)
        self.tools.add_chassis(GATEWAY_NODE)
        self.tools.sb(
            '--id=@c',
            *('get', 'Chassis', GATEWAY_NODE, '--'),
            *('create', 'Chassis_Private', f'name={GATEWAY_NODE}'),
            *('chassis=@c', 'nb_cfg=1000000'),
        )
        super().configure()
        self.cli = cli.InProcess(self)

    def has(self, extension):
        return self.api('GET', f'extensions/{extension}').status == 200

    def post(self, kind, **attributes):
        """As create(), for a kind whose path has dashes."""
        body = {kind: {'project_id': 'a' * 32, **attributes}}
        path = kind.replace('_', '-') + 's'
        return self.expect(201, 'POST', path, body)[kind]['id']

    def rule(self, group, port=None, **attributes):
        if port:
            attributes.update(port_range_min=port, port_range_max=port)
        values = {'direction': 'ingress', 'protocol': 'tcp', **attributes}
        return self.post(
            'security_group_rule', security_group_id=group, **values
        )

    def provider_network(self, **attributes):
        provider = {
            'provider:network_type': 'vlan',
            'provider:physical_network': 'physnet0',
        }
        return self.create('network', **provider, **attributes)['id']

    def external_network(self):
        id = self.provider_network(**{'router:external': True})
        self.subnet(id, f'172.20.{next(self._serial)}.0/24', enable_dhcp=False)
        return id

    @functools.cached_property
    def public(self):
        return self.external_network()

    def attach(self, router, subnet):
        path = f'routers/{router}/add_router_interface'
        return self.expect(200, 'PUT', path, {'subnet_id': subnet})['port_id']

    def forward(self, floating_ip, port, outer, inner):
        values = {
            'internal_port_id': port['id'],
            'internal_ip_address': port['fixed_ips'][0]['ip_address'],
            'protocol': 'tcp',
        }
        suffix = '_range' if isinstance(outer, str) else ''
        values[f'external_port{suffix}'] = outer
        values[f'internal_port{suffix}'] = inner
        path = f'floatingips/{floating_ip}/port_forwardings'
        return self.expect(201, 'POST', path, {'port_forwarding': values})

    def tenant(self):
        """A router, and a port with a security group and a floating IP."""
        t = types.SimpleNamespace(prefix=f'10.20.{next(self._serial)}')
        # The rest is for ports that name their address.
        pool = {'start': f'{t.prefix}.2', 'end': f'{t.prefix}.199'}
        t.network, t.subnet = self.network(
            f'{t.prefix}.0/24', allocation_pools=[pool]
        )
        gateway = {'network_id': self.public}
        t.router = self.create('router', external_gateway_info=gateway)['id']
        t.interface = self.attach(t.router, t.subnet)
        (t.gateway,) = self.db.column(
            'SELECT gw_port_id FROM routers WHERE id = %s', t.router
        )
        t.group = self.post('security_group')
        t.rule = self.rule(t.group, 22)
        t.port_group = 'pg_' + t.group.replace('-', '_')
        t.server = self.create(
            'port', network_id=t.network, security_groups=[t.group]
        )
        t.port = t.server['id']
        floating = self.create(
            'floatingip', floating_network_id=self.public, port_id=t.port
        )
        t.floating_ip = floating['id']
        t.address = floating['floating_ip_address']
        return t

    def plug(self, port_id):
        """Do what Nova and ovn-controller do when a server starts."""
        self.update('port', port_id, **{'binding:host_id': GATEWAY_NODE})
        self.tools.nb('--wait=sb', 'sync')
        self.tools.sb('lsp-bind', port_id, GATEWAY_NODE)
        self.tools.sb('set', 'Port_Binding', port_id, 'up=true')
        process.wait_until(
            lambda: self.show('port', port_id)['status'] == 'ACTIVE',
            'the port',
        )

    def forget(self, table, id):
        """Neutron loses the resource, and OVN keeps its rows."""
        self.db.sql(
            'DELETE FROM ovn_revision_numbers WHERE resource_uuid = %s', id
        )
        (attributes,) = self.db.column(
            f'SELECT standard_attr_id FROM {table} WHERE id = %s', id
        )
        self.db.sql('DELETE FROM standardattributes WHERE id = %s', attributes)

    def tables(self):
        names = self.db.column('SHOW TABLES')
        return {name: self.db.sql(f'SELECT * FROM `{name}`') for name in names}

    @contextlib.contextmanager
    def restored(self, backup):
        """Let Neutron's database go back to what tables() has returned."""
        today = self.tables()
        self._load(backup)
        try:
            yield
        finally:
            self._load(today)

    def _load(self, tables):
        with contextlib.closing(self.db.connect()) as connection:
            connection.begin()
            cursor = connection.cursor()
            cursor.execute('SET foreign_key_checks = 0')
            for name, rows in tables.items():
                cursor.execute(f'DELETE FROM `{name}`')
                for row in rows:
                    cursor.execute(f'INSERT INTO `{name}` VALUES %s', [row])
            connection.commit()

    def wait_for_interfaces(self):
        """Gateways stay DOWN, since no ovn-controller claims them."""
        down = (
            "SELECT id FROM ports WHERE status = 'DOWN' "
            "AND device_owner = 'network:router_interface'"
        )
        process.wait_until(lambda: not self.db.sql(down), 'events', 300, 1)

    def settle(self):
        """Let minutes pass, and the task finish."""
        self.tools.nb('--wait=sb', 'sync')
        self.wait_for_interfaces()
        self._age('created_at')
        behind = (
            'SELECT r.resource_type, r.resource_uuid '
            'FROM ovn_revision_numbers r JOIN standardattributes a '
            'ON a.id = r.standard_attr_id '
            'WHERE a.revision_number != r.revision_number'
        )
        try:
            process.wait_until(
                lambda: not self.db.sql(behind), 'the task', 60, pause=0.5
            )
        except AssertionError as error:
            errors = [n for n in self.log.splitlines() if ' ERROR ' in n]
            why = [error, self.db.sql(behind), *errors[-12:]]
            raise AssertionError('\n'.join(map(str, why))) from None
        self.age()

    def age(self):
        """Let minutes pass, so that no request seems to be in flight."""
        self.wait_for_interfaces()
        self._age('created_at')
        self._age('updated_at')
        self.tools.nb('--wait=sb', 'sync')

    def stop_all_but_the_databases(self):
        self.stop_maintenance()
        self.process.stop()
        self.ovn.northd.stop()
        # Without this sign of northd, no check misses its southbound rows.
        self.tools.nb('remove', 'NB_Global', '.', 'options', 'mac_prefix')

    def _age(self, column):
        then = time.strftime('%F %T', time.gmtime(time.time() - 120))
        self.db.sql(f'UPDATE standardattributes SET {column} = %s', then)

    def repair_all(self):
        """Return the steps of one command, which must leave nothing."""
        others = '--check=port-missing-floatingip,segment-leaked-id'
        return self.cli.repair_now(*ALL, others, '--limit=1000', codes=[0])


@shared.once
def started():
    return DriftCloud(shared.neutron_database())
