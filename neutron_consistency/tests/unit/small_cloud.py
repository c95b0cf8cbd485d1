"""Neutron's tables in an SQLite file, filled row by row. No server runs."""

import datetime
import functools
import hashlib
import pathlib
import shutil
import sqlite3
import sys
import uuid

import fixtures
import sqlalchemy as sa
import testtools

from neutron_consistency.db import connecting
from neutron_consistency.db.own import tables
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import sqlite
from neutron_consistency.tests.servers import venvs

PROJECT = 'a' * 32
LONG_AGO = '2020-01-01 00:00:00.000000'
_FILE = 'neutron.sqlite'

_CREATE = """\
import sys, sqlalchemy
from neutron.db.migration.models import head
head.get_metadata().create_all(sqlalchemy.create_engine(sys.argv[1]))
"""


def id_of(name):
    """The same UUID for the same name, in every run."""
    return str(uuid.UUID(hashlib.sha256(name.encode()).hexdigest()[:32]))


@functools.lru_cache(maxsize=None)
def _empty_file():
    """Importing Neutron's models is slow, so the result is kept."""
    path = venvs.kept(f'neutron-{schema.VERSION}-empty.sqlite')
    if not path.exists():
        partial = path.with_suffix(f'.{uuid.uuid4().hex}')
        process.run(sys.executable, '-c', _CREATE, f'sqlite:///{partial}')
        partial.replace(path)
    return path


@functools.lru_cache(maxsize=None)
def _our_tables():
    connection = sqlite3.connect(':memory:')
    engine = sa.create_engine('sqlite://', creator=lambda: connection)
    tables.METADATA.create_all(engine)
    return '\n'.join(connection.iterdump())


class Database(sqlite.Database):
    def __init__(self, path):
        super().__init__(path)
        self.connection = sqlite3.connect(path, isolation_level=None)
        self.connection.execute('PRAGMA synchronous = OFF')

    def sql(self, statement, *parameters):
        query = statement.replace('%s', '?')
        return self.connection.execute(query, parameters).fetchall()

    def add(self, table, **row):
        """Insert a row; what it must have and lacks gets a plain value."""
        for _, name, kind, required, default, _ in self.sql(
            f'PRAGMA table_info({table})'
        ):
            if name in row or default is not None or not required:
                continue
            if name == 'standard_attr_id':
                row[name] = self.add(
                    'standardattributes',
                    id=None,
                    resource_type=table,
                    created_at=LONG_AGO,
                )
            elif kind == 'DATETIME':
                row[name] = LONG_AGO
            else:
                row[name] = '' if 'CHAR' in kind or kind == 'TEXT' else 0
        self.insert(table, **row)
        return self.column('SELECT last_insert_rowid()')[0]

    def content(self):
        return list(self.connection.iterdump())


