"""Our part of `neutron-status upgrade check`. At worst, it warns.

neutron-status catches no error of a check: one would cost Neutron's results.
"""

from __future__ import annotations

import collections
from concurrent import futures
from typing import Callable

from oslo_config import cfg
from oslo_upgradecheck import upgradecheck

from neutron_consistency.common import constants
from neutron_consistency.common import deadline
from neutron_consistency.common import exceptions
from neutron_consistency.common import text

_SECONDS = 120
_SEE = 'See them with: neutron-consistency check'


class Checks:
    def get_checks(
        self,
    ) -> list[tuple[str, Callable[[object], upgradecheck.Result]]]:
        return [('Consistency findings', _check)]


def _check(checker: object) -> upgradecheck.Result:
    try:
        warning = deadline.start(_warning).result(_SECONDS)
    except futures.TimeoutError:
        warning = f'The checks did not end within {_SECONDS} s. {_SEE}'
    except exceptions.ConsistencyError as error:
        warning = f'Could not look for findings. {error}'
    except (Exception, SystemExit) as error:  # its text could hold a secret
        warning = (
            f'Could not look for findings: {type(error).__name__}. Run: '
            'neutron-consistency doctor'
        )
    if warning:
        warning = text.shareable(warning)
        return upgradecheck.Result(upgradecheck.Code.WARNING, warning)
    return upgradecheck.Result(upgradecheck.Code.SUCCESS, 'Nothing found.')


def _warning() -> str:
    """Runs the checks that need no other service, which may be down now.

    For the others, what the last scan stored counts.
    """
    # Imported here, where a failure is a warning.
    from neutron_consistency.checks.engine import registry
    from neutron_consistency.clients.cloud import Cloud
    from neutron_consistency.cmd import config
    from neutron_consistency.db.own import findings as store
    from neutron_consistency.db.own import schema
    from neutron_consistency.reconciler import scanning

    # The same files, read apart: our twins would clash with Neutron's options.
    arguments = [f'--config-file={path}' for path in cfg.CONF.config_file]
    arguments += [f'--config-dir={path}' for path in cfg.CONF.config_dirs]
    cloud = Cloud(config.load(arguments))
    checks = registry.all_checks()
    local = [name for name, check in checks.items() if not check.asks]
    scanner = scanning.Scanner(cloud)
    counts = collections.Counter(
        each.finding.check
        for each in scanner.sightings(scanning.Selection(local))
        if not each.record.is_dismissed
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
    return '. '.join(part.rstrip('.') for part in parts)
