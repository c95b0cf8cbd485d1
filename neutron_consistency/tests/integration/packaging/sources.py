"""The working tree, in each form that an operator installs from."""

import os
import shutil
import subprocess

from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import venvs


def interpreter(version):
    """The first pythonVERSION on PATH that runs: a pyenv shim may not."""
    for directory in os.get_exec_path():
        path = shutil.which(f'python{version}', path=directory)
        if path and _runs(path):
            return path
    raise RuntimeError(f'no python{version} on PATH runs')


def _runs(python):
    done = subprocess.run([python, '-c', ''], capture_output=True)
    return done.returncode == 0


class Sources(process.Server):
    """`wheel`, `git_url` and `tarball` are arguments for pip."""

    def start(self):
        self._commit_working_tree()
        self.files = self._git('ls-files').splitlines()
        self.git_url = f'git+file://{self.dir}/repository'

        self.tarball = self.dir / 'source.tar.gz'
        self._git('archive', '--prefix=source/', '-o', self.tarball, 'HEAD')

        # As `python -m build` does, this goes by way of an sdist.
        tree = self.dir / 'tree'
        process.run('git', 'clone', self.dir / 'repository', tree)
        process.run(process.program('uv'), 'build', cwd=tree)
        [self.wheel] = tree.glob('dist/*.whl')

    def _commit_working_tree(self):
        """To a scratch repository, so that uncommitted changes count."""
        process.run('git', 'init', '--bare', self.dir / 'repository')
        self._git('add', '--all')
        self._git('commit', '--message=Snapshot', '--no-gpg-sign')

    def _git(self, *arguments):
        return process.run(
            process.program('git'),
            f'--git-dir={self.dir}/repository',
            f'--work-tree={venvs.ROOT}',
            *('-c', 'user.name=Test', '-c', 'user.email=test@example.org'),
            *arguments,
            cwd=venvs.ROOT,
        )
