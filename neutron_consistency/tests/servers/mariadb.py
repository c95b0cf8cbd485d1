"""A private MariaDB, for root or an ordinary user."""

import contextlib
import getpass
import signal
import uuid

import pymysql
from pymysql.constants import CLIENT

from neutron_consistency.tests.servers import database
from neutron_consistency.tests.servers import process

# Without it, a new PyMySQL reads each CA of the system for each connection.
_NO_TLS = {'ssl_disabled': True} if pymysql.VERSION >= (1,) else {}


class Database(database.Database):
    """On MariaDB or MySQL."""

    QUOTE = '`'

    def url_for(self, user):
        place = f'127.0.0.1:{self.server.port}/{self.name}'
        return f'mysql+pymysql://{user}@{place}?charset=utf8'

    def _last_rows(self, cursor):
        rows = cursor.fetchall()
        while cursor.nextset():
            rows = cursor.fetchall()
        return list(rows)

    def tables(self):
        return self.column('SHOW TABLES')

    def checksums(self, tables):
        return dict(self.sql(f'CHECKSUM TABLE {", ".join(tables)}'))

    def without_foreign_keys(self, *statements):
        self.sql(';'.join(['SET foreign_key_checks = 0', *statements]))

    def dump(self):
        statements = ['SET foreign_key_checks = 0']
        with contextlib.closing(self.connect()) as connection:
            cursor = connection.cursor()
            for table in self.tables():
                cursor.execute(f'SHOW CREATE TABLE {table}')
                statements.append(cursor.fetchone()[1])
                cursor.execute(f'SELECT * FROM {table}')
                statements += [
                    f'INSERT INTO {table} VALUES {connection.escape(row)}'
                    for row in cursor.fetchall()
                ]
        return ';\n'.join(statements)

    def lock_waits(self):
        # InnoDB refreshes this table only after 0.1 s without a read.
        return self.column(
            'DO SLEEP(0.15); '
            'SELECT trx_query FROM information_schema.innodb_trx '
            "WHERE trx_state = 'LOCK WAIT'"
        )

    @contextlib.contextmanager
    def logged_statements(self):
        statements = []
        with self._between(
            "SET GLOBAL log_output = 'TABLE'; TRUNCATE mysql.general_log; "
            'SET GLOBAL general_log = 1',
            'SET GLOBAL general_log = 0',
        ):
            yield statements
        statements += self.column(
            'SELECT CAST(argument AS CHAR) FROM mysql.general_log'
        )

    def refusing_inserts(self, table, message='refused'):
        return self._between(
            f'CREATE TRIGGER refuse BEFORE INSERT ON {table} FOR EACH ROW '
            f"SIGNAL SQLSTATE '45000' SET MESSAGE_TEXT = '{message}'",
            'DROP TRIGGER refuse',
        )

    def deadlocking_once(self, table):
        # A table in memory is not rolled back.
        return self._between(
            'CREATE TABLE tries (n INT) ENGINE = MEMORY;'
            f'CREATE TRIGGER deadlock BEFORE INSERT ON {table} FOR EACH ROW '
            'IF NOT EXISTS (SELECT 1 FROM tries) THEN '
            "INSERT INTO tries VALUES (1); SIGNAL SQLSTATE '40001' "
            "SET MYSQL_ERRNO = 1213, MESSAGE_TEXT = 'Deadlock found'; END IF",
            'DROP TRIGGER deadlock; DROP TABLE tries',
        )


class MariaDB(process.Server):
    KIND = 'mariadb'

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
        self._daemon.wait_until(self._answers, self.KIND)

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
            **_NO_TLS,
        )

    def create_database(self, prefix='db'):
        name = f'{prefix}_{uuid.uuid4().hex[:8]}'
        Database(self, None).sql(f'CREATE DATABASE {name} CHARACTER SET utf8')
        return Database(self, name)
