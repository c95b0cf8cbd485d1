"""A pass: scan, plan, brake and repair. A dry run stops before it writes."""

from __future__ import annotations

import collections
import datetime
import getpass
import os
import socket
from typing import Iterable, Iterator

from oslo_config import cfg

from neutron_consistency import cloud as cloud_module
from neutron_consistency import constants
from neutron_consistency import finding
from neutron_consistency import text
from neutron_consistency.checks import registry
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import hosts
from neutron_consistency.db.own import journal
from neutron_consistency.db.own import port_history
from neutron_consistency.db.own import scans
from neutron_consistency.db.own import schema
from neutron_consistency.reconciler import planning
from neutron_consistency.reconciler import repairing
from neutron_consistency.reconciler import scanning


def actor(who: str | None = None) -> str:
    """Who acts, for the journal. By default, whoever ran this command."""
    try:
        who = who or os.environ.get('SUDO_USER') or getpass.getuser()
    except (KeyError, OSError):  # a container's uid may have no name
        who = f'uid {os.getuid()}'
    return text.printable(f'{who}@{socket.gethostname()}')[:255]


def misspelt_checks(conf: cfg.ConfigOpts) -> Iterator[str]:
    """They are ignored: a typo must not take Neutron down."""
    for option in ('auto_repair', 'disabled_checks'):
        _, unknown = registry.parse(conf.consistency[option])
        if unknown:
            yield str(registry.complaint(f'[consistency] {option}', unknown))


class Pass:
    def __init__(
        self,
        cloud: cloud_module.Cloud,
        actor: str,
        progress: scanning.Progress,
        scope: finding.Scope = finding.Scope(),  # noqa: B008
        *,
        writes: bool = True,
    ) -> None:
        self._cloud, self._actor = cloud, actor
        self._progress, self._scope, self._writes = progress, scope, writes
        self.results: list[scanning.Result] = []
        with cloud.db.read() as db:
            schema.require(db)

    def scan(
        self, checks: Iterable[str], only: set[str] | None = None
    ) -> None:
        """:param only: finding ids; the scan ends once it has seen them."""
        if self._writes:
            repairing.settle_pending(self._cloud)
        self.results = []
        unseen = set(only or ())
        for result in scanning.scan(
            self._cloud, checks, self._scope, self._progress
        ):
            if self._writes:
                scanning.record(self._cloud, result, self._scope, self._actor)
            if only:
                named = [each for each in result.findings if each.id in only]
                result = result._replace(findings=named)
                unseen.difference_update(each.id for each in named)
            self.results.append(result)
            if only and not unseen:
                # The other checks' troubles do not concern these findings.
                self.results = [r for r in self.results if r.findings]
                return

    def findings(self) -> Iterator[finding.Finding]:
        return (each for result in self.results for each in result.findings)

    def plan(self, policy: planning.Policy) -> list[planning.Step]:
        steps = (
            planning.step(each, record, result.started_at, policy)
            for result in self.results
            if result.outcome == constants.OK
            for each, record in scanning.with_records(
                self._cloud, result.findings
            )
        )
        return planning.brake(steps, policy.limit)

    def apply(self, steps: list[planning.Step]) -> Iterator[planning.Step]:
        total, done = sum(step.is_due for step in steps), 0
        for step in steps:
            if step.is_due:
                self._progress('repairing', done, total)
                step = repairing.carry_out(self._cloud, step, self._actor)
                done += 1
            yield step

    def note_brake(self, steps: list[planning.Step]) -> None:
        braked = collections.Counter(
            s.finding.check for s in steps if s.outcome == constants.BRAKED
        )
        refused = {r.check: braked[r.check] for r in self.results}
        self._cloud.db.write(scans.note_brake, refused)


def unattended(
    cloud: cloud_module.Cloud, actor: str, progress: scanning.Progress
) -> tuple[list[scanning.Result], list[planning.Step]]:
    """The periodic pass: only auto_repair's checks, and what was approved."""
    options = cloud.conf.consistency
    this = Pass(cloud, actor, progress)
    this.scan(registry.CHECKS)
    with cloud.db.read() as db:
        # Whoever undid a repair does not want it made again behind their back.
        undone = journal.undone_findings(db)
    policy = planning.Policy(
        options.grace_period,
        options.repair_limit,
        unattended=registry.parse(options.auto_repair)[0],
        spared=undone,
    )
    steps = this.plan(policy)
    this.note_brake(steps)
    done = list(this.apply(steps))
    purge(cloud)
    return this.results, done


def purge(cloud: cloud_module.Cloud) -> None:
    port_history.purge(cloud.db)
    days = cloud.conf.consistency.journal_retention_days
    if days:
        before = cloud.db.now() - datetime.timedelta(days=days)
        for forget in (journal.purge, store.purge, hosts.purge):
            cloud.db.write(forget, before)
