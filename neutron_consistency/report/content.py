"""This module gathers all that the report says. It only reads."""

from __future__ import annotations

import bisect
import collections
import contextlib
import datetime
from typing import Counter, Iterator, NamedTuple

from neutron_consistency.checks.ipam.addresses import LeakedAddress
from neutron_consistency.checks.segments.ids import LeakedId
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import finding_text
from neutron_consistency.common import kinds
from neutron_consistency.db import connecting
from neutron_consistency.db import paging
from neutron_consistency.db.own import schema
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.reconciler import scanning
from neutron_consistency.report import activity
from neutron_consistency.report import pools
from neutron_consistency.report import resources
from neutron_consistency.report import summary

AGES = (
    'Over 30 days',
    '7 to 30 days',
    '1 to 7 days',
    'Under 1 day',
    'Unknown',
)
_AGE_LIMITS = (1, 7, 30)


class Section(NamedTuple):
    """A section has the open findings of one check."""

    check: str
    total: int
    by_age: list[int]
    shown: list[Finding]


class Content:
    """This reads a report, with at most `most_shown` findings of a check."""

    most_groups = 10

    def __init__(
        self,
        cloud: Cloud,
        selection: scanning.Selection,
        most_shown: int,
        progress: scanning.Progress,
    ) -> None:
        self._cloud, self.selection = cloud, selection
        self.now = cloud.db.now()
        # Each of these names a part that is missing, and says why.
        self.gaps: list[tuple[str, str]] = []
        self.failures: list[tuple[str, str]] = []
        with cloud.db.read() as db:
            self.has_tables = schema.is_present(db)
            self.source = connecting.describe(db)

        scanner = scanning.Scanner(cloud, progress)
        seen = list(scanner.findings(selection))
        self.results = scanner.results
        open = [each for each in seen if not each.is_dismissed]
        self.total, self.dismissed = len(open), len(seen) - len(open)
        self.by_class = collections.Counter(each.repair_class for each in open)
        self.sections = self._sections(open, most_shown)
        self._read_groups(open)
        self._read_charts(seen)

    def having(self, verdict: str) -> list[scanning.Result]:
        return [each for each in self.results if each.verdict == verdict]

    def _sections(self, open: list[Finding], most_shown: int) -> list[Section]:
        by_check = paging.grouped((each.check, each) for each in open)
        sections = []
        for check, its in by_check.items():
            ages: Counter[str] = collections.Counter(
                self._age(each.record.first_seen_at) for each in its
            )
            by_age = [ages[age] for age in AGES]
            sections.append(Section(check, len(its), by_age, its[:most_shown]))
        return sorted(
            sections,
            key=lambda s: (s.check != constants.MOST_URGENT, -s.total),
        )

    def _age(self, first_seen_at: datetime.datetime | None) -> str:
        if not first_seen_at:
            return AGES[-1]
        days = (self.now - first_seen_at).days
        return AGES[len(_AGE_LIMITS) - bisect.bisect(_AGE_LIMITS, days)]

    def _read_groups(self, open: list[Finding]) -> None:
        """Group the findings, and look up the resources on the page."""
        self.groups = {
            kind: [g for g in summary.count(self._cloud, open, kind) if g.key]
            for kind in (kinds.PROJECT, kinds.NETWORK)
        }
        shown = (f._asdict() for s in self.sections for f in s.shown)
        keys = list(finding_text.keys(shown))
        for kind, groups in self.groups.items():
            keys += [(kind, group.key) for group in groups[: self.most_groups]]
        self.directory = resources.Directory(
            self._cloud, lambda why: self.gaps.append(('Names', why))
        )
        self.directory.load(keys)

    def facts(self, found: Finding) -> dict[str, object]:
        return finding_text.facts(found._asdict(), self.directory)

    def _read_charts(self, found: list[Finding]) -> None:
        cloud, scope = self._cloud, self.selection.scope
        completed = [result.check for result in self.having(constants.OK)]

        def leaks(check: str, what: str) -> list[Finding]:
            if check not in completed:
                self.gaps.append((what, f'The check {check} did not run.'))
            return [each for each in found if each.check == check]

        self.subnets = self.id_pools = pools.Fullest()
        self.days: list[activity.Day] = []
        self.idle: list[activity.IdlePorts] | None = None
        with self._optional('Fullest subnets'):
            lost = leaks(LeakedAddress.name, 'Leaked addresses in the chart')
            self.subnets = pools.of_subnets(cloud, scope, lost)
        with self._optional('VLAN and VNI pools'):
            if not scope.is_everything:
                raise exceptions.NotApplicable(
                    'They belong to no project, network or subnet.'
                )
            lost = leaks(LeakedId.name, 'Leaked ids in the chart')
            self.id_pools = pools.of_segment_ids(cloud, lost)
        with self._optional('Repairs over time, and the ages of findings'):
            today = self.now.date()
            self.days = activity.repairs(cloud, self.selection, today)
        with self._optional('Idle ports'):
            reported = {each.port_id for each in found}
            self.idle = activity.idle_ports(cloud, scope, self.now, reported)

    @contextlib.contextmanager
    def _optional(self, part: str) -> Iterator[None]:
        """Note the failure of one part, and go on with the other parts."""
        try:
            yield
        except (exceptions.NotApplicable, exceptions.SchemaMissing) as error:
            self.gaps.append((part, str(error)))
        except exceptions.ConsistencyError as error:
            self.gaps.append((part, str(error)))
            self.failures.append(self.gaps[-1])
