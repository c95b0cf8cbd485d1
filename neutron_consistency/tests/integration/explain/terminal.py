"""Runs the printed commands in a shell, as an admin who pastes them would."""

import json
import os
import pathlib
import shlex
import subprocess

from neutron_consistency.tests.integration.explain import services
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import venvs

# The client takes seconds to start. So the shell's `openstack` passes its
# arguments to one that keeps running, through two inherited pipes.
_OPENSTACK = """\
#!{python} -S
import json, sys
for target in ({requests}, {history!r}):
    with open(target, 'a') as file:
        print(json.dumps(sys.argv[1:]), file=file)
code, out, err = json.loads(open({answers}).readline())
sys.stdout.write(out)
sys.stderr.write(err)
sys.exit(code)
"""


class Terminal(process.Server):
    def __init__(self, cloud):
        super().__init__()
        self.cloud = cloud

    def start(self):
        self.services = self.useFixture(services.Services(self.cloud))
        programs = venvs.pinned('client') / 'bin'
        self._env = process.environment(
            HOME=str(self.dir),
            PATH=os.pathsep.join([str(self.dir), str(programs), os.defpath]),
            PYTHONPATH='',
            **{'OS_AUTH_TYPE': 'none', **self.endpoints()},
        )
        loop = pathlib.Path(__file__).with_name('client_loop.py')
        client = subprocess.Popen(
            [programs / 'python', loop],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=self._env,
            cwd=self.dir,
        )
        self.addCleanup(client.communicate)
        self._pipes = (client.stdin.fileno(), client.stdout.fileno())
        self._history = self.dir / 'history'
        self._history.touch()
        script = self.dir / 'openstack'
        script.write_text(
            _OPENSTACK.format(
                python=programs / 'python',
                requests=self._pipes[0],
                answers=self._pipes[1],
                history=str(self._history),
            )
        )
        script.chmod(0o700)

    def endpoints(self):
        return {
            'OS_ENDPOINT': self.cloud.endpoint,
            **self.services.environment,
        }

    def run(self, line):
        """:raises AssertionError: if the line fails."""
        program, *arguments = shlex.split(line, comments=True)
        if program == 'neutron-consistency':
            result = cli.InProcess(self.cloud).run(*arguments)
            # A repair that Neutron's task completes.
            is_pending = result.code == 3 and '1 pending.' in result.err
            code, output = 0 if is_pending else result.code, result
        else:
            if program != 'openstack':
                with self._history.open('a') as history:
                    print(json.dumps([line]), file=history)
            done = subprocess.run(
                ['bash', '-c', line],
                capture_output=True,
                text=True,
                env=self._env,
                cwd=self.dir,
                pass_fds=self._pipes,
            )
            code, output = done.returncode, done.stderr
        if code:
            raise AssertionError(f'{line} exited with {code}: {output}')

    def take_history(self):
        """What has run since the last call, without the word `openstack`."""
        lines = self._history.read_text().splitlines()
        self._history.write_text('')
        return [' '.join(json.loads(line)) for line in lines]
