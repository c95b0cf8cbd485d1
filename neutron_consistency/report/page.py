"""This module renders the report. Import it late, because Jinja2 is slow."""

from __future__ import annotations

import pkgutil
from typing import Callable, Iterator, NamedTuple

import jinja2

import neutron_consistency
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.db.own.finding import Finding
from neutron_consistency.reconciler import scanning
from neutron_consistency.report import activity
from neutron_consistency.report.content import AGES
from neutron_consistency.report.content import Content

_PLAN = 'repair-plan.json'


def render(
    content: Content,
    repair_limit: int,
    command_line: Callable[..., str],
    advice: Callable[[Finding], list[tuple[str, str]]],
) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_template),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=_visible,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(number=_number, counted=text.counted)
    return environment.get_template('report.html').render(
        content=content,
        version=neutron_consistency.__version__,
        verdict=_verdict(content),
        steps=list(_steps(content, repair_limit, command_line)),
        filters=_filters(content),
        check_filter=_check_filter(content),
        troubles=scanning.notes(content.results),
        ages=AGES,
        days=activity.DAYS,
        command_line=command_line,
        advice=advice,
    )


def _template(name: str) -> str:
    """Return the template, even if the package is in a zip file."""
    data = pkgutil.get_data(__package__, f'templates/{name}')
    return (data or b'').decode()


def _visible(value: object) -> object:
    """Escape text, so that no name reverses or hides the text around it."""
    is_markup = hasattr(value, '__html__')
    is_text = isinstance(value, str) and not is_markup
    return text.shareable(value) if is_text else value


def _number(value: int) -> str:
    """Format a count. That of an IPv6 pool is too long to write out."""
    return f'{value:,}' if value < 10**10 else f'{value:.1e}'


class Verdict(NamedTuple):
    kind: str  # This is clean, findings or incomplete.
    headline: str


class Step(NamedTuple):
    text: str
    commands: tuple[str, ...] = ()


def _findings(number: int) -> str:
    return text.counted(number, 'finding')


def _verdict(content: Content) -> Verdict:
    found = text.counted(content.total, 'open finding')
    if failed := content.having(constants.FAILED):
        checks = text.counted(len(failed), 'check')
        return Verdict('incomplete', f'Incomplete: {checks} failed, {found}')
    if content.total:
        return Verdict('findings', found)
    if not content.having(constants.OK):
        return Verdict('incomplete', 'Incomplete: no check ran')
    return Verdict('clean', 'Nothing found')


def _filters(content: Content) -> list[str]:
    """Return the options that select the same project, network and subnet."""
    ids = content.selection.scope._asdict().items()
    return [f'--{key[: -len("_id")]}={id}' for key, id in ids if id]


def _check_filter(content: Content) -> list[str]:
    named = (
        () if content.selection.has_every_check else content.selection.checks
    )
    return [f'--check={name}' for name in named]


def _steps(
    content: Content, repair_limit: int, command_line: Callable[..., str]
) -> Iterator[Step]:
    if _verdict(content).kind == 'incomplete':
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
        selection = [*_check_filter(content), *_filters(content)]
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
