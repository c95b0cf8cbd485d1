"""The commands that only look."""

from __future__ import annotations

import argparse
from typing import Any, Iterator, Tuple

from neutron_consistency import constants
from neutron_consistency import finding as finding_module
from neutron_consistency.cmd import base
from neutron_consistency.cmd import filters
from neutron_consistency.reconciler import scanning

# A finding and its state.
_Item = Tuple[finding_module.Finding, str]


class Check(base.Lister[_Item]):
    """List what is inconsistent. It writes nothing."""

    columns = (*base.FINDING_COLUMNS, *constants.RESOURCE)

    def get_parser(self, prog_name: str) -> Any:
        parser = super().get_parser(prog_name)
        filters.add(parser)
        parser.add_argument(
            '--dismissed',
            action='store_true',
            help='Also list dismissed findings.',
        )
        return parser

    def items(self, parsed_args: argparse.Namespace) -> Iterator[_Item]:
        checks = filters.checks(parsed_args)
        scope = filters.scope(self.cloud, parsed_args, self.tell)
        self.report_misspelt_checks()
        results, count = [], 0
        for result in scanning.scan(self.cloud, checks, scope, self.progress):
            results.append(result._replace(findings=[]))
            for finding, record in scanning.with_records(
                self.cloud, result.findings
            ):
                dismissed = record.is_dismissed
                count += not dismissed
                if parsed_args.dismissed or not dismissed:
                    yield finding, record.state

        if self.report_troubles(results):
            self.exit_code = base.FAILED
        elif count:
            self.exit_code = base.FINDINGS_REMAIN
        if not parsed_args.formatter and self.exit_code != base.FAILED:
            self.tell(f'{count} finding(s).' if count else 'Nothing found.')

    def row(self, item: _Item) -> dict[str, Any]:
        finding, state = item
        return finding.public(state)

    def paragraph(self, item: _Item) -> list[str]:
        finding, state = item
        return [
            f'{finding.id}  {finding.check}  {state}  '
            f'repair: {finding.repair_class}',
            finding.detail,
            *([] if state == constants.DISMISSED else self.advice(finding)),
        ]
