"""How the report opens: the verdict, and what to do next."""

from __future__ import annotations

from typing import Callable, Iterator, NamedTuple

from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.report.content import Content

_PLAN = 'repair-plan.json'


class Verdict(NamedTuple):
    kind: str  # clean, findings or incomplete
    headline: str


class Step(NamedTuple):
    text: str
    commands: tuple[str, ...] = ()


def _findings(number: int) -> str:
    return text.counted(number, 'finding')


def of(content: Content) -> Verdict:
    found = text.counted(content.total, 'open finding')
    if failed := content.having(constants.FAILED):
        checks = text.counted(len(failed), 'check')
        return Verdict('incomplete', f'Incomplete: {checks} failed, {found}')
    if content.total:
        return Verdict('findings', found)
    if not content.having(constants.OK):
        return Verdict('incomplete', 'Incomplete: no check ran')
    return Verdict('clean', 'Nothing found')


def filters(content: Content) -> list[str]:
    """The options that select the same part of the cloud, in any check."""
    ids = content.selection.scope._asdict().items()
    return [f'--{key[: -len("_id")]}={id}' for key, id in ids if id]


def check_filter(content: Content) -> list[str]:
    named = (
        () if content.selection.has_every_check else content.selection.checks
    )
    return [f'--check={name}' for name in named]


def steps(
    content: Content, repair_limit: int, command_line: Callable[..., str]
) -> Iterator[Step]:
    if of(content).kind == 'incomplete':
        yield Step(
            'There may be more findings. Read "Skipped and left out" below, '
            'and test the installation.',
            (command_line('doctor'),),
        )
    if content.total > content.by_class[constants.NONE] and (
        not content.has_tables
    ):
        yield Step(
            'Create the tables of neutron-consistency. Repairs need them.',
            (exceptions.MIGRATE,),
        )
    if safe := content.by_class[constants.SAFE]:
        selection = [*check_filter(content), *filters(content)]
        limit = [f'--limit={safe}'] * (safe > repair_limit)
        yield Step(
            f'Repair the {_findings(safe)} of class safe. The first command '
            'only writes a plan for you to read. The second waits for the '
            'grace period, checks again, and repairs.'
            + f' The brake allows {repair_limit:,} repairs at once, so both '
            'raise the limit.' * len(limit),
            (
                command_line(
                    'repair', *selection, *limit, '--save-plan', _PLAN
                ),
                command_line(
                    'repair', '--apply', '--wait', *limit, '--plan', _PLAN
                ),
            ),
        )
    if approval := content.by_class[constants.APPROVAL]:
        yield Step(
            f'Decide on the {_findings(approval)} of class approval. '
            'Read the evidence of each one. Run its command only if you agree.'
        )
    if manual := content.by_class[constants.NONE]:
        yield Step(
            f'Follow the advice in the {_findings(manual)} of class '
            'none. That class has no repair command.'
        )
    pools = (*content.subnets.pools, *content.id_pools.pools)
    if full := [pool.name for pool in pools if pool.is_nearly_full]:
        yield Step(
            'Add space to these pools, or release what leaked there. They '
            f'are at least 90% full: {"; ".join(full[:3])}'
            + ('; and more below.' if len(full) > 3 else '.')
        )
