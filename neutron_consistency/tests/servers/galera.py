"""A MariaDB Galera cluster of two nodes."""

import os
import shutil

import fixtures

from neutron_consistency.tests.servers import mariadb
from neutron_consistency.tests.servers import process

_PROVIDER = '/usr/lib/galera/libgalera_smm.so'


class Node(mariadb.MariaDB):
    """:param seed: the node to join; with none, it founds the cluster."""

    def __init__(self, seed=None):
        self._seed = seed
        self.address, ist, sst = (
            f'127.0.0.1:{process.free_port()}' for _ in range(3)
        )
        super().__init__(
            '--binlog-format=ROW',
            '--innodb-autoinc-lock-mode=2',
            '--wsrep-on=ON',
            f'--wsrep-provider={_PROVIDER}',
            f'--wsrep-cluster-address=gcomm://{seed.address if seed else ""}',
            f'--wsrep-node-address={self.address}',
            f'--wsrep-sst-receive-address={sst}',
            f'--wsrep-provider-options=gmcast.listen_addr=tcp://{self.address};'
            f'ist.recv_addr={ist};ist.recv_bind={ist};gcache.size=16M',
        )

    def start(self):
        if not os.path.exists(_PROVIDER):
            raise RuntimeError('Galera is not installed: see bindep.txt')
        (self.dir / 'data').mkdir()
        if os.geteuid() == 0:
            # Root's rsync daemon would drop to nobody, who cannot write here.
            self.user = 'mysql'
            for path in (self.dir, self.dir / 'data'):
                shutil.chown(path, self.user)
        if not self._seed:
            self.install()
        self.launch()


class Cluster(fixtures.Fixture):
    def _setUp(self):
        first = self.useFixture(Node())
        self.nodes = (first, self.useFixture(Node(first)))
        self.allow_stale_reads(False)

    def allow_stale_reads(self, allowed):
        """For new connections. Tests need fresh reads to be repeatable."""
        for node in self.nodes:
            mariadb.Database(node, None).sql(
                'SET GLOBAL wsrep_sync_wait = %s', 0 if allowed else 15
            )
