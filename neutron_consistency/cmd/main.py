"""The program starts here, with its global options and its commands."""

from __future__ import annotations

import argparse
import functools
import gc
import logging
import os
import sys
from typing import Any, NoReturn, Sequence
import warnings

from cliff import app
from cliff import commandmanager

import neutron_consistency
from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.cmd import base
from neutron_consistency.cmd import check
from neutron_consistency.cmd import config
from neutron_consistency.cmd import diagnose
from neutron_consistency.cmd import dismiss
from neutron_consistency.cmd import doctor
from neutron_consistency.cmd import explain
from neutron_consistency.cmd import journal
from neutron_consistency.cmd import repair
from neutron_consistency.cmd import report
from neutron_consistency.cmd import scan
from neutron_consistency.cmd import status
from neutron_consistency.common import terminal

_COMMANDS: dict[str, type[base.Command]] = {
    'check': check.Check,
    'explain': explain.Explain,
    'diagnose': diagnose.Diagnose,
    'repair': repair.Repair,
    'scan': scan.Scan,
    'dismiss': dismiss.Dismiss,
    'history': journal.History,
    'undo': journal.Undo,
    'status': status.Status,
    'report': report.Report,
    'doctor': doctor.Doctor,
    'metrics': status.Metrics,
}
_PROGRAM = 'neutron-consistency'
_INTERRUPTED = 130
_READER_LEFT = 141


class App(app.App):
    NAME = _PROGRAM

    def __init__(
        self, program: Sequence[str] = (_PROGRAM,), **streams: Any
    ) -> None:
        """Take the words with which each command that we print must begin."""
        self.program = program
        self.command_arguments: list[str] = []
        commands = commandmanager.CommandManager('')
        for name, command in _COMMANDS.items():
            commands.add_command(name, command)
        super().__init__(
            description="Find and safely repair leaks in Neutron's database.",
            version=neutron_consistency.__version__,
            command_manager=commands,
            deferred_help=True,
            **streams,
        )

    def build_option_parser(self, *args: Any, **kwargs: Any) -> Any:
        # Otherwise argparse takes a command's --l... for --log-file.
        kwargs['argparse_kwargs'] = {'allow_abbrev': False}
        parser: argparse.ArgumentParser = super().build_option_parser(
            *args, **kwargs
        )
        config.add_arguments(parser)
        base.fit_errors(parser, self.stderr)
        return parser

    def configure_logging(self) -> None:
        super().configure_logging()
        # One -v adds to a command's own text. The second adds every log.
        if self.options.debug or self.options.verbose_level > 2:
            return
        for handler in logging.getLogger().handlers:
            if getattr(handler, 'stream', None) is self.stderr:
                handler.setFormatter(_FittingFormatter())
        warnings.simplefilter('ignore')
        # Libraries log tracebacks of errors that we report in a sentence.
        logging.getLogger().setLevel(logging.CRITICAL)
        for name in (neutron_consistency.__name__, self.LOG.name):
            logging.getLogger(name).setLevel(logging.WARNING)
        # oslo.messaging logs a lost notification, and raises no error.
        sender = logging.getLogger('oslo_messaging.notify.messaging')
        sender.setLevel(logging.ERROR)
        sender.addFilter(_shorten_lost_notification)

    def run(self, argv: list[str]) -> int:
        try:
            return super().run(argv)
        except KeyboardInterrupt:
            return _INTERRUPTED
        except SystemExit as end:  # It has printed the help, or the mistake.
            return base.WRONG_USAGE if end.code else base.CLEAN

    def run_subcommand(self, argv: list[str]) -> int:
        """Run it here, because cliff may exit with 1 on wrong usage."""
        try:
            kind, name, arguments = self.command_manager.find_command(argv)
        except ValueError:
            self._ask_for_command(f'There is no command {argv[0]!r}. ')
        if name not in _COMMANDS:
            return super().run_subcommand(argv)
        self.command_arguments = [name, *arguments]
        command = kind(self, self.options)
        parser = command.get_parser(f'{self.NAME} {name}')
        try:
            code = command.run(parser.parse_args(arguments))
            self.stdout.flush()
        except BrokenPipeError:
            # Otherwise Python complains when it flushes at exit.
            os.dup2(os.open(os.devnull, os.O_WRONLY), self.stdout.fileno())
            return _READER_LEFT
        return code

    def interact(self) -> Any:
        self._ask_for_command()

    def _ask_for_command(self, why: str = '') -> NoReturn:
        words = f'{why}Give a command: {", ".join(_COMMANDS)}. See --help.'
        terminal.write(self.stderr, words)
        raise SystemExit(base.WRONG_USAGE)

    @functools.cached_property
    def cloud(self) -> Cloud:
        return Cloud(config.load(self.options.config))


class _FittingFormatter(logging.Formatter):
    def formatMessage(self, record: logging.LogRecord) -> str:
        return terminal.paragraph(terminal.width(), record.message)


def _shorten_lost_notification(record: logging.LogRecord) -> bool:
    record.msg = 'A notification was not sent: is the message bus up?'
    record.args = record.exc_info = None
    return True


def main(program: Sequence[str] = (_PROGRAM,)) -> int:
    # A scan's rows make no cycles, and by default a fifth of its time would
    # go into looking for some.
    gc.set_threshold(100000)
    return App(program).run(sys.argv[1:])
