"""The command that takes repairs back."""

from __future__ import annotations

import argparse

from neutron_consistency.cmd import base
from neutron_consistency.cmd import repair_arguments
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.db.own import record
from neutron_consistency.reconciler import runs
from neutron_consistency.reconciler import undoing


class Undo(base.Command):
    """Take back a finding's last repair or a whole run, unless it harms."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        either = parser.add_mutually_exclusive_group(required=True)
        either.add_argument('finding', nargs='?', metavar='FINDING')
        either.add_argument(
            '--run', metavar='ID', help='Every repair of this run, last first.'
        )
        repair_arguments.add_reason(parser)

    def take_action(self, args: argparse.Namespace) -> None:
        run = runs.start(reason=args.reason)
        if args.run is not None:
            self._undo_run(text.parse_uuid(args.run, 'run'), run)
            return
        id = text.parse_finding_id(args.finding)
        try:
            entry = undoing.last_repair(self.cloud, id)
            self.print(undoing.undo(self.cloud, entry, run))
        except exceptions.Refused as error:
            raise exceptions.Refused(f'Undo refused: {error}') from error

    def _undo_run(self, run_id: str, run: record.Run) -> None:
        repairs = undoing.repairs_of_run(self.cloud, run_id)
        left = [entry for entry in repairs if not entry.undone_at]
        failures = 0
        for number, entry in enumerate(left):
            self.progress('undoing', number, len(left))
            which = f'[{number + 1}/{len(left)}] {entry.finding_id}'
            try:
                self.print(f'{which}  {undoing.undo(self.cloud, entry, run)}')
            except exceptions.ConsistencyError as error:
                failures += 1
                self.tell(f'{which}  Not undone: {error}')
        self.tell(
            f'{len(left) - failures} undone, {failures} not undone, '
            f'{len(repairs) - len(left)} undone before.'
        )
        if failures:
            self.exit_code = base.FAILED
