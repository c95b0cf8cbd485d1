"""The installed neutron-consistency command."""

import io
import json
import logging
import subprocess
import tempfile
import warnings

import fixtures

from neutron_consistency.cmd import main
from neutron_consistency.tests.servers import process


class Result:
    def __init__(self, done):
        self.code = done.returncode
        self.out, self.err = done.stdout, done.stderr

    @property
    def json(self):
        return json.loads(self.out)

    def __repr__(self):
        return f'exit {self.code}\n{self.out[-3000:]}\n{self.err[-3000:]}'


class Cli:
    """:param config: {section: {option: value}}, over the server's own."""

    def __init__(self, cloud, config=None, env=None):
        self.cloud, self.env = cloud, env
        self.files = [cloud.config_file]
        if config:
            directory = tempfile.mkdtemp(dir=cloud.dir)
            path = cloud.dir / directory / 'override.conf'
            self.files.append(process.write_ini(path, config))

    def argv(self, *arguments):
        files = [f'--config-file={path}' for path in self.files]
        command = process.program('neutron-consistency')
        return [command, *files, *map(str, arguments)]

    def run(self, *arguments):
        done = subprocess.run(
            self.argv(*arguments),
            capture_output=True,
            text=True,
            env=self.env or process.environment(),
            timeout=600,
        )
        result = Result(done)
        if 'Traceback' in result.err:
            raise AssertionError(result)
        return result

    def json(self, *arguments, codes=(0, 3)):
        """The output of a command that must exit with one of the codes."""
        result = self.run(*arguments, '-f', 'json')
        if result.code not in codes:
            raise AssertionError(result)
        return result.json

    def findings(self, *filters):
        return self.json('check', *filters)

    def repair_now(self, *arguments, codes=(0, 3)):
        now = ('--apply', '--grace-period=0')
        return self.json('repair', *now, *arguments, codes=codes)


class InProcess(Cli):
    """The same command without the second that its imports take."""

    columns = process.UNWRAPPED

    def run(self, *arguments):
        out, err = io.StringIO(), io.StringIO()
        root = logging.getLogger()
        handlers, level = list(root.handlers), root.level
        ours = logging.getLogger('neutron_consistency')
        our_level = ours.level
        app = main.App(stdout=out, stderr=err)
        try:
            width = fixtures.EnvironmentVariable('COLUMNS', str(self.columns))
            with warnings.catch_warnings(), width:
                code = app.run(self.argv(*arguments)[1:])
        finally:
            root.handlers = handlers
            root.setLevel(level)
            ours.setLevel(our_level)
        return Result(
            subprocess.CompletedProcess(
                [], code, out.getvalue(), err.getvalue()
            )
        )
