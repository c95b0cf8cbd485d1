"""These questions ask what the database shows of the installation."""

from __future__ import annotations

import collections
import os

from oslo_config import cfg

from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import status_view
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.config import files
from neutron_consistency.db import clock
from neutron_consistency.db import connecting
from neutron_consistency.db.neutron import allocation_pools
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own import hosts
from neutron_consistency.db.own import port_history
from neutron_consistency.db.own import scans
from neutron_consistency.db.own import schema
from neutron_consistency.doctor import answers
from neutron_consistency.doctor.answers import Answer

DATABASE_REMEDY = (
    'Check that the database is up, and that [database] connection is the '
    'one that Neutron uses.'
)
# From this many addresses in a subnet, our IPAM driver is clearly faster.
LARGE_SUBNET = 1000


def database(installation: answers.Installation) -> Answer:
    with installation.cloud.db.read() as db:
        db.execute(sql.select(t.ports.c.id).limit(1)).first()
        return Answer(answers.YES, f'Connected to {connecting.describe(db)}.')


def tables(installation: answers.Installation) -> Answer:
    state = installation.cloud.db.ask(schema.state)
    if state == schema.CURRENT:
        return Answer(answers.YES, 'They are up to date.')
    detail = f'The tables of neutron-consistency are {state}.'
    return Answer(answers.NO, detail, 'Run:', exceptions.MIGRATE)


def plugin_config(installation: answers.Installation) -> Answer:
    """Compare our configuration files with those of the running plugin."""
    conf = installation.cloud.conf
    with installation.cloud.db.read() as db:
        schema.require(db)
        rows = [row for row in hosts.known(db) if row.config_files]
    if not rows:
        return Answer(answers.NOTE, 'No host has said which files it reads.')
    here = [row for row in rows if row.name == conf.host]
    theirs = sorted({path for r in here or rows for path in r.config_files})
    ours = set(map(os.path.realpath, files.loaded(conf)))
    unread = [path for path in theirs if os.path.realpath(path) not in ours]
    if not unread:
        return Answer(answers.YES, 'This command has read all of its files.')
    detail = f'The plugin has read {", ".join(unread)}. This command has not.'
    if any(_may_set_our_options(conf, path) for path in unread):
        # On another host, our files may be copies under other names.
        is_fault = here or any(map(os.path.exists, unread))
        return Answer(
            answers.NO if is_fault else answers.NOTE,
            f'{detail} So it may repair what the plugin would not.',
            'Give the command every file with --config-file. If one has been '
            'removed, restart Neutron.',
        )
    return Answer(answers.NOTE, f'{detail} It needs none of those sections.')


def _may_set_our_options(conf: cfg.ConfigOpts, path: str) -> bool:
    try:
        sections = {name.lower() for name in files.sections([path])}
    except (OSError, ValueError, cfg.ParseError):
        return True
    ours = {name.lower() for name in ('DEFAULT', *conf)}
    return not sections.isdisjoint(ours)


def scanning(installation: answers.Installation) -> Answer:
    interval = installation.cloud.conf.consistency.scan_interval
    with installation.cloud.db.read() as db:
        schema.require(db)
        rows = [row for row in scans.by_check(db).values() if row.scanned_at]
        now = clock.now(db)
    worker = (
        "Run Neutron's periodic workers (neutron-periodic-workers, if your "
        'release has it)'
        if interval
        else 'Set [consistency] scan_interval above 0'
    )
    start = (
        f'{worker}, or run from a timer:',
        installation.command_line('scan'),
    )
    if not rows:
        return Answer(answers.NO, 'Nothing has scanned yet.', *start)
    last = max(rows, key=lambda row: row.scanned_at)
    age = now - last.scanned_at
    detail = f'The last scan was {text.span(age)} ago, by {last.scanned_by}.'
    if age > status_view.longest_pause(interval):
        return Answer(answers.NO, detail, *start)
    if failed := [r.check_name for r in rows if r.outcome == constants.FAILED]:
        return Answer(
            answers.NO,
            f'{detail} It could not check {text.listed(failed, 3)}.',
            'See why with:',
            installation.command_line('status'),
        )
    if braked := sum(row.braked for row in rows):
        return Answer(
            answers.NO,
            f'{detail} The brake refused {braked} repairs.',
            'Review them, and then repair them with a higher --limit:',
            installation.command_line('repair'),
        )
    return Answer(answers.YES, detail)


def guards(installation: answers.Installation) -> Answer:
    with installation.cloud.db.read() as db:
        schema.require(db)
        rows, now = hosts.known(db), clock.now(db)
    if not rows:
        interval = installation.cloud.conf.consistency.scan_interval
        when = f'within {interval} s' if interval else 'at its next start'
        return Answer(
            answers.NO,
            'No host has said that it runs the guards.',
            'A Neutron that started with the plugin before the tables existed '
            f'needs no restart: its guards run, and it says so {when}. '
            'Restart only one that started without the plugin.',
        )
    alike = collections.defaultdict(list)
    for row in rows:
        seen = f'{row.name} (seen {text.span(now - row.last_seen_at)} ago)'
        alike[row.version, ', '.join(row.summary())].append(seen)
    detail = ' '.join(
        f'{text.listed(names, 6)}: version {version}, {its or "no guard"}.'
        for (version, its), names in alike.items()
    )
    if any(not each.reason.is_harmless for r in rows for each in r.skipped):
        return Answer(
            answers.NO,
            detail,
            "Upgrade neutron-consistency: a guard does not fit that host's "
            'Neutron. Its log has more, after "neutron-consistency".',
        )
    if not all(row.guards for row in rows):
        return Answer(
            answers.NO,
            detail,
            'On a host without guards, check the guard_ options of '
            '[consistency].',
        )
    if len(alike) > 1:
        return Answer(
            answers.NOTE,
            detail,
            'The hosts differ. Give those that are still in use the same '
            'version and options.',
        )
    return Answer(answers.YES, detail)


def nova_ports(installation: answers.Installation) -> Answer:
    options = installation.cloud.conf.consistency
    if not options.record_port_history:
        return Answer(
            answers.NOTE,
            "record_port_history is off, so servers' ports need approval.",
        )
    with installation.cloud.db.read() as db:
        schema.require(db)
        recognised = port_history.recognises_nova(db)
    if recognised is None:
        return Answer(answers.NOTE, "No server's port has been recorded yet.")
    if recognised:
        return Answer(answers.YES, 'Ports that Nova makes are recognised.')
    return Answer(
        answers.NO,
        "Servers' ports are recorded, but none as Nova's. nova_users is: "
        f'{", ".join(options.nova_users) or "empty"}.',
        'Set [consistency] nova_users to the users of [neutron] and '
        '[service_user] in nova.conf, and restart Neutron.',
    )


def ipam_driver(installation: answers.Installation) -> Answer:
    conf = installation.cloud.conf
    if not deployment.has_stock_ipam(conf):
        return Answer(answers.YES, f'It is {conf.ipam_driver}.')
    subnets = allocation_pools.capacities(installation.cloud.db)
    largest = max(subnets, key=lambda subnet: subnet.held, default=None)
    if not largest or largest.held < LARGE_SUBNET:
        return Answer(
            answers.YES, "It is Neutron's own, which suits subnets this small."
        )
    return Answer(
        answers.NOTE,
        f'Ports have {largest.held} addresses in '
        f'{text.named("subnet", largest.id, largest.name)}. '
        "Neutron's own driver gets slower with each.",
        'For faster port creates, set [DEFAULT] ipam_driver = consistency. '
        'Set it back before you remove the package.',
    )
