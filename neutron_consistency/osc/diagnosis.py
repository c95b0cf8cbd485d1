"""This module has the command `openstack network consistency diagnose`."""

from __future__ import annotations

import argparse
from typing import Any, Iterable, Sequence

from osc_lib.command import command

from neutron_consistency.common import diagnosis_text
from neutron_consistency.common import terminal
from neutron_consistency.common import text
from neutron_consistency.osc import text_view

_COLUMNS = {
    'Step': 'step',
    'State': 'state',
    'Resource ID': 'resource_id',
    'Detail': 'detail',
    'Command': 'command',
}


class Diagnose(text_view.TextView, command.Lister):
    """Say why a floating IP or a port does not answer"""

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        diagnosis_text.add_arguments(parser, '<{}>'.format)
        return parser

    def _ask(self, parsed_args: argparse.Namespace) -> dict[str, Any]:
        kind, resource = diagnosis_text.subject_words(
            parsed_args.kind, parsed_args.resource
        )
        return self.app.client_manager.consistency.diagnosis(
            resource_type=kind,
            resource_id=resource,
            **diagnosis_text.packet(parsed_args),
        )

    def paragraphs(
        self, args: argparse.Namespace
    ) -> Iterable[Sequence[terminal.Line]]:
        subject = text.sentences(args.kind, args.resource)
        return diagnosis_text.paragraphs(self._ask(args), subject)

    def produce_output(self, *args: Any) -> Any:
        """End with the verdict. It goes to stderr, which no script parses."""
        code = super().produce_output(*args)
        self.app.stdout.flush()
        self.tell(self._body['unseen'])
        for lines in diagnosis_text.verdict(self._body):
            self.tell(*lines)
        return code

    def take_action(self, parsed_args: argparse.Namespace) -> Any:
        self._body = body = self._ask(parsed_args)
        return text_view.table(
            _COLUMNS, body['consistency_diagnosis'], parsed_args
        )
