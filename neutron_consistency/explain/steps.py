"""The steps towards a delete, and what the earlier ones have removed."""

from __future__ import annotations

import collections
import shlex
from typing import Iterable

from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import delete_rules
from neutron_consistency.explain import answer
from neutron_consistency.explain import records


def openstack(verb: str, *arguments: str) -> str:
    return f'openstack {verb} {shlex.join(arguments)}'


def item_of(
    kind: str, record: records.Record, detail: str, key: str = 'id'
) -> answer.Item:
    def label(*columns: str) -> str | None:
        values = (getattr(record, column, None) for column in columns)
        return next((text.printable(v) for v in values if v), None)

    return answer.Item(
        kind,
        getattr(record, key),
        label('name', 'floating_ip_address', 'binary'),
        label('project_id'),
        text.printable(detail),
        owner=label('device_owner'),
        created_at=getattr(record, 'created_at', None),
    )


class Steps:
    """A rule adds whatever must go first, and then its own step."""

    def __init__(
        self,
        reader: records.Reader,
        context: answer.Context,
        findings: Iterable[answer.Known] = (),
    ) -> None:
        self.reader, self.context, self.conf = reader, context, context.conf
        self.rules = delete_rules.installed()
        self.items: list[answer.Item] = []
        # Where findings can matter: each port's network, and the subnets.
        self.ports: dict[str, str] = {}
        self.subnets: dict[str, str] = {}
        self.lacks_ipam_record = False
        self._done: set[tuple[str, ...]] = set()
        self._findings: dict[tuple[str | None, ...], list[answer.Known]] = (
            collections.defaultdict(list)
        )
        for found in sorted(findings, key=lambda f: (f.is_dismissed, f.id)):
            resource = (found.resource_type, found.resource_id)
            self._findings[resource].append(found)

    @property
    def migration_note(self) -> str | None:
        if self.context.has_tables:
            return None
        return f'The repair needs our tables. First run: {exceptions.MIGRATE}.'

    def first(self, *step: str) -> bool:
        """Note a step as done; return whether it is new."""
        is_new = step not in self._done
        self._done.add(step)
        return is_new

    def is_done(self, *step: str) -> bool:
        return step in self._done

    def findings(self, kind: str, id: str) -> list[answer.Known]:
        return self._findings.get((kind, id), [])

    def all_findings(self) -> list[answer.Known]:
        return [each for found in self._findings.values() for each in found]

    def block(
        self,
        kind: str,
        record: records.Record,
        detail: str,
        command: str | None,
        in_use: bool = False,
        finding: answer.Known | None = None,
    ) -> None:
        step = item_of(kind, record, detail)._replace(
            role=answer.BLOCKER, command=command, in_use=in_use
        )
        self._add(step, record, finding)

    def block_on(
        self,
        kind: str,
        record: records.Record,
        detail: str,
        finding: answer.Known | None,
    ) -> None:
        """Add a blocker that only a repair of ours removes."""
        command = None
        if finding and finding.verbs and not finding.is_dismissed:
            command = self.context.command_line(*finding.repair())
            detail = text.sentences(detail, self.migration_note)
        elif not finding:
            detail += ' A scan reports this as a finding, with its repair.'
        # Our command approves the repair, whatever doubt the check has.
        in_doubt = bool(finding and finding.repair_class == constants.APPROVAL)
        in_use = in_doubt and kind == 'port'
        self.block(kind, record, detail, command, in_use, finding)

    def automatic(self, kind: str, record: records.Record, what: str) -> None:
        step = item_of(kind, record, what)._replace(role=answer.AUTOMATIC)
        self._add(step, record)

    def automatic_all(
        self, kind: str, found: Iterable[records.Record], what: str
    ) -> None:
        """Neutron deletes those of them that are still there."""
        for record in found:
            if self.first('gone', record.id):
                self.automatic(kind, record, what)

    def inform(self, kind: str, id: str, name: str | None, what: str) -> None:
        name = name and text.printable(name)
        self.items.append(
            answer.Item(kind, id, name, None, text.printable(what))
        )

    def watch(self, kind: str, record: records.Record) -> None:
        """Have the findings of this resource looked up."""
        places = {'port': self.ports, 'subnet': self.subnets}
        if kind in places:
            places[kind][record.id] = record.network_id

    def _add(
        self,
        step: answer.Item,
        record: records.Record,
        finding: answer.Known | None = None,
    ) -> None:
        self.watch(step.resource_type, record)
        found = self.findings(step.resource_type, step.resource_id)
        # A leak is about one address, not about its subnet.
        own = (each for each in found if each.check != answer.LEAKED)
        finding = finding or next(own, None)
        if finding:
            step = step._replace(
                finding_id=finding.id,
                detail=text.printable(f'{step.detail} {finding.description}'),
            )
        self.items.append(step)