class SmallCloud(process.Server):
    """Each method takes a name, adds healthy rows, and returns id_of(name)."""

    def __init__(self, our_tables=True):
        super().__init__()
        self._our_tables = our_tables

    def start(self):
        shutil.copy(_empty_file(), self.dir / _FILE)
        self.db = Database(self.dir / _FILE)
        self.addCleanup(self.db.connection.close)
        if self._our_tables:
            self.create_our_tables()
        config = {
            'DEFAULT': {
                'core_plugin': 'ml2',
                'service_plugins': 'segments,router,trunk',
            },
            'database': {'connection': self.db.url},
            'ml2': {'mechanism_drivers': 'openvswitch'},
            'ml2_type_vlan': {'network_vlan_ranges': 'physnet0:200:400'},
            'ml2_type_vxlan': {'vni_ranges': '1:1000'},
        }
        self.config_file = process.write_ini(self.dir / 'neutron.conf', config)

    def create_our_tables(self):
        self.db.connection.executescript(_our_tables())

    def network(self, name, **row):
        row = {'project_id': PROJECT, 'admin_state_up': 1, **row}
        self.db.add('networks', id=id_of(name), name=name, **row)
        return id_of(name)

    def subnet(self, name, network_id, prefix='10.0.0', **row):
        """A /24 whose pool is .2 to .254. IPAM's record is id_of(its id)."""
        id = id_of(name)
        row = {
            'project_id': PROJECT,
            'cidr': f'{prefix}.0/24',
            'gateway_ip': f'{prefix}.1',
            'ip_version': 4,
            'enable_dhcp': 0,
            **row,
        }
        self.db.add('subnets', id=id, name=name, network_id=network_id, **row)
        self.db.add('ipamsubnets', id=id_of(id), neutron_subnet_id=id)
        pool = {
            'id': id,
            'first_ip': f'{prefix}.2',
            'last_ip': f'{prefix}.254',
        }
        self.db.add('ipallocationpools', subnet_id=id, **pool)
        self.db.add('ipamallocationpools', ipam_subnet_id=id_of(id), **pool)
        return id

    def reserve(self, subnet_id, *addresses):
        """Without a port, that is a leak."""
        for address in addresses:
            self.db.add(
                'ipamallocations',
                ip_address=address,
                ipam_subnet_id=id_of(subnet_id),
                status='ALLOCATED',
            )

    def port(self, name, network_id, addresses=(), host='', **row):
        """:param addresses: pairs of a subnet's id and an address."""
        id = id_of(name)
        row = {
            'project_id': PROJECT,
            'mac_address': mac_of(name),
            'status': 'DOWN',
            'admin_state_up': 1,
            **row,
        }
        self.db.add('ports', id=id, name=name, network_id=network_id, **row)
        self.bind(id, host)
        for subnet_id, address in addresses:
            self.reserve(subnet_id, address)
            self.db.add(
                'ipallocations',
                port_id=id,
                network_id=network_id,
                subnet_id=subnet_id,
                ip_address=address,
            )
        return id

    def bind(self, port_id, host, status='ACTIVE', **row):
        self.db.add(
            'ml2_port_bindings',
            port_id=port_id,
            host=host,
            status=status,
            vif_type='ovs' if host else 'unbound',
            **row,
        )

    def agent(self, name, host, agent_type='DHCP agent', **row):
        alive = datetime.datetime(2999, 1, 1).isoformat(' ', 'microseconds')
        row = {'heartbeat_timestamp': alive, 'configurations': '{}', **row}
        self.db.add(
            'agents', id=id_of(name), host=host, agent_type=agent_type, **row
        )
        return id_of(name)


def mac_of(name):
    digits = id_of(name)[:6]
    return f'fa:16:3e:{digits[:2]}:{digits[2:4]}:{digits[4:]}'


class _SharedEngine:
    """One engine for all the files, so each statement is compiled once."""

    def __init__(self):
        self._open, self._engine, self._path = (
            connecting.open_engine,
            None,
            None,
        )

    def open(self, conf):
        path = (conf.database.connection or '').partition('sqlite:///')[2]
        if not (path.endswith(_FILE) and pathlib.Path(path).exists()):
            return self._open(conf)
        self._path = path
        if not self._engine:
            create = functools.partial(self._create, sa.create_engine)
            with fixtures.MockPatchObject(sa, 'create_engine', create):
                self._engine = self._open(conf)
        self._engine.dispose()
        return self._engine

    def _create(self, create_engine, url, **options):
        """By default each transaction opens the file anew."""
        options.update(poolclass=sa.pool.QueuePool, creator=self._connect)
        return create_engine(url, **options)

    def _connect(self):
        connection = sqlite3.connect(self._path, check_same_thread=False)
        connection.execute('PRAGMA synchronous = OFF')
        return connection


_ENGINE = _SharedEngine()


class TestCase(testtools.TestCase):
    our_tables = True

    def setUp(self):
        super().setUp()
        self.useFixture(fixtures.FakeLogger())
        self.patch(connecting, 'open_engine', _ENGINE.open)
        self.cloud = self.useFixture(SmallCloud(self.our_tables))
        self.db, self.cli = self.cloud.db, cli.InProcess(self.cloud)

    def with_config(self, **sections):
        return cli.InProcess(self.cloud, sections)

    def assert_outcomes(self, expected, rows):
        self.assertEqual(expected, [row['outcome'] for row in rows], rows)

    def assert_error(self, code, message, result):
        self.assertEqual(code, result.code, result)
        self.assertIn(message, result.err)
