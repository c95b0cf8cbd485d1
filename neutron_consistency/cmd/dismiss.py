"""The dismiss command keeps findings from being repaired."""

from __future__ import annotations

import argparse
import datetime
from typing import Iterable

from neutron_consistency.cmd import base
from neutron_consistency.cmd import filters
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.db import paging
from neutron_consistency.db.own import findings as store
from neutron_consistency.db.own import record
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.reconciler import decisions
from neutron_consistency.reconciler import runs
from neutron_consistency.reconciler import scanning
from neutron_consistency.reconciler import surveying


class Dismiss(base.Command):
    """Stop listing findings, and do not repair them."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            'findings', nargs='*', metavar='FINDING', help="A finding's id."
        )
        filters.add(parser)
        base.add_reason(parser)
        either = parser.add_mutually_exclusive_group()
        either.add_argument(
            '--until',
            metavar='TIME',
            help='End the dismissal then: 2030-01-31, 2030-01-31T08:00Z, or a '
            'span from now such as 12h or 7d.',
        )
        either.add_argument(
            '--lift', action='store_true', help='End the dismissal now.'
        )

    def take_action(self, args: argparse.Namespace) -> None:
        if not (args.findings or filters.are_given(args)):
            raise exceptions.UsageError('Give a FINDING or a filter.')
        if args.reason is None and not args.lift:
            raise exceptions.UsageError('Give a --reason, or --lift.')
        run = runs.start(reason=args.reason)
        selection = self.filters.selection(args, args.lift)
        self.cloud.require_tables(args.until and '--until')
        until = self._until(args)
        stored = self._stored(selection, run, args)
        findings = {each.id: each for each in stored}
        state = 'no longer dismissed' if args.lift else 'dismissed'
        end = f' until {text.timestamp(until)}' if until else ''
        for batch in paging.batches(findings):
            if args.lift:
                self.cloud.db.write(decisions.lift, batch, run)
            else:
                self.cloud.db.write(decisions.dismiss, batch, run, until)
            self.load_names(findings[id] for id in batch)
            for id in batch:
                heading = f'Finding {id} is {state}{end}.'
                self.print_paragraph([heading, *self.describe(findings[id])])
        if not findings:
            self.tell('No finding was selected.')

    def _until(self, args: argparse.Namespace) -> datetime.datetime | None:
        if args.until is None:
            return None
        now = self.cloud.db.now()
        until = text.parse_time(args.until, now, future=True)
        if until <= now:
            raise exceptions.UsageError(
                f'--until {text.timestamp(until)} is in the past.'
            )
        return until

    def _stored(
        self,
        selection: scanning.Selection,
        run: record.Run,
        args: argparse.Namespace,
    ) -> list[Finding]:
        """Return the selected findings. Scan for those that are not stored."""
        if selection.ids is None and args.lift:
            stored = self.cloud.db.ask(store.dismissed)
            return [each for each in stored if selection.covers(each)]
        stored = self._read(selection.ids or ())
        stored = [each for each in stored if selection.covers(each)]
        if selection.ids is not None:
            rest = selection.ids - {s.id for s in stored}
            if not rest:
                return stored
            selection = selection._replace(ids=rest)
        survey = surveying.Survey(self.cloud, selection, run, self.progress)
        troubled = (r for r in survey.results if r.verdict == constants.FAILED)
        if self.report_troubles(troubled if args.findings else survey.results):
            self.exit_code = base.FAILED
        for absence in survey.absences():
            if absence.is_gone:
                raise exceptions.UsageError(absence.note)
            raise exceptions.Unknown(absence.note)
        for old, new in survey.renamed.items():
            self.tell(f'Since its undo, finding {old} has the id {new}.')
        found = self._read({each.id for each in survey.findings()})
        if not args.findings:  # A filter overwrites no earlier dismissal.
            found = [each for each in found if not each.is_dismissed]
        return stored + found

    def _read(self, ids: Iterable[str]) -> list[Finding]:
        return list(self.cloud.db.ask(store.by_id, sorted(ids)).values())
