"""The worker runs a pass now and then. No failure stops it, or Neutron."""

from __future__ import annotations

import collections
import datetime
import os
import socket
import time

from neutron import worker as neutron_worker
from oslo_config import cfg
from oslo_log import log as logging
import sqlalchemy as sa

from neutron_consistency.clients import cloud
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.db import clock
from neutron_consistency.db import rows
from neutron_consistency.db.own import hosts
from neutron_consistency.db.own import tables
from neutron_consistency.reconciler import passes
from neutron_consistency.reconciler import runs
from neutron_consistency.reconciler import scanning
from neutron_consistency.reconciler import scheduling

LOG = logging.getLogger(__name__)

_LONGEST_FIRST_DELAY = 30
_LEASE = 'scan'


def build(
    conf: cfg.ConfigOpts, host: hosts.Host
) -> neutron_worker.PeriodicWorker:
    interval = conf.consistency.scan_interval
    return neutron_worker.PeriodicWorker(
        Ticker(conf, host).tick, interval, min(interval, _LONGEST_FIRST_DELAY)
    )


class Ticker(passes.Observer):
    def __init__(self, conf: cfg.ConfigOpts, host: hosts.Host) -> None:
        self._cloud = cloud.Cloud(conf)
        self._host = host
        self._interval = conf.consistency.scan_interval
        self._renewed_at = 0.0

    def tick(self) -> None:
        try:
            self._run()
        except exceptions.SchemaMissing as error:
            LOG.warning('Consistency scans are off. %s', error)
        except exceptions.ConsistencyError as error:
            LOG.error('Consistency scan failed. %s', error)
        except Exception:
            LOG.exception('Consistency scan failed')

    def _run(self) -> None:
        self._cloud.require_tables()
        self._cloud.db.write(hosts.announce, self._host)
        if self._take_lease():
            order = passes.periodic(self._cloud.conf)
            run = runs.start(runs.local_actor('periodic-worker'))
            this = passes.Pass(self._cloud, order, run, self)
            steps = list(this.steps())
            _log(this.survey.results, steps)

    def _take_lease(self) -> bool:
        self._renewed_at = time.monotonic()
        holder = f'{socket.gethostname()}:{os.getpid()}'
        # It outlasts a tick, so it moves on only if its holder has stopped.
        return self._cloud.db.write(_acquire, holder, 2 * self._interval + 1)

    def __call__(self, what: str, done: int, total: int) -> None:
        """Keep the lease while the pass makes progress."""
        if time.monotonic() - self._renewed_at > self._interval / 2:
            self._take_lease()


def _acquire(db: sql.Connection, holder: str, seconds: int) -> bool:
    """Take the lease, so that one worker scans at a time.

    Safety does not depend on it.
    """
    leases = tables.leases
    now = clock.now(db)
    values = {
        'holder': holder,
        'expires_at': now + datetime.timedelta(seconds=seconds),
    }
    if not rows.get(db, leases, name=_LEASE):
        db.execute(leases.insert().values(name=_LEASE, **values))
        return True
    free = sa.or_(leases.c.holder == holder, leases.c.expires_at < now)
    return bool(
        rows.update(db, leases, leases.c.name == _LEASE, free, **values)
    )


def _log(results: list[scanning.Result], steps: list[scheduling.Step]) -> None:
    for result in results:
        if result.verdict == constants.FAILED:
            LOG.error('Could not check %s: %s', result.check, result.note)
        elif result.outcome == constants.OK and result.note:
            LOG.warning('%s: %s', result.check, result.note)
    for step in steps:
        if step.outcome == constants.FAILED:
            LOG.error(
                'Could not repair finding %s: %s', step.finding.id, step.note
            )
    outcomes = collections.Counter(step.outcome for step in steps)
    held = (
        s.finding.brake_cause for s in steps if s.outcome == constants.BRAKED
    )
    if cause := next(filter(None, held), None):
        LOG.error('%s', cause)
    elif outcomes[constants.BRAKED]:
        LOG.error(
            'The brake refused %d repairs, more than [consistency] '
            'repair_limit. Review them with: neutron-consistency repair',
            outcomes[constants.BRAKED],
        )
    totals = ', '.join(f'{n} {word}' for word, n in sorted(outcomes.items()))
    LOG.info('Consistency scan: %s', totals or 'nothing found')
