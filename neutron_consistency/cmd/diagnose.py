"""The diagnose command says why a floating IP or a port does not answer."""

from __future__ import annotations

import argparse
from typing import Any

from neutron_consistency.cmd import base
from neutron_consistency.common import diagnosis_text
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.db.neutron import lookup
from neutron_consistency.diagnose import journey
from neutron_consistency.diagnose import steps
from neutron_consistency.diagnose import walk
from neutron_consistency.diagnose.live import Live
from neutron_consistency.diagnose.resources import Resources
from neutron_consistency.diagnose.steps import Step


class Diagnose(base.Lister[Step]):
    """Say why a floating IP or a port does not answer.

    It writes nothing.
    """

    columns = steps.KEYS

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        diagnosis_text.add_arguments(parser, str.upper)

    def items(self, args: argparse.Namespace) -> list[Step]:
        kind, word = diagnosis_text.subject_words(args.kind, args.resource)
        question = journey.Question(kind, word, **diagnosis_text.packet(args))
        live = Live(self.cloud, self.command_line)
        whole = Resources(self.cloud.db.read, self.cloud.conf)
        self._asked, paths = journey.find(whole, question, self._id)
        found = walk.along(paths, lambda path: walk.walk(path, whole, live))
        self._body = walk.public(found, paths, live)
        if live.failure:
            self.tell(f'Could not check: {live.failure}')
            self.exit_code = base.FAILED
        elif any(step.state == steps.BROKEN for step in found):
            self.exit_code = base.FINDINGS_REMAIN
        if args.formatter:
            self.tell(walk.UNSEEN)
        return found

    def row(self, item: Step) -> dict[str, Any]:
        return item.public()

    def print_text(self, args: argparse.Namespace) -> None:
        self.items(args)
        self.directory.load([self._asked])
        subject = self.directory.describe(*self._asked)
        *most, verdict = diagnosis_text.paragraphs(self._body, subject)
        for lines in most:
            self.print_paragraph(lines)
        self.print(*verdict)

    def _id(self, kind: str, word: str) -> str:
        if kind == 'port':
            return self.filters.resource(kind, word, None)[0]
        try:
            return text.parse_uuid(word, 'floating IP')
        except exceptions.UsageError:
            address = text.parse_address(word)
        return self.cloud.db.ask(lookup.floating_ip, address)
