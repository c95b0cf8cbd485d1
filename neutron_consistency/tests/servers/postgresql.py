"""A private PostgreSQL, for root or an ordinary user."""

import contextlib
import glob
import os
import re
import shutil
import signal
import uuid

import psycopg2

from neutron_consistency.tests.servers import database
from neutron_consistency.tests.servers import process


def _program(name):
    """Debian keeps the server's programs off the PATH."""
    debians = sorted(glob.glob(f'/usr/lib/postgresql/*/bin/{name}'))
    return debians[-1] if debians else process.program(name)


class Database(database.Database):
    def url_for(self, user):
        place = f'127.0.0.1:{self.server.port}/{self.name}'
        return f'postgresql+psycopg2://{user}@{place}'

    def tables(self):
        return self.column(
            "SELECT tablename FROM pg_tables WHERE schemaname = 'public'"
        )

    def checksums(self, tables):
        queries = (
            f"SELECT '{self.name}.{table}', "
            f"md5(string_agg(r::text, '' ORDER BY r::text)) FROM {table} r"
            for table in tables
        )
        return dict(self.sql(' UNION ALL '.join(queries)))

    def without_foreign_keys(self, *statements):
        no_triggers = 'SET session_replication_role = replica'
        self.sql(';'.join([no_triggers, *statements]))

    def dump(self):
        script = process.run(
            _program('pg_dump'), '--inserts', self.server.dsn(self.name)
        )
        return re.sub(r'(?m)^\\.*', '', script)  # commands for psql

    def lock_waits(self):
        return self.column(
            "SELECT query FROM pg_stat_activity WHERE wait_event_type = 'Lock'"
        )

    @contextlib.contextmanager
    def logged_statements(self):
        statements = []
        with open(self.server.log) as log:
            log.seek(0, os.SEEK_END)
            yield statements
            statements += log.read().split('LOG:  statement: ')[1:]

    def refusing_inserts(self, table, message='refused'):
        return self._before_insert(table, f"RAISE '{message}'")

    def deadlocking_once(self, table):
        # A sequence is not rolled back.
        return self._before_insert(
            table,
            "IF nextval('tries') = 1 THEN "
            "RAISE 'deadlock detected' USING ERRCODE = '40P01'; END IF",
        )

    def _before_insert(self, table, body):
        return self._between(
            'CREATE SEQUENCE tries;'
            'CREATE FUNCTION fault() RETURNS trigger LANGUAGE plpgsql '
            f'AS $$ BEGIN {body}; RETURN NEW; END $$;'
            f'CREATE TRIGGER fault BEFORE INSERT ON {table} '
            'FOR EACH ROW EXECUTE FUNCTION fault()',
            'DROP FUNCTION fault CASCADE; DROP SEQUENCE tries',
        )


class PostgreSQL(process.Server):
    KIND = 'postgresql'

    def start(self):
        self.port = process.free_port()
        as_user = []
        if os.geteuid() == 0:  # the server refuses to run as root
            shutil.chown(self.dir, 'postgres')
            as_user = [process.program('setpriv'), '--clear-groups']
            as_user += ['--reuid=postgres', '--regid=postgres']
        data = self.dir / 'data'
        process.run(
            *(*as_user, _program('initdb'), data, '--no-sync'),
            *('--username=root', '--auth=trust'),
            *('--encoding=UTF8', '--locale=C'),
            cwd=self.dir,
        )
        daemon = self.spawn(
            self.KIND,
            *(*as_user, _program('postgres'), '-D', data),
            '--listen-addresses=127.0.0.1',
            f'--port={self.port}',
            '--unix-socket-directories=',
            '--fsync=off',
            '--log-statement=all',
            # Compiling Neutron's large joins takes longer than running them.
            '--jit=off',
            # Not UTC, to show any time that depends on the server's zone.
            '--timezone=Asia/Tokyo',
        )
        # Killed outright, it would leave its shared memory behind.
        self.addCleanup(daemon.stop, signal.SIGQUIT)
        self.log = daemon.log
        daemon.wait_until(self._answers, self.KIND)

    def _answers(self):
        try:
            return Database(self, 'postgres').sql('SELECT 1')
        except psycopg2.OperationalError:
            return False

    def dsn(self, name):
        return f'host=127.0.0.1 port={self.port} user=root dbname={name}'

    def connect(self, name):
        connection = psycopg2.connect(self.dsn(name))
        connection.autocommit = True
        return connection

    def create_database(self, prefix='db'):
        name = f'{prefix}_{uuid.uuid4().hex[:8]}'
        Database(self, 'postgres').sql(f'CREATE DATABASE {name}')
        return Database(self, name)
