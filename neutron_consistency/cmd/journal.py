"""These commands read the journal, and take its repairs back."""

from __future__ import annotations

import argparse
import json
from typing import Any

from neutron_consistency.cmd import base
from neutron_consistency.cmd import filters
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import finding_text
from neutron_consistency.common import terminal
from neutron_consistency.common import text
from neutron_consistency.db import clock
from neutron_consistency.db.own import journal
from neutron_consistency.db.own import record
from neutron_consistency.db.own import schema
from neutron_consistency.reconciler import runs
from neutron_consistency.reconciler import undoing


class History(base.Lister[journal.Entry]):
    """List the journal: who changed or decided what, and when."""

    columns = (
        'finding_id',
        'check',
        'time',
        'actor',
        'event',
        'action',
        'outcome',
        'undone_at',
        *constants.PLACE,
        'detail',
        'note',
        'changes',
        *constants.RESOURCE,
        'run_id',
        'reason',
    )

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            'finding',
            nargs='?',
            metavar='FINDING',
            help='Only this finding, with all that its repair changed.',
        )
        filters.add(parser)
        parser.add_argument('--run', metavar='ID', help='Only this run.')
        parser.add_argument(
            '--since',
            metavar='TIME',
            help='Only from this time on: 2030-01-31, 2030-01-31T08:00Z, or '
            'a span before now such as 12h or 7d.',
        )

    def items(self, args: argparse.Namespace) -> list[journal.Entry]:
        self._id = run_id = since = None
        if args.finding is not None:
            self._id = text.parse_finding_id(args.finding)
        if args.run is not None:
            run_id = text.parse_uuid(args.run, 'run')
        selection = self.filters.selection(args, may_be_gone=True)
        with self.cloud.db.read() as db:
            schema.require(db, run_id and '--run')
            if args.since is not None:
                since = text.parse_time(
                    args.since, clock.now(db), future=False
                )
            entries = [
                entry
                for entry in journal.entries(db, self._id, run_id, since)
                if selection.covers(entry.finding)
            ]
        named = {'finding': self._id, 'run': run_id}
        for kind, id in named.items():
            if id and not entries:
                self.tell(f'Note: no entry of {kind} {id} was found.')
        return entries

    def row(self, item: journal.Entry) -> dict[str, Any]:
        return item.public()

    def print_text(self, args: argparse.Namespace) -> None:
        for entry in self.with_names(self.items(args), lambda e: e.finding):
            self.print_paragraph(self.paragraph(entry))

    def paragraph(self, item: journal.Entry) -> list[terminal.Line]:
        heading = (
            text.timestamp(item.created_at),
            item.finding_id,
            item.event,
            item.action,
            item.outcome,
        )
        more = {
            'Check': item.finding.check,
            'By': item.actor,
            'Run': item.run_id,
            'Why': item.reason,
            'Undone': text.timestamp(item.undone_at),
            'Changes': self._id and item.changes and json.dumps(item.changes),
        }
        note = None if item.note == item.reason else item.note
        return [
            '  '.join(filter(None, heading)),
            *self.describe(item.finding, note, more),
        ]


class Undo(base.Command):
    """Take back a finding's last repair, or a whole run.

    An undo that would do harm is refused.
    """

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        either = parser.add_mutually_exclusive_group(required=True)
        either.add_argument(
            'finding',
            nargs='?',
            metavar='FINDING',
            help='The last repair of this finding.',
        )
        either.add_argument(
            '--run',
            metavar='ID',
            help='Every repair of this run, in reverse order.',
        )
        base.add_reason(parser)

    def take_action(self, args: argparse.Namespace) -> None:
        run = runs.start(reason=args.reason)
        if args.run is not None:
            self._undo_run(text.parse_uuid(args.run, 'run'), run)
            return
        id = text.parse_finding_id(args.finding)
        try:
            entry = undoing.last_repair(self.cloud, id)
            self._undo(entry, run)
        except exceptions.Refused as error:
            raise exceptions.Refused(f'Undo refused: {error}') from error

    def _undo(
        self, entry: journal.Entry, run: record.Run, count: str = ''
    ) -> None:
        done, finding = undoing.undo(self.cloud, entry, run), entry.finding
        # Only now does a resource that the repair deleted exist again.
        self.load_names([finding])
        facts = finding_text.facts(finding._asdict(), self.directory)
        heading = f'{count}{finding.id}  {finding.check}  undone'
        self.print_paragraph([heading, done, *terminal.facts(facts)])

    def _undo_run(self, run_id: str, run: record.Run) -> None:
        repairs = undoing.repairs_of_run(self.cloud, run_id)
        left = [entry for entry in repairs if not entry.undone_at]
        failures = 0
        for number, entry in enumerate(left):
            self.progress('undoing', number, len(left))
            count = f'[{number + 1}/{len(left)}] '
            try:
                self._undo(entry, run, count)
            except exceptions.ConsistencyError as error:
                failures += 1
                label = f'{count}{entry.finding_id}  Not undone: '
                self.tell(terminal.Labelled(label, str(error)))
        self.tell(
            f'{len(left) - failures} undone, {failures} not undone, '
            f'{len(repairs) - len(left)} undone before.'
        )
        if failures:
            self.exit_code = base.FAILED
