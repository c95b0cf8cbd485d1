"""The command that explains an address."""

from __future__ import annotations

import argparse
from typing import Any

from neutron_consistency import constants
from neutron_consistency import text
from neutron_consistency.cmd import base
from neutron_consistency.cmd import filters
from neutron_consistency.explanations import address as address_module


class Explain(base.Lister):
    """Say who holds an address in each subnet: a port, a leak or nobody."""

    columns = ('holder', *constants.PLACE, 'detail', 'finding_id', 'advice')

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        parser.add_argument('address', help='An IPv4 or IPv6 address.')
        filters.add(parser, checks=False)
        return parser

    def items(self, parsed_args: argparse.Namespace) -> list[Any]:
        address = text.parse_address(parsed_args.address)
        scope = filters.scope(self.cloud, parsed_args, self.tell)
        holdings = list(address_module.explain(self.cloud, address, scope))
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
