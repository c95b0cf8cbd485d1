"""The code of the first release, from this checkout's history."""

import os

from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import venvs

COMMIT = 'e7b417b'


class FirstRelease(process.Server):
    def start(self):
        archive = self.dir / 'code.tar'
        process.run(
            *(process.program('git'), 'archive', '-o', archive),
            *(COMMIT, 'neutron_consistency'),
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
