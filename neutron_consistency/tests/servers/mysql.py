"""A private MySQL 8, from conda-forge."""

from neutron_consistency.tests.servers import mariadb
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import venvs


class MySQL(mariadb.MariaDB):
    KIND = 'mysql'

    def _command(self):
        return [
            venvs.from_conda_forge('mysql') / 'bin' / 'mysqld',
            '--no-defaults',
            f'--user={self.user}',
            f'--datadir={self.dir}/data',
            f'--tmpdir={self.dir}',
            # Nothing here has to outlast a crash.
            '--innodb-flush-method=nosync',
            '--innodb-flush-log-at-trx-commit=2',
            '--innodb-doublewrite=OFF',
            '--innodb-file-per-table=0',
            '--innodb-redo-log-capacity=32M',
            '--skip-log-bin',
        ]

    def install(self):
        process.run(*self._command(), '--initialize-insecure')

    def launch(self, *options):
        self._daemon = self.spawn(
            self.KIND,
            *self._command(),
            f'--socket={self.dir}/socket',
            f'--pid-file={self.dir}/pid',
            '--bind-address=127.0.0.1',
            f'--port={self.port}',
            '--mysqlx=OFF',  # it would listen on every interface
            '--performance-schema=OFF',
            '--max-connections=500',
            *self.options,
            *options,
        )
        self._daemon.wait_until(self._answers, self.KIND)
