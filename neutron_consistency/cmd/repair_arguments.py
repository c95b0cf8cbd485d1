"""The arguments of `repair`, and which of them go together."""

from __future__ import annotations

import argparse

from neutron_consistency.checks.engine import registry
from neutron_consistency.cmd import filters
from neutron_consistency.common import exceptions


def _count(value: str) -> int:
    if not value.strip().isdecimal():
        raise argparse.ArgumentTypeError(f'{value!r} is not a whole number')
    return min(int(value), 10**9)  # more seconds would overflow a date


def add_reason(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        '--reason', metavar='TEXT', help='Why, for the journal.'
    )


def add(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        'findings',
        nargs='*',
        metavar='FINDING',
        help='Only these findings. Naming a finding approves its repair.',
    )
    filters.add(parser)
    add('--apply', action='store_true', help='Really make the repairs.')
    add_reason(parser)
    add(
        '--grace-period',
        type=_count,
        metavar='SECONDS',
        help='How long a finding must have lasted. By default, '
        '[consistency] grace_period.',
    )
    add(
        '--limit',
        type=_count,
        metavar='N',
        help='The brake: if more repairs are due, make none. By default, '
        '[consistency] repair_limit.',
    )
    add('--wait', action='store_true', help='Wait for the grace period.')
    add(
        '--approve-all',
        action='store_true',
        help='Approve every finding of the checks named with --check.',
    )
    add(
        '--action',
        choices=registry.verbs(),
        help='What to do with approved findings that offer a choice.',
    )
    add(
        '--save-plan',
        metavar='FILE',
        help='Write down what this run would do after the grace period.',
    )
    add(
        '--plan',
        metavar='FILE',
        help='Only the repairs of this saved plan, where nothing has changed.',
    )


def validate(args: argparse.Namespace) -> None:
    chooses = args.findings or args.action or filters.are_given(args)
    mistakes = {
        '--approve-all needs --check.': args.approve_all and not args.check,
        '--plan takes no FINDING, filter or --action: edit the file.': (
            args.plan is not None and chooses
        ),
        '--action needs a FINDING or --approve-all.': (
            args.action and not (args.findings or args.approve_all)
        ),
        '--wait needs --apply.': args.wait and not args.apply,
        '--save-plan is a dry run: it takes neither --apply nor --plan.': (
            args.save_plan is not None
            and (args.apply or args.plan is not None)
        ),
        '--reason needs --apply.': args.reason is not None and not args.apply,
    }
    for message, is_made in mistakes.items():
        if is_made:
            raise exceptions.UsageError(message)
