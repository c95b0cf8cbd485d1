"""These checks are part of `neutron-status upgrade check`. They only warn.

They never raise, since neutron-status would then lose Neutron's own results.
"""

from __future__ import annotations

import collections
from concurrent import futures
import functools
from typing import TYPE_CHECKING, Callable

from oslo_config import cfg
from oslo_upgradecheck import upgradecheck

from neutron_consistency.common import constants
from neutron_consistency.common import deadline
from neutron_consistency.common import exceptions
from neutron_consistency.common import text

if TYPE_CHECKING:
    from neutron_consistency.clients.cloud import Cloud

_SECONDS = 120
_SEE = 'See them with: neutron-consistency check'


class Checks:
    def get_checks(
        self,
    ) -> list[tuple[str, Callable[[object], upgradecheck.Result]]]:
        return [
            (
                'Consistency of migrations',
                functools.partial(_check, _blockers),
            ),
            ('Consistency findings', functools.partial(_check, _others)),
        ]


def _check(
    find: Callable[[Cloud], list[str]], checker: object
) -> upgradecheck.Result:
    try:
        parts = deadline.start(lambda: find(_cloud())).result(_SECONDS)
        warning = '. '.join(part.rstrip('.') for part in parts)
    except futures.TimeoutError:
        warning = f'The checks did not end within {_SECONDS} s. {_SEE}'
    except exceptions.ConsistencyError as error:
        warning = f'Could not look for findings. {error}'
    except (Exception, SystemExit) as error:  # Its text could hold a secret.
        warning = (
            f'Could not look for findings: {type(error).__name__}. Run: '
            'neutron-consistency doctor'
        )
    if warning:
        warning = text.shareable(warning)
        return upgradecheck.Result(upgradecheck.Code.WARNING, warning)
    return upgradecheck.Result(upgradecheck.Code.SUCCESS, 'Nothing found.')


def _cloud() -> Cloud:
    # Imports are inside the functions, where a failure is only a warning.
    from neutron_consistency.clients.cloud import Cloud
    from neutron_consistency.cmd import config

    # We read the files again, since our copies of Neutron's options would
    # clash with Neutron's in cfg.CONF.
    given = cfg.CONF
    if (
        given.config_file == given.default_config_files
        and not given.config_dirs
    ):
        # neutron-status then reads only a part of what the services read.
        return Cloud(config.load([]))
    arguments = [f'--config-file={path}' for path in given.config_file]
    arguments += [f'--config-dir={path}' for path in given.config_dirs]
    return Cloud(config.load(arguments))


def _blockers(cloud: Cloud) -> list[str]:
    """Return warnings about what stops a migration, dismissed or not."""
    from neutron_consistency.checks.upgrade import blocker
    from neutron_consistency.compat import sql
    from neutron_consistency.db.neutron import constraints
    from neutron_consistency.db.neutron import migrations
    from neutron_consistency.reconciler import scanning

    with cloud.db.read() as db:
        pending, is_postgresql = migrations.pending(db), sql.is_postgresql(db)
        lacking = constraints.lacking(db) or ()
    checks = blocker.all_blockers()
    parts, names = [], []
    for result in scanning.Scanner(cloud).run(
        scanning.Selection(list(checks))
    ):
        if result.verdict in (constants.FAILED, constants.SKIPPED):
            parts.append(f'{result.check} did not run: {result.note}')
        if result.findings:
            stops = checks[result.check].stops
            releases = sorted({str(m.release) for m in stops if m in lacking})
            parts.append(
                f'{len(result.findings)} {result.check} would stop the '
                f'upgrade to Neutron {" or ".join(releases)}'
            )
            names.append(result.check)
    if pending is None:
        parts.append(f'Could not judge the migrations: {migrations.NOT_KNOWN}')
    elif is_postgresql and migrations.MYSQL_ONLY in pending:
        parts.append(
            'On PostgreSQL, the upgrade to Neutron '
            f'{migrations.MYSQL_ONLY.release} fails whatever the rows'
        )
    if names:
        parts.append(f'{_SEE} --dismissed --check {",".join(names)}')
    return parts


def _others(cloud: Cloud) -> list[str]:
    """Return warnings about all other findings.

    Other services may be down now. For the checks that ask one, this counts
    what the last scan stored.
    """
    from neutron_consistency.checks.engine import registry
    from neutron_consistency.checks.upgrade import blocker
    from neutron_consistency.db.own import findings as store
    from neutron_consistency.db.own import schema
    from neutron_consistency.reconciler import scanning

    checks = dict(registry.all_checks())
    for name in blocker.all_blockers():
        del checks[name]
    local = [name for name, check in checks.items() if not check.asks]
    scanner = scanning.Scanner(cloud)
    counts = collections.Counter(
        each.check
        for each in scanner.findings(scanning.Selection(local))
        if not each.is_dismissed
    )
    with cloud.db.read() as db:
        stored = store.counts(db) if schema.is_present(db) else {}
    for (name, state), number in stored.items():
        if (
            name in checks
            and name not in local
            and state != constants.DISMISSED
        ):
            counts[name] += number

    parts = []
    if counts:
        each = ', '.join(f'{n} {name}' for name, n in counts.most_common())
        parts.append(f'{sum(counts.values())} open finding(s): {each}. {_SEE}')
    if failed := [r for r in scanner.results if r.outcome == constants.FAILED]:
        parts.insert(
            0,
            f'{len(failed)} check(s) failed. {failed[0].check}: '
            f'{failed[0].note}',
        )
    return parts
