"""Stand-ins for other services: what their clients ask of them.

Each changes Neutron's ports as the real service does.
"""

from http.server import BaseHTTPRequestHandler
from http.server import ThreadingHTTPServer
import json
import re
import threading
from urllib import parse

import fixtures


class Services(fixtures.Fixture):
    def __init__(self, cloud):
        super().__init__()
        self.cloud = cloud
        self.reset()

    def reset(self):
        # By id: the port of the VIP, and the ports that Octavia created.
        self.balancers = {}
        # By id: its port.
        self.share_servers = {}
        # Requests with these methods get HTTP 500.
        self.failing = ()

    def _setUp(self):
        server = ThreadingHTTPServer(('127.0.0.1', 0), _Handler)
        server.services = self
        threading.Thread(target=server.serve_forever, daemon=True).start()
        self.addCleanup(server.server_close)
        self.addCleanup(server.shutdown)
        self.url = f'http://127.0.0.1:{server.server_port}'
        self.environment = {
            'OS_COMPUTE_ENDPOINT_OVERRIDE': f'{self.url}/nova/v2.1',
            'OS_LOAD_BALANCER_ENDPOINT_OVERRIDE': f'{self.url}/octavia',
            'OS_SHARED_FILE_SYSTEM_ENDPOINT_OVERRIDE': f'{self.url}/manila/v2',
        }

    def keystone(self, method, path, query):
        id = path.rpartition('/')[2]
        if '/projects/' not in path:
            links = [{'rel': 'self', 'href': f'{self.url}/keystone/v3'}]
            version = {'id': 'v3.14', 'status': 'stable', 'links': links}
            return 200, {'version': version}
        return 200, {'project': {'id': id, 'name': id}}

    def nova(self, method, path, query):
        if method == 'DELETE':
            *_, server_id, _, port_id = path.split('/')
            if self.cloud.show('port', port_id)['device_id'] != server_id:
                return 404, {}
            unbound = {'device_owner': '', 'binding:host_id': ''}
            self.cloud.update('port', port_id, device_id='', **unbound)
            return 202, {}
        if '/servers/' in path:
            return 200, {'server': {'id': path.rpartition('/')[2]}}
        links = [{'rel': 'self', 'href': f'{self.url}/nova/v2.1'}]
        version = {'id': 'v2.1', 'status': 'CURRENT', 'links': links}
        return 200, {'version': version}

    def octavia(self, method, path, query):
        id = path.rpartition('/')[2]
        if method == 'DELETE':
            for port_id in self.balancers.pop(id)[1]:
                self.cloud.delete('port', port_id)
            return 204, None
        if id != 'loadbalancers':
            return (200, {'id': id}) if id in self.balancers else (404, {})
        every = (
            {'id': id, 'name': '', 'vip_port_id': vip}
            for id, (vip, _) in self.balancers.items()
        )
        found = [b for b in every if query.items() <= b.items()]
        return 200, {'loadbalancers': found}

    def manila(self, method, path, query):
        id = re.search('share-servers/?(.*)', path)
        if not id:
            limits = {'min_version': '2.0', 'version': '2.70'}
            return 200, {'versions': [{'status': 'CURRENT', **limits}]}
        if not id[1]:
            return 200, {'share_servers': []}
        if id[1] not in self.share_servers:
            return 404, {}
        if method == 'DELETE':
            self.cloud.delete('port', self.share_servers.pop(id[1]))
            return 202, None
        server = {'id': id[1], 'status': 'active', 'backend_details': {}}
        return 200, {'share_server': server}


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        services, url = self.server.services, parse.urlsplit(self.path)
        # Manila's client asks for versions at the root.
        serve = getattr(services, url.path.split('/')[1] or 'manila')
        status, body = 500, {}
        if self.command not in services.failing:
            query = dict(parse.parse_qsl(url.query))
            status, body = serve(self.command, url.path, query)
        if status >= 400:
            body = {'error': {'message': 'Refused by the stand-in.'}}
        data = b'' if body is None else json.dumps(body).encode()
        self.send_response(status)
        self.send_header('Content-Type', 'application/json')
        self.send_header('Content-Length', str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    do_DELETE = do_GET

    def log_message(self, *args):
        pass
