"""A private MariaDB, for root or an ordinary user."""

import getpass
import signal
import uuid

import pymysql
from pymysql.constants import CLIENT

from neutron_consistency.tests.servers import process


class Database:
    """One database on a server. Parameters are written %s."""

    def __init__(self, server, name):
        self.server, self.name = server, name
        self.url = self.url_for('root')

    def url_for(self, user):
        place = f'127.0.0.1:{self.server.port}/{self.name}'
        return f'mysql+pymysql://{user}@{place}?charset=utf8'

    def connect(self):
        return self.server.connect(self.name)

    def sql(self, statement, *parameters):
        """Run statements; return the rows of the last, as tuples."""
        connection = self.connect()
        try:
            cursor = connection.cursor()
            cursor.execute(statement, parameters or None)
            rows = cursor.fetchall()
            while cursor.nextset():
                rows = cursor.fetchall()
            return list(rows)
        finally:
            connection.close()

    def column(self, statement, *parameters):
        return [row[0] for row in self.sql(statement, *parameters)]

    def insert(self, table, **row):
        columns = ', '.join(f'`{name}`' for name in row)
        marks = ', '.join(['%s'] * len(row))
        self.sql(
            f'INSERT INTO {table} ({columns}) VALUES ({marks})', *row.values()
        )

    def dump(self):
        return process.run(
            process.program('mariadb-dump'),
            '--no-defaults',
            '--skip-comments',
            '--skip-add-locks',
            '--skip-disable-keys',
            '--user=root',
            '--host=127.0.0.1',
            f'--port={self.server.port}',
            self.name,
        )


class MariaDB(process.Server):
    def __init__(self, *options):
        super().__init__()
        self.options = options
        self.user = getpass.getuser()
        self.port = process.free_port()

    def start(self):
        self.install()
        self.launch()

    def _common_options(self):
        return [
            '--no-defaults',
            f'--user={self.user}',
            f'--datadir={self.dir}/data',
            # A server that starts deletes the temporary tables it finds.
            f'--tmpdir={self.dir}',
            '--innodb-log-file-size=32M',
        ]

    def install(self):
        process.run(
            process.program('mariadb-install-db'),
            *self._common_options(),
            '--auth-root-authentication-method=normal',
            '--skip-test-db',
        )

    def launch(self, *options):
        self._daemon = self.spawn(
            'mariadb',
            process.program('mariadbd'),
            *self._common_options(),
            f'--socket={self.dir}/socket',
            f'--pid-file={self.dir}/pid',
            '--bind-address=127.0.0.1',
            f'--port={self.port}',
            '--max-connections=500',
            '--innodb-flush-log-at-trx-commit=2',
            # Creating Neutron's schema is mostly waiting for the disk.
            '--debug-no-sync',
            '--innodb-file-per-table=0',
            *self.options,
            *options,
        )
        self._daemon.wait_until(self._answers, 'MariaDB')

    def halt(self, how=signal.SIGTERM):
        """Stop the server and keep its data, for launch() to come back to."""
        self._daemon.stop(how)

    def _answers(self):
        try:
            return Database(self, None).sql('SELECT 1 FROM mysql.user')
        except pymysql.MySQLError:
            return False

    def connect(self, database=None):
        return pymysql.connect(
            host='127.0.0.1',
            port=self.port,
            user='root',
            database=database,
            charset='utf8',
            autocommit=True,
            client_flag=CLIENT.MULTI_STATEMENTS,
        )

    def create_database(self, prefix='db'):
        name = f'{prefix}_{uuid.uuid4().hex[:8]}'
        Database(self, None).sql(f'CREATE DATABASE {name} CHARACTER SET utf8')
        return Database(self, name)
