"""Renders the report. Jinja2 is slow to import, so import this module late."""

from __future__ import annotations

import pkgutil
from typing import Callable

import jinja2

import neutron_consistency
from neutron_consistency.checks.engine import finding
from neutron_consistency.common import text
from neutron_consistency.reconciler import scanning
from neutron_consistency.report import activity
from neutron_consistency.report import verdict
from neutron_consistency.report.content import AGES
from neutron_consistency.report.content import Content


def render(
    content: Content,
    repair_limit: int,
    command_line: Callable[..., str],
    advice: Callable[[finding.Finding], list[tuple[str, str]]],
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
        verdict=verdict.of(content),
        steps=list(verdict.steps(content, repair_limit, command_line)),
        filters=verdict.filters(content),
        check_filter=verdict.check_filter(content),
        troubles=scanning.notes(content.results),
        ages=AGES,
        days=activity.DAYS,
        command_line=command_line,
        advice=advice,
    )


def _template(name: str) -> str:
    """Not by its path: the package may be in a zip file."""
    data = pkgutil.get_data(__package__, f'templates/{name}')
    return (data or b'').decode()


def _visible(value: object) -> object:
    """A name must not reverse or hide the text around it. Markup is ours."""
    return text.shareable(value) if type(value) is str else value


def _number(value: int) -> str:
    """An IPv6 pool has 20 digits."""
    return f'{value:,}' if value < 10**10 else f'{value:.1e}'
