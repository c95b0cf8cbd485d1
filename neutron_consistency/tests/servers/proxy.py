"""A proxy in front of Neutron, that may answer a request itself."""

# Once eventlet.wsgi is imported, `from http import server` is a green copy.
from http.server import BaseHTTPRequestHandler
from http.server import ThreadingHTTPServer
import json
import threading

import fixtures

from neutron_consistency.tests.servers import http


class Proxy(fixtures.Fixture):
    """`answers` maps a method to a status; `forwards` sends it on as well."""

    def __init__(self, cloud):
        super().__init__()
        self.target, self.answers, self.forwards = cloud.endpoint, {}, False

    def _setUp(self):
        listener = ThreadingHTTPServer(('127.0.0.1', 0), _Handler)
        listener.proxy = self
        threading.Thread(target=listener.serve_forever, args=[0.01]).start()
        self.addCleanup(listener.server_close)
        self.addCleanup(listener.shutdown)
        self.endpoint = f'http://127.0.0.1:{listener.server_port}'


class _Handler(BaseHTTPRequestHandler):
    def answer(self):
        proxy = self.server.proxy
        body = self.rfile.read(int(self.headers.get('Content-Length', 0)))
        status, page = proxy.answers.get(self.command), '<html></html>'
        if not status or proxy.forwards:
            url = proxy.target + self.path
            real = http.request(self.command, url, body or None, self.headers)
        if not status:
            status, page = real.status, json.dumps(real.body)
        self.send_response(status)
        self.end_headers()
        if status != 204:
            self.wfile.write(page.encode())

    do_GET = do_POST = do_PUT = do_DELETE = answer

    def log_message(self, *arguments):
        pass
