"""The entry point: global options, logging and the list of commands."""

from __future__ import annotations

import argparse
import functools
import logging
import sys
from typing import Any
import warnings

from cliff import app
from cliff import commandmanager

import neutron_consistency
from neutron_consistency import cloud as cloud_module
from neutron_consistency.cmd import base
from neutron_consistency.cmd import check
from neutron_consistency.cmd import config
from neutron_consistency.cmd import explain
from neutron_consistency.cmd import journal
from neutron_consistency.cmd import metrics
from neutron_consistency.cmd import repair
from neutron_consistency.cmd import status

_COMMANDS: dict[str, Any] = {
    'check': check.Check,
    'explain': explain.Explain,
    'repair': repair.Repair,
    'scan': repair.Scan,
    'dismiss': journal.Dismiss,
    'history': journal.History,
    'undo': journal.Undo,
    'status': status.Status,
    'metrics': metrics.Metrics,
}
_INTERRUPTED = 130


class App(app.App):
    def __init__(self, **streams: Any) -> None:
        commands = commandmanager.CommandManager('')
        for name, command in _COMMANDS.items():
            commands.add_command(name, command)
        super().__init__(
            description="Find and safely mend leaks in Neutron's database.",
            version=neutron_consistency.__version__,
            command_manager=commands,
            deferred_help=True,
            **streams,
        )

    def build_option_parser(self, *args: Any, **kwargs: Any) -> Any:
        # Or a command's --l... would be taken for --log-file.
        kwargs['argparse_kwargs'] = {'allow_abbrev': False}
        parser: argparse.ArgumentParser = super().build_option_parser(
            *args, **kwargs
        )
        config.add_arguments(parser)
        return parser

    def configure_logging(self) -> None:
        super().configure_logging()
        if self.options.debug or self.options.verbose_level > 1:
            return
        warnings.simplefilter('ignore')
        # Libraries log tracebacks of errors that we report in one line.
        logging.getLogger().setLevel(logging.CRITICAL)
        for name in (neutron_consistency.__name__, self.LOG.name):
            logging.getLogger(name).setLevel(logging.WARNING)
        # The one error that a library logs without raising it.
        sender = logging.getLogger('oslo_messaging.notify.messaging')
        sender.setLevel(logging.ERROR)
        sender.addFilter(_shorten_lost_notification)

    def run(self, argv: list[str]) -> int:
        try:
            return super().run(argv)
        except KeyboardInterrupt:
            return _INTERRUPTED

    def interact(self) -> Any:
        self.parser.exit(
            base.WRONG_USAGE,
            f'Give a command: {", ".join(_COMMANDS)}. See --help.\n',
        )

    @functools.cached_property
    def cloud(self) -> cloud_module.Cloud:
        return cloud_module.Cloud(config.load(self.options.config))


def _shorten_lost_notification(record: logging.LogRecord) -> bool:
    record.msg = 'A notification was not sent: is the message bus up?'
    record.args = record.exc_info = None
    return True


def main() -> int:
    return App().run(sys.argv[1:])
