"""Concurrent clients, while workers are killed and the database crashes."""

from concurrent import futures
import os
import signal
import threading

from neutron_consistency.tests.integration.storm import client
from neutron_consistency.tests.integration.storm import ledger

REQUESTS = int(os.environ.get('STORM_REQUESTS', 5000))
CLIENTS = 6


class Storm:
    def __init__(self, cloud):
        self._cloud = cloud
        self._ledger = ledger.Ledger()
        self._over = threading.Event()

    def run(self):
        """Return the ledger of what the clients were told."""
        place = self._cloud.network(
            client.CIDR, allocation_pools=[client.POOL]
        )
        saboteur, *others = (
            client.Client(self._cloud, self._ledger, *place, seed)
            for seed in range(CLIENTS)
        )
        with futures.ThreadPoolExecutor(len(others)) as pool:
            jobs = [pool.submit(self._work, other) for other in others]
            try:
                self._sabotage(saboteur)
            finally:
                self._over.set()
        for job in jobs:
            job.result()
        return self._ledger

    def _work(self, user, until=1):
        """:param until: a share of all the storm's requests."""
        sent = self._ledger.requests
        while len(sent) < until * REQUESTS and not self._over.is_set():
            user.take_step()

    def _sabotage(self, user):
        self._kill_workers(user, precommit=0.2, postcommit=0.35)
        self._work(user, until=0.5)
        self._cloud.db.server.halt(signal.SIGKILL)
        self._cloud.db.server.launch()
        # Only a periodic worker that outlived the crash can repair this leak.
        self._kill_workers(user, postcommit=0.65, precommit=0.8)
        self._work(user)

    def _kill_workers(self, user, **shares):
        for stage, share in shares.items():
            self._work(user, until=share)
            user.kill_worker(stage)
