"""Both drivers in this process, on one database."""

import contextlib

import fixtures
import netaddr
from neutron.ipam import driver
from neutron.tests.unit import testlib_api
from neutron_lib import constants
from neutron_lib import context
from neutron_lib.db import api as db_api
from neutron_lib.plugins import directory
from oslo_config import cfg
from oslo_db.sqlalchemy import engines

from neutron_consistency.db.neutron import tables
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import shared

_OWNER = {'project_id': neutron.PROJECT, 'tenant_id': neutron.PROJECT}


class Request:
    """One API request's calls to a driver, each in its own transaction."""

    def __init__(self, driver_name='consistency'):
        self.context = context.get_admin_context()
        cfg.CONF.set_override('ipam_driver', driver_name)
        self._pool = driver.Pool.get_instance(None, self.context)

    def transaction(self):
        return db_api.CONTEXT_WRITER.using(self.context)

    def allocate(self, subnet_ids, address_request):
        with self.transaction():
            allocator = self._pool.get_allocator(subnet_ids)
            return allocator.allocate(address_request)[0]

    def call(self, subnet_id, method, argument):
        with self.transaction():
            return getattr(self._pool.get_subnet(subnet_id), method)(argument)


class TestCase(testlib_api.SqlTestCase):
    """On SQLite, in memory."""

    def setUp(self):
        self.useFixture(fixtures.FakeLogger())
        super().setUp()
        self.setup_coreplugin('neutron.db.db_base_plugin_v2.NeutronDbPluginV2')
        if 'allow_overlapping_ips' in cfg.CONF:  # later releases always do
            cfg.CONF.set_override('allow_overlapping_ips', True)
        cfg.CONF.set_override('notify_nova_on_port_status_changes', False)

    def subnet(self, cidr, *pools):
        """:param pools: each is a first and a last address."""
        plugin, admin = directory.get_plugin(), context.get_admin_context()
        network = {'name': '', 'shared': False, 'admin_state_up': True}
        network = plugin.create_network(
            admin, {'network': {**network, **_OWNER}}
        )
        unset = 'dns_nameservers host_routes ipv6_address_mode ipv6_ra_mode'
        subnet = {
            **_OWNER,
            **dict.fromkeys(unset.split(), constants.ATTR_NOT_SPECIFIED),
            'name': '',
            'network_id': network['id'],
            'cidr': cidr,
            'ip_version': netaddr.IPNetwork(cidr).version,
            'gateway_ip': None,
            'enable_dhcp': False,
            'allocation_pools': [
                {'start': str(first), 'end': str(last)}
                for first, last in pools
            ]
            or constants.ATTR_NOT_SPECIFIED,
        }
        cfg.CONF.set_override('ipam_driver', 'internal')
        return plugin.create_subnet(admin, {'subnet': subnet})['id']

    def set_reservations(self, subnet_id, addresses):
        """Replace the subnet's rows, as other requests might."""
        table = tables.reservations
        with self._rows_of(subnet_id) as (session, key):
            session.execute(
                table.delete().where(table.c.ipam_subnet_id == key)
            )
            row = {'ipam_subnet_id': key, 'status': 'ALLOCATED'}
            rows = [{**row, 'ip_address': str(ip)} for ip in addresses]
            if rows:
                session.execute(table.insert(), rows)

    def reservations(self, subnet_id):
        """The status of each reserved address."""
        table = tables.reservations
        with self._rows_of(subnet_id) as (session, key):
            query = table.select().where(table.c.ipam_subnet_id == key)
            return {r.ip_address: r.status for r in session.execute(query)}

    @contextlib.contextmanager
    def _rows_of(self, subnet_id):
        table = tables.ipam_subnets
        query = table.select().where(table.c.neutron_subnet_id == subnet_id)
        admin = context.get_admin_context()
        with db_api.CONTEXT_WRITER.using(admin) as session:
            yield session, session.execute(query).first().id


class ServerTestCase(TestCase):
    """On the database server of the other suites."""

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        # Not in a test, whose temporary files Neutron removes.
        cls.url = shared.neutron_database(migrate=False).url

    def _setup_database_fixtures(self):
        engine = engines.create_engine(self.url)
        self.addCleanup(engine.dispose)
        self.addCleanup(db_api.get_context_manager().patch_engine(engine))
