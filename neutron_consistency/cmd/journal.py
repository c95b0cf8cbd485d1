"""The commands that read the journal, or add to it without repairing."""

from __future__ import annotations

import argparse
import json
from typing import Any

from neutron_consistency import constants
from neutron_consistency import exceptions
from neutron_consistency import text
from neutron_consistency.checks import registry
from neutron_consistency.cmd import base
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import journal
from neutron_consistency.db.own import schema
from neutron_consistency.reconciler import decisions
from neutron_consistency.reconciler import passes
from neutron_consistency.reconciler import undoing


class History(base.Lister):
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
    )

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.add_argument(
            'finding',
            nargs='?',
            metavar='FINDING',
            help='Only this finding, with all that its repair changed.',
        )
        base.add_filters(parser)
        return parser

    def items(self, parsed_args: argparse.Namespace) -> list[Any]:
        named = parsed_args.finding
        self._id = None if named is None else text.parse_finding_id(named)
        checks = base.chosen_checks(parsed_args)
        scope = base.chosen_scope(parsed_args)
        with self.cloud.db.read() as db:
            schema.require(db)
            return [
                journal.public(entry)
                for entry in journal.entries(db, self._id)
                if scope.covers(entry)
                and (entry.check_name in checks or not parsed_args.check)
            ]

    def row(self, item: Any) -> dict[str, Any]:
        return item

    def paragraph(self, item: Any) -> list[str]:
        keys = ('time', 'finding_id', 'event', 'action', 'outcome', 'actor')
        lines = [
            '  '.join(item[key] for key in keys if item[key]),
            item['detail'],
            item['note'],
            item['undone_at'] and f'Undone at {item["undone_at"]}.',
            self._id and item['changes'] and json.dumps(item['changes']),
        ]
        return list(filter(None, lines))


class Undo(base.Command):
    """Take back a finding's last repair, unless that would do harm."""

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.add_argument('finding', metavar='FINDING')
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        id = text.parse_finding_id(parsed_args.finding)
        try:
            self.print(undoing.undo(self.cloud, id, passes.actor()))
        except exceptions.Refused as error:
            raise exceptions.Refused(f'Undo refused: {error}') from error


class Dismiss(base.Command):
    """Keep a finding quiet, and never repair it."""

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.add_argument('finding', metavar='FINDING')
        either = parser.add_mutually_exclusive_group(required=True)
        either.add_argument('--reason', help='Why, for the journal.')
        either.add_argument(
            '--lift', action='store_true', help='End a dismissal.'
        )
        return parser

    def take_action(self, parsed_args: argparse.Namespace) -> None:
        id, actor = text.parse_finding_id(parsed_args.finding), passes.actor()
        this = passes.Pass(self.cloud, actor, self.progress)
        if parsed_args.lift:
            self.cloud.db.write(decisions.lift, id, actor)
            self.print(f'Finding {id} is no longer dismissed.')
            return
        with self.cloud.db.read() as db:
            stored = store.get(db, id)
        if not stored:  # "check" shows findings without storing them
            this.scan(registry.CHECKS, {id})
            self.report_troubles(
                r for r in this.results if r.outcome == constants.FAILED
            )
        self.cloud.db.write(
            decisions.decide,
            id,
            constants.DISMISSED,
            parsed_args.reason,
            actor,
        )
        self.print(f'Finding {id} is dismissed.')
