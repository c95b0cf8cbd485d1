"""Databases with the installed Neutron's schema."""

import hashlib
from importlib import metadata
import pathlib
import tempfile

from neutron_consistency.db import migration
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import venvs

VERSION = metadata.version('neutron')
RELEASE = tuple(int(part) for part in VERSION.split('.')[:3])
# Whether a bulk reserves addresses before the ports' transaction begins.
SPLITS_BULK = RELEASE >= (18, 2)

_MIGRATIONS = pathlib.Path(migration.__file__).parent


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
    _fill(database, migrate)
    return database


def _fill(database, migrate):
    """Migrations take long, so their result is kept."""
    kind = database.server.KIND
    ours = _digest_of_our_migrations() if migrate else 'stock'
    dump = venvs.kept(f'neutron-{VERSION}-{kind}-{ours}.sql')
    if dump.exists():
        database.sql(dump.read_text())
        return
    if migrate:
        _fill(database, migrate=False)
        db_manage(database, 'upgrade', 'heads')
    else:
        db_manage(database, '--subproject', 'neutron', 'upgrade', 'heads')
    partial = dump.with_suffix(f'.{database.name}')
    partial.write_text(database.dump())
    partial.replace(dump)


def _digest_of_our_migrations():
    sources = (path.read_bytes() for path in sorted(_MIGRATIONS.rglob('*.py')))
    return hashlib.sha256(b''.join(sources)).hexdigest()[:8]
