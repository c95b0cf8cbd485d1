"""Runs the printed commands, as an admin who pastes them would."""

from http.server import BaseHTTPRequestHandler
from http.server import ThreadingHTTPServer
import json
import pathlib
import shlex
import subprocess
import threading

from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import venvs


class Terminal(process.Server):
    def __init__(self, cloud):
        super().__init__()
        self.cloud = cloud

    def start(self):
        nova = ThreadingHTTPServer(('127.0.0.1', 0), _Nova)
        nova.cloud = self.cloud
        threading.Thread(target=nova.serve_forever, daemon=True).start()
        self.addCleanup(nova.server_close)
        self.addCleanup(nova.shutdown)

        self._python = venvs.pinned('client') / 'bin' / 'python'
        self._env = process.environment(
            HOME=str(self.dir),
            PYTHONPATH='',
            OS_AUTH_TYPE='none',
            OS_ENDPOINT=self.cloud.endpoint,
            OS_COMPUTE_ENDPOINT_OVERRIDE=(
                f'http://127.0.0.1:{nova.server_port}/v2.1'
            ),
        )
        self._client = subprocess.Popen(
            [self._python, pathlib.Path(__file__).with_name('client_loop.py')],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=self._env,
            cwd=self.dir,
        )
        self.addCleanup(self._client.communicate)

    def run(self, line):
        program, *arguments = shlex.split(line)
        if program == 'python3':
            process.run(self._python, *arguments, env=self._env, cwd=self.dir)
            return
        if program == 'openstack':
            print(json.dumps(arguments), file=self._client.stdin, flush=True)
            code, output = json.loads(self._client.stdout.readline())
        else:
            output = cli.InProcess(self.cloud).run(*arguments)
            code = output.code
        if code:
            raise AssertionError(f'{line} exited with {code}: {output}')


class _Nova(BaseHTTPRequestHandler):
    """Nova's part in `server remove port`, for a port that a user made."""

    def do_GET(self):
        _, is_server, id = self.path.partition('/servers/')
        link = {'rel': 'self', 'href': f'http://{self.headers["Host"]}/v2.1'}
        version = {'id': 'v2.1', 'status': 'CURRENT', 'links': [link]}
        self._answer(
            200, {'server': {'id': id}} if is_server else {'version': version}
        )

    def do_DELETE(self):
        *_, server_id, _, port_id = self.path.split('/')
        cloud = self.server.cloud
        if cloud.show('port', port_id)['device_id'] != server_id:
            self._answer(404, {})
            return
        unbound = {'device_id': '', 'device_owner': '', 'binding:host_id': ''}
        cloud.update('port', port_id, **unbound)
        self._answer(202, {})

    def _answer(self, status, body):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header('Content-Type', 'application/json')
        self.send_header('Content-Length', str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *args):
        pass
