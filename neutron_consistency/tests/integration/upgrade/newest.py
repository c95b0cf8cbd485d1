"""The newest Neutron, beside the old one that this suite runs in."""

import os
import pathlib
import subprocess
import tempfile

from neutron_consistency.db.neutron import migrations
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import venvs


def _venv():
    name = f'neutron-{migrations.ALL[-1].release}'
    return venvs.pinned(name, also=['postgresql'])


def upgrade(database, revision='heads'):
    """Return the traceback, or None if it went through."""
    env = process.environment()
    # Without bytecode, every run would compile all that it imports.
    env.pop('PYTHONDONTWRITEBYTECODE', None)
    with tempfile.TemporaryDirectory() as directory:
        config = process.write_ini(
            pathlib.Path(directory, 'neutron.conf'),
            {'database': {'connection': database.url}},
        )
        done = subprocess.run(
            [
                _venv() / 'bin' / 'neutron-db-manage',
                *(f'--config-file={config}', '--subproject=neutron'),
                *('upgrade', revision),
            ],
            capture_output=True,
            text=True,
            env=env,
        )
    return done.stdout + done.stderr if done.returncode else None


class Neutron(neutron.Neutron):
    is_wsgi = True

    def configure(self):
        super().configure()
        # Our package, which has the fault driver, is not installed there.
        self.env['PYTHONPATH'] += f'{os.pathsep}{venvs.ROOT}'

    @property
    def prefix(self):
        return _venv()
