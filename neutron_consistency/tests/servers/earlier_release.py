"""The code of an earlier release, from this checkout's history."""

import os

from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import venvs

# Each of these commits wrote a version of the stored formats.
FORMAT_1, FORMAT_3 = 'e7b417b', '2e41c3c'


class Release(process.Server):
    def __init__(self, commit):
        super().__init__()
        self._commit = commit

    def start(self):
        archive = self.dir / 'code.tar'
        process.run(
            *(process.program('git'), 'archive', '-o', archive),
            *(self._commit, 'neutron_consistency'),
            cwd=venvs.ROOT,
        )
        process.run('tar', '-xf', archive, cwd=self.dir)
        path = filter(None, [str(self.dir), os.getenv('PYTHONPATH')])
        self.env = process.environment(PYTHONPATH=os.pathsep.join(path))

    def migrate(self, cloud):
        process.run(
            process.program('neutron-db-manage'),
            f'--config-file={cloud.config_file}',
            *('--subproject', 'neutron-consistency', 'upgrade', 'heads'),
            env=self.env,
        )

    def cli(self, cloud, config=None):
        return cli.Cli(cloud, config, self.env)
