"""The doctor command tests the installation."""

from __future__ import annotations

import argparse

from neutron_consistency.cmd import base
from neutron_consistency.common import exceptions
from neutron_consistency.common import terminal
from neutron_consistency.doctor import answers
from neutron_consistency.doctor import examination
from neutron_consistency.doctor import settings

# The database's own time limit is shorter, because its error names the cause.
_SECONDS = 8
_MARGIN = 30


class Doctor(base.Lister[examination.Line]):
    """Test the installation, and say how to correct it.

    It writes nothing.
    """

    columns = ('topic', 'answer', 'detail', 'remedy')

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            '--timeout',
            type=int,
            default=_SECONDS,
            metavar='SECONDS',
            help='How long to wait for the database and the services '
            f'together; by default {_SECONDS}.',
        )

    def items(self, args: argparse.Namespace) -> list[examination.Line]:
        if not 0 < args.timeout <= 3600:
            raise exceptions.UsageError('--timeout must be 1 to 3600.')
        try:
            installation = answers.Installation(self.cloud, self.command_line)
        except exceptions.UsageError as error:
            remedy = f'Correct that. {settings.GIVE_FILES}'
            answer = answers.Answer(answers.NO, str(error), remedy)
            lines = [examination.line('config', answer)]
        else:
            lines = examination.examine(installation, args.timeout)
        if any(line.answer == answers.NO for line in lines):
            self.exit_code = base.FAILED
        return lines

    def print_text(self, args: argparse.Namespace) -> None:
        for topic, answer, detail, remedy, command in self.items(args):
            word = answer.upper() if answer == answers.NO else answer
            label = f'{topic:21} {word}'.ljust(_MARGIN)
            self.print(terminal.Labelled(label, detail))
            arrow = '-> '.rjust(_MARGIN)
            for line in terminal.split_at(remedy, [command]):
                is_command = isinstance(line, terminal.ShellCommand)
                self.print(
                    line if is_command else terminal.Labelled(arrow, line)
                )
