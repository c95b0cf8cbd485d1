"""The scan command prints little enough for a mail from cron."""

from __future__ import annotations

import argparse
import collections
import heapq
from typing import Counter, Iterable, Iterator

from neutron_consistency.checks.engine import ordering
from neutron_consistency.cmd import base
from neutron_consistency.cmd import repair
from neutron_consistency.common import constants
from neutron_consistency.common import terminal
from neutron_consistency.reconciler import passes
from neutron_consistency.reconciler import runs
from neutron_consistency.reconciler import scheduling

# The text has this many failed repairs, repairs made, and other findings.
_MOST_SHOWN = 10
_TRIED = (constants.FAILED, constants.REPAIRED)


class Scan(repair.StepLister):
    """Do the periodic worker's job once, for cron or a timer."""

    def add_arguments(self, parser: argparse.ArgumentParser) -> None:
        base.add_reason(parser)

    def items(self, args: argparse.Namespace) -> Iterable[scheduling.Step]:
        self.report_misspelt_checks()
        order = passes.periodic(self.cloud.conf)
        run = runs.start(reason=args.reason)
        this = passes.Pass(self.cloud, order, run, self.progress)
        if args.formatter:
            return self.conclude(this, this.steps())
        steps = this.schedule()
        # A repair may delete its resource, so the names are looked up first.
        self.load_names(step.finding for step in steps if step.is_due)
        for _ in self.conclude(this, self._print_some(this.apply(steps))):
            pass
        return ()

    def _again(self) -> list[str]:
        """A scan takes no --limit, and `repair` would approve more than it."""
        return []

    def _print_some(
        self, steps: Iterable[scheduling.Step]
    ) -> Iterator[scheduling.Step]:
        """Yield every step. Print repairs at once, and other findings last."""
        counts: Counter[tuple[str, str]] = collections.Counter()
        tried: Counter[str] = collections.Counter()
        others = []
        for step in steps:
            if step.outcome != constants.DISMISSED:
                counts[step.finding.check, step.outcome] += 1
                if step.outcome in _TRIED:
                    tried[step.outcome] += 1
                    if tried[step.outcome] <= _MOST_SHOWN:
                        self.print_paragraph(self.paragraph(step))
                else:
                    others.append(step)
            yield step

        def rarest_first(step: scheduling.Step) -> tuple[object, ...]:
            kind = step.finding.check, step.outcome
            return counts[kind], kind, ordering.key(step.finding)

        shown = heapq.nsmallest(_MOST_SHOWN, others, rarest_first)
        for step in self.with_names(shown, lambda step: step.finding):
            self.print_paragraph(self.paragraph(step))
        sizes = (len(others), *tried.values())
        if left_out := sum(max(n - _MOST_SHOWN, 0) for n in sizes):
            self._print_counts(counts, left_out, bool(tried))

    def _print_counts(
        self, counts: Counter[tuple[str, str]], left_out: int, has_tried: bool
    ) -> None:
        rows = [(*kind, number) for kind, number in counts.most_common()]
        lines: list[terminal.Line] = [
            f'{left_out} more are not listed. In all:',
            *terminal.table(('check', 'outcome', 'findings'), rows),
            'List the findings with:',
            self.command_line('check'),
        ]
        if has_tried:
            lines += ['List the repairs with:', self.command_line('history')]
        self.print_paragraph(lines)
