"""A stand-in for Keystone's API, for sizes and releases that we cannot run."""

# Once eventlet.wsgi is imported, `from http import server` is a green copy.
from http.server import BaseHTTPRequestHandler
from http.server import ThreadingHTTPServer
import json
import threading
from urllib import parse

import fixtures

_TOKEN = {'expires_at': '2999-01-01T00:00:00Z', 'project': {'id': 'service'}}


class Keystone(fixtures.Fixture):
    """`projects` maps ids to names; `requests` has the path of each request.

    With a `list_limit` it is an old release, which has no next page.
    """

    def __init__(self):
        super().__init__()
        self.projects, self.requests, self.list_limit = {}, [], None

    def _setUp(self):
        listener = ThreadingHTTPServer(('127.0.0.1', 0), _Handler)
        listener.keystone = self
        threading.Thread(target=listener.serve_forever, args=[0.01]).start()
        self.addCleanup(listener.server_close)
        self.addCleanup(listener.shutdown)
        self.options = {
            'auth_type': 'v3password',
            'auth_url': f'http://127.0.0.1:{listener.server_port}/v3',
            'user_id': 'neutron',
            'password': 'password',
            'project_id': 'service',
        }

    def answer(self, path, query):
        self.requests.append(path)
        if path == '/v3/auth/tokens':
            return 201, {'token': {**_TOKEN, 'methods': ['password']}}
        if path == '/v3/projects':
            return self.page(query)
        return self.show(path.rpartition('/')[2])

    def page(self, query):
        found = [
            {'id': id, 'name': name}
            for id, name in sorted(self.projects.items())
            if id > query.get('marker', '') and query.get('name', name) == name
        ]
        limit = self.list_limit or int(query['limit'])
        is_cut = len(found) >= limit
        has_next = is_cut and not self.list_limit
        return 200, {
            'projects': found[:limit],
            'truncated': is_cut,
            'links': {'next': 'more' if has_next else None},
        }

    def show(self, id):
        if id in self.projects:
            return 200, {'project': {'id': id, 'name': self.projects[id]}}
        return 404, {'error': {'message': f'Could not find project: {id}.'}}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get('Content-Length', 0)))
        url = parse.urlsplit(self.path)
        query = dict(parse.parse_qsl(url.query))
        status, body = self.server.keystone.answer(url.path, query)
        self.send_response(status)
        self.send_header('X-Subject-Token', 'token')
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    do_POST = do_GET

    def log_message(self, *arguments):
        pass
