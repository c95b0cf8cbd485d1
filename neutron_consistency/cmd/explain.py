"""The explain command says who has an address, or what blocks a delete."""

from __future__ import annotations

import argparse
from typing import Any

from neutron_consistency.cmd import base
from neutron_consistency.cmd import explain_text
from neutron_consistency.cmd import filters
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.db.neutron import lookup
from neutron_consistency.explain import address
from neutron_consistency.explain import answer
from neutron_consistency.explain import findings
from neutron_consistency.explain import kinds
from neutron_consistency.explain import ovn

_ADDRESS_COLUMNS = (
    'holder',
    *constants.PLACE,
    'detail',
    'finding_id',
    'advice',
    'other_leaks',
    'advice_for_all',
)


class Explain(base.Lister[Any]):
    """Say who holds an address, or what blocks a delete.

    It writes nothing.
    """

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            'what',
            metavar='ADDRESS|KIND',
            help=f'An IPv4 or IPv6 address, or: {", ".join(kinds.KINDS)}.',
        )
        parser.add_argument(
            'resource',
            nargs='?',
            metavar='NAME_OR_ID',
            help='After a kind: the resource.',
        )
        filters.add(parser, checks=False)

    def execute(self, args: argparse.Namespace) -> None:
        is_address = args.resource is None
        self.columns = _ADDRESS_COLUMNS if is_address else answer.KEYS
        super().execute(args)

    def print_text(self, args: argparse.Namespace) -> None:
        if args.resource is None:
            lines = explain_text.of_address(
                self._holdings(args), self.command_line
            )
        else:
            lines = explain_text.of_answer(self._answer(args), self.directory)
        for paragraph in lines:
            self.print(*paragraph)

    def items(self, args: argparse.Namespace) -> list[dict[str, Any]]:
        if args.resource is not None:
            return [item.public() for item in self._answer(args).items]
        return list(map(self._row_of, self._holdings(args)))

    def row(self, item: dict[str, Any]) -> dict[str, Any]:
        return item

    def _holdings(self, args: argparse.Namespace) -> list[address.Holding]:
        if args.what.strip().lower() in kinds.KINDS:
            raise exceptions.UsageError(
                f'Give the name or id of the {args.what} too.'
            )
        ip_address = text.parse_address(args.what)
        scope = self.filters.scope(args)
        scanner = findings.Scanner(self.cloud)
        holdings = address.explain(self.cloud.db, scanner, ip_address, scope)
        missed = self.report_troubles(scanner.results)
        if not holdings:
            within = '' if scope.is_everything else ' within these filters'
            self.tell(f'No subnet{within} contains {ip_address}.')
        if any(h.finding and not h.finding.is_dismissed for h in holdings):
            self.exit_code = base.FINDINGS_REMAIN
        elif missed and any(h.holder == address.RESERVED for h in holdings):
            self.exit_code = base.FAILED
        try:
            if self.cloud.ovn.is_enabled:
                return ovn.with_holders(self.cloud, holdings)
        except exceptions.Unknown as error:
            self.tell(f'Whether OVN uses it is unknown. {error}')
            self.exit_code = base.FAILED
        return holdings

    def _in_ovn(self, kind: str, host: str) -> list[answer.Item]:
        if kind != 'host' or not self.cloud.ovn.is_enabled:
            return []
        try:
            return list(ovn.on_host(self.cloud, host.strip()))
        except exceptions.Unknown as error:
            self.exit_code = base.FAILED
            return [ovn.unread(host, error)]

    def _row_of(self, holding: address.Holding) -> dict[str, Any]:
        found = holding.finding
        return {
            **holding._asdict(),
            'finding_id': found and found.id,
            'advice': found and found.advice(self.command_line),
            'advice_for_all': explain_text.advice_for_all(
                holding, self.command_line
            ),
        }

    def _answer(self, args: argparse.Namespace) -> answer.Answer:
        kind = kinds.parse(args.what)
        name_or_id = self._resource(kind, args)
        has_tables = self.cloud.has_tables()
        context = answer.Context(
            self.cloud.conf, self.command_line, has_tables
        )
        scanner = findings.Scanner(self.cloud)
        in_ovn = self._in_ovn(kind, name_or_id)
        found = kinds.explain(
            self.cloud.db.read, context, kind, name_or_id, scanner, in_ovn
        )
        if self.report_troubles(scanner.results):
            self.exit_code = base.FAILED
        elif found.has_open_findings and self.exit_code != base.FAILED:
            self.exit_code = base.FINDINGS_REMAIN
        return found

    def _resource(self, kind: str, args: argparse.Namespace) -> str:
        word, project_id = args.resource, None
        if (args.network, args.subnet) != (None, None):
            raise exceptions.UsageError(
                'Only an address takes --network or --subnet.'
            )
        if args.project is not None:
            if kind in ('segment', 'project', 'host'):
                raise exceptions.UsageError(f'A {kind} takes no --project.')
            project_id = self.filters.project(args.project)
        if kind == 'project' and word.strip():
            return self.filters.project(word)
        if kind not in lookup.NAMED:
            return word
        id, is_own = self.filters.resource(kind, word, project_id)
        if project_id and not is_own:
            raise exceptions.UsageError(
                f'Project {project_id} has no {kind} {word!r}.'
            )
        return id
