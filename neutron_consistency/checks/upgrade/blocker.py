"""This module has the base of the checks of an upgrade."""

from __future__ import annotations

import abc
from typing import ClassVar, Iterator

from neutron_consistency.checks.engine import base
from neutron_consistency.checks.engine import registry
from neutron_consistency.common import exceptions
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import constraints
from neutron_consistency.db.neutron import migrations
from neutron_consistency.db.neutron.migrations import Migration
from neutron_consistency.db.own.finding import Finding


class Blocker(base.Check):
    """A blocker applies only until its migration has run."""

    stops: ClassVar[tuple[Migration, ...]]
    # The check needs this table, which Neutron 16 lacks.
    needs: ClassVar[sql.Table | None] = None

    @abc.abstractmethod
    def refused_by(
        self, migration: Migration, scan: base.Scan
    ) -> Iterator[Finding]: ...

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        lacking = scan.once(
            'lacking constraints', lambda: scan.db.ask(constraints.lacking)
        )
        if lacking is None:
            raise exceptions.NotApplicable(migrations.NOT_KNOWN)
        ahead = [each for each in self.stops if each in lacking]
        if not ahead:
            raise exceptions.NotApplicable('the schema has its constraint')
        if (
            self.needs is not None
            and self.needs.name not in scan.db.ask(constraints.Schema).tables
        ):
            raise exceptions.NotApplicable('its table does not exist yet')
        for migration in ahead:
            stop = (
                f'The upgrade to Neutron {migration.release} would stop at '
                f'migration {migration.revision}.'
            )
            for found in self.refused_by(migration, scan):
                yield found._replace(detail=f'{stop} {found.detail}')


def all_blockers() -> dict[str, Blocker]:
    """By name, the one that an upgrade would meet first at the front."""
    found = [
        c for c in registry.all_checks().values() if isinstance(c, Blocker)
    ]
    found.sort(key=lambda check: migrations.ALL.index(check.stops[0]))
    return {check.name: check for check in found}
