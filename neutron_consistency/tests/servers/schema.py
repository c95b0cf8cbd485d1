"""Databases with the installed Neutron's schema."""

from importlib import metadata
import pathlib
import sys
import tempfile

from neutron_consistency.tests.servers import process

VERSION = metadata.version('neutron')
RELEASE = tuple(int(part) for part in VERSION.split('.')[:3])
# Whether a bulk reserves addresses before the ports' transaction begins.
SPLITS_BULK = RELEASE >= (18, 2)

# Neutron's migrations take long, so their result is kept in the environment.
_DUMP = pathlib.Path(sys.prefix, f'neutron-{VERSION}-schema.sql')


def db_manage(database, *arguments):
    with tempfile.TemporaryDirectory() as directory:
        config = process.write_ini(
            pathlib.Path(directory, 'neutron.conf'),
            {'database': {'connection': database.url}},
        )
        return process.run(
            process.program('neutron-db-manage'),
            '--config-file',
            config,
            *arguments,
        )


def neutron_database(server, *, migrate=True):
    """A new database; with `migrate`, our tables are in it too."""
    database = server.create_database('neutron')
    if _DUMP.exists():
        database.sql(_DUMP.read_text())
    else:
        db_manage(database, '--subproject', 'neutron', 'upgrade', 'heads')
        partial = _DUMP.with_suffix(f'.{database.name}')
        partial.write_text(database.dump())
        partial.replace(_DUMP)
    if migrate:
        db_manage(database, 'upgrade', 'heads')
    return database
