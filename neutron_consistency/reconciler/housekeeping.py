"""A pass over the whole cloud also notes its brake, and purges old rows."""

from __future__ import annotations

import collections
import datetime

from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.common import constants
from neutron_consistency.db import paging
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import hosts
from neutron_consistency.db.own import journal
from neutron_consistency.db.own import port_history
from neutron_consistency.db.own import scans
from neutron_consistency.db.own import schema
from neutron_consistency.reconciler import scheduling
from neutron_consistency.reconciler import surveying


def note_brake(
    cloud: Cloud, survey: surveying.Survey, steps: list[scheduling.Step]
) -> None:
    braked = [s.finding for s in steps if s.outcome == constants.BRAKED]
    counts = collections.Counter(finding.check for finding in braked)
    refused = {result.check: counts[result.check] for result in survey.results}
    cloud.db.write(scans.note_brake, refused)
    with cloud.db.read() as db:
        if not schema.has_runs(db):
            return
        before = {id for id, c in store.braked(db).items() if c in refused}
    now = {finding.id for finding in braked}
    for ids, mark in ((now - before, True), (before - now, False)):
        for batch in paging.batches(ids):
            cloud.db.write(store.mark_braked, batch, mark)


def purge(cloud: Cloud, survey: surveying.Survey) -> None:
    """Delete old rows from our tables.

    A dismissal or an undo is kept until its fault is seen to be gone.
    """
    port_history.purge(cloud.db)
    days = cloud.conf.consistency.journal_retention_days
    if not days:
        return
    before = cloud.db.now() - datetime.timedelta(days=days)
    looked_for = survey.completed()
    needed = survey.undone.still_needed(survey.findings(), looked_for)
    expired = cloud.db.ask(journal.expired, before, but=needed)
    for batch in paging.batches(expired):
        cloud.db.write(journal.remove, *batch)
    cloud.db.write(store.purge, before, looked_for)
    cloud.db.write(hosts.purge, before)
