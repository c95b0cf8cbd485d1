"""The commands that only look."""

from __future__ import annotations

import argparse
from typing import Any, Iterator

from neutron_consistency import constants
from neutron_consistency import text
from neutron_consistency.cmd import base
from neutron_consistency.db.own import schema
from neutron_consistency.reconciler import explaining
from neutron_consistency.reconciler import scanning


class Check(base.Lister):
    """List what is inconsistent. It writes nothing."""

    columns = base.FINDING_COLUMNS

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        base.add_filters(parser)
        parser.add_argument(
            '--dismissed',
            action='store_true',
            help='Also list dismissed findings.',
        )
        return parser

    def items(self, parsed_args: argparse.Namespace) -> Iterator[Any]:
        checks = base.chosen_checks(parsed_args)
        scope = base.existing_scope(self.cloud, parsed_args)
        self.report_misspelt_checks()
        with self.cloud.db.read() as db:
            stored = schema.is_present(db)
        results, count = [], 0
        for result in scanning.scan(self.cloud, checks, scope, self.progress):
            results.append(result._replace(findings=[]))
            for finding, record in scanning.with_records(
                self.cloud, result.findings, stored
            ):
                dismissed = record.state == constants.DISMISSED
                count += not dismissed
                if parsed_args.dismissed or not dismissed:
                    yield finding, record.state

        if self.report_troubles(results):
            self.exit_code = base.FAILED
        elif count:
            self.exit_code = base.FINDINGS_REMAIN
        if not parsed_args.formatter and self.exit_code != base.FAILED:
            self.tell(f'{count} finding(s).' if count else 'Nothing found.')

    def row(self, item: Any) -> dict[str, Any]:
        finding, state = item
        return finding.public(state)

    def paragraph(self, item: Any) -> list[str]:
        finding, state = item
        return [
            f'{finding.id}  {finding.check}  {state}  '
            f'repair: {finding.repair}',
            finding.detail,
            *([] if state == constants.DISMISSED else self.advice(finding)),
        ]


class Explain(base.Lister):
    """Say who holds an address in each subnet: a port, a leak or nobody."""

    columns = ('holder', *constants.PLACE, 'detail', 'finding_id', 'advice')

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.add_argument('address', help='An IPv4 or IPv6 address.')
        base.add_filters(parser, checks=False)
        return parser

    def items(self, parsed_args: argparse.Namespace) -> list[Any]:
        address = text.parse_address(parsed_args.address)
        scope = base.existing_scope(self.cloud, parsed_args)
        holdings = list(explaining.explain(self.cloud, address, scope))
        if not holdings:
            self.tell(f'No subnet contains {address}.')
        if any(holding.finding for holding in holdings):
            self.exit_code = base.FINDINGS_REMAIN
        # What matters comes last, where a long list leaves it on the screen.
        return sorted(
            holdings, key=lambda h: (bool(h.finding), bool(h.port_id))
        )

    def row(self, item: Any) -> dict[str, Any]:
        return {
            **item._asdict(),
            'finding_id': item.finding and item.finding.id,
            'advice': item.finding and self.advice(item.finding)[0],
        }

    def paragraph(self, item: Any) -> list[str]:
        return [
            item.detail,
            *(self.advice(item.finding) if item.finding else []),
        ]
