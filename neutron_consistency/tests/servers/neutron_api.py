"""The requests that tests send to a Neutron."""

from neutron_consistency.tests.servers import http

PROJECT = 'a' * 32


class Requests:
    """A mixin for a server that has an `endpoint` and `headers`."""

    def api(self, method, path, body=None, headers=None, timeout=300):
        return http.request(
            method,
            f'{self.endpoint}/v2.0/{path}',
            body,
            {**self.headers, **(headers or {})},
            timeout,
        )

    def expect(self, status, method, path, body=None):
        response = self.api(method, path, body)
        if response.status != status:
            raise AssertionError(f'{method} {path}: {response[:2]}')
        return response.body

    def create(self, kind, **attributes):
        body = {kind: {'project_id': PROJECT, **attributes}}
        return self.expect(201, 'POST', f'{kind}s', body)[kind]

    def show(self, kind, id):
        """The resource, or None if it does not exist."""
        response = self.api('GET', f'{kind}s/{id}')
        return None if response.status == 404 else response.body[kind]

    def update(self, kind, id, **attributes):
        path = f'{kind}s/{id}'
        return self.expect(200, 'PUT', path, {kind: attributes})[kind]

    def delete(self, kind, id):
        """Return the HTTP status."""
        return self.api('DELETE', f'{kind}s/{id}').status

    def network(self, cidr='10.0.0.0/24', **subnet):
        """Return the ids of a new network and its subnet."""
        network_id = self.create('network')['id']
        return network_id, self.subnet(network_id, cidr, **subnet)

    def subnet(self, network_id, cidr, **attributes):
        return self.create(
            'subnet',
            network_id=network_id,
            cidr=cidr,
            ip_version=6 if ':' in cidr else 4,
            **attributes,
        )['id']

    def two_segments(self, **attributes):
        """Return the ids of a VLAN network and its second segment."""
        provider = {
            'provider:network_type': 'vlan',
            'provider:physical_network': 'physnet1',
        }
        network_id = self.create('network', **provider, **attributes)['id']
        segment = self.create(
            'segment',
            network_id=network_id,
            network_type='vlan',
            physical_network='physnet0',
        )
        return network_id, segment['id']

    def bulk(self, network_id, *ports, timeout=300):
        common = {'network_id': network_id, 'project_id': PROJECT}
        body = {'ports': [{**common, **port} for port in ports]}
        return self.api('POST', 'ports', body, timeout=timeout)

    def ports(self, network_id):
        path = f'ports?network_id={network_id}'
        return self.expect(200, 'GET', path)['ports']
