"""A stand-in for Nova's API, for sizes and failures that a real one lacks."""

# Once eventlet.wsgi is imported, `from http import server` is a green copy.
from http.server import BaseHTTPRequestHandler
from http.server import ThreadingHTTPServer
import json
import threading
from urllib import parse

import fixtures

NOT_FOUND = 404, {'itemNotFound': {'code': 404, 'message': 'Not found.'}}
FORBIDDEN = 403, {'forbidden': {'code': 403, 'message': 'Not you.'}}


class Nova(fixtures.Fixture):
    """Lists the ids in `running` and `deleted`, and shows the first.

    `requests` has the path of each request. A test breaks an answer by
    replacing the method that gives it; one that returns None says nothing.
    """

    def __init__(self, page_size=1000):
        super().__init__()
        self.page_size = page_size
        self.running, self.deleted, self.requests = [], set(), []
        # Of every running server.
        self.project_id, self.build_hosts, self.macs = 'project', [], []
        self.state, self.migrations = {}, []

    def _setUp(self):
        listener = ThreadingHTTPServer(('127.0.0.1', 0), _Handler)
        listener.nova = self
        threading.Thread(target=listener.serve_forever, args=[0.01]).start()
        self.addCleanup(listener.server_close)
        self.addCleanup(listener.shutdown)
        endpoint = f'http://127.0.0.1:{listener.server_port}/v2.1'
        self.options = {'auth_type': 'none', 'endpoint': endpoint}

    def answer(self, path, query):
        self.requests.append(path)
        if path == '/os-services':
            return self.services()
        if path == '/servers':
            limit = int(query.get('limit', self.page_size))
            return self.page(query.get('marker'), limit)
        if path == '/servers/detail' and 'uuid' in query:
            return self.deleted_list(query['uuid'])
        if path == '/servers/detail':
            limit = min(int(query['limit']), self.page_size)
            return self.details(query.get('marker'), limit)
        if path == '/os-migrations':
            return 200, {
                'migrations': [{'status': s} for s in self.migrations]
            }
        if path.endswith('/os-instance-actions'):
            actions = [{'action': 'create', 'request_id': 'req-boot'}]
            return 200, {'instanceActions': actions}
        if path.endswith('/req-boot'):
            events = [{'host': host} for host in self.build_hosts]
            return 200, {'instanceAction': {'events': events}}
        return self.show(path.rpartition('/')[2])

    def services(self):
        return 200, {'services': [{'host': 'node', 'status': 'enabled'}]}

    def page(self, marker, limit):
        start = self.running.index(marker) + 1 if marker else 0
        ids = self.running[start : start + limit]
        links = [{'rel': 'next'}] if len(ids) == limit else []
        servers = [{'id': id} for id in ids]
        return 200, {'servers': servers, 'servers_links': links}

    def deleted_list(self, id):
        found = [
            {'id': id, 'status': 'DELETED', 'OS-EXT-STS:vm_state': 'deleted'}
        ]
        return 200, {'servers': found if id in self.deleted else []}

    def show(self, id):
        if id not in self.running:
            return NOT_FOUND
        return 200, {'server': self.server(id)}

    def details(self, marker, limit):
        status, body = self.page(marker, limit)
        servers = [self.server(each['id']) for each in body['servers']]
        return status, {**body, 'servers': servers}

    def server(self, id):
        return {
            'id': id,
            'tenant_id': self.project_id,
            'status': 'ACTIVE',
            'addresses': {
                'net': [{'OS-EXT-IPS-MAC:mac_addr': m} for m in self.macs]
            },
            'OS-EXT-SRV-ATTR:host': 'node',
            'OS-EXT-STS:task_state': None,
            **self.state,
        }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        url = parse.urlsplit(self.path[len('/v2.1') :])
        query = dict(parse.parse_qsl(url.query))
        answer = self.server.nova.answer(url.path, query)
        if not answer:
            self.rfile.read()  # until the client gives up
            return
        self.send_response(answer[0])
        self.end_headers()
        self.wfile.write(json.dumps(answer[1]).encode())

    def log_message(self, *arguments):
        pass
