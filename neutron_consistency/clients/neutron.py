"""We change a port only through Neutron's API.

Drivers and agents must hear of the change. Calling ML2 ourselves will not do:
outside an API worker, under OVN, delete_port leaves the OVN port and hangs.
"""

from __future__ import annotations

import re
from typing import Any, Dict
from urllib import parse
import uuid

from neutron_consistency.clients import rest
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.config import options

# This is a resource as Neutron's API shows or takes it.
Resource = Dict[str, Any]


class Neutron(rest.Authority):
    """If a call raises Changed or Refused, nothing was done."""

    service = 'Neutron'
    service_type = 'network'
    group = options.NEUTRON_GROUP

    def require_configuration(self) -> None:
        if not self.is_configured:
            raise exceptions.Refused(
                "Ports are changed through Neutron's API. Give it an admin's "
                f'credentials in [{self.group}] (auth_type, auth_url, '
                'username and so on).'
            )
        self._connected()

    def prove_privilege(self) -> None:
        """List all projects' quotas, which only an admin may do."""
        self.require_configuration()
        self._body(self._get('/v2.0/quotas'), 'quotas')

    def show(self, kind: str, id: str) -> Resource:
        return self._body(self._call('GET', f'{kind}s/{id}'), kind)

    def find(self, kind: str, filters: dict[str, str]) -> list[Resource]:
        path = f'{kind}s?{parse.urlencode(filters)}'
        return self._body(self._call('GET', path), f'{kind}s')

    def create(self, kind: str, values: Resource) -> Resource:
        return self._body(self._call('POST', f'{kind}s', {kind: values}), kind)

    def update(
        self, kind: str, id: str, revision: int | None, values: Resource
    ) -> Resource:
        response = self._call('PUT', f'{kind}s/{id}', {kind: values}, revision)
        return self._body(response, kind)

    def tag(self, kind: str, id: str, tags: list[str]) -> None:
        self._call('PUT', f'{kind}s/{id}/tags', {'tags': tags})

    def delete(self, kind: str, id: str, revision: int) -> None:
        response = self._call('DELETE', f'{kind}s/{id}', None, revision)
        if (status := response.status_code) != 204:
            raise self._not_the_service(f'a delete with {status}, not 204')

    def _call(
        self,
        method: str,
        path: str,
        body: Resource | None = None,
        revision: int | None = None,
    ) -> rest.Response:
        self.require_configuration()
        request_id = constants.OUR_REQUEST + str(uuid.uuid4())[8:]
        headers = {'X-OpenStack-Request-ID': request_id}
        if revision is not None:
            headers['If-Match'] = f'revision_number={revision}'
        response = self._request(
            method, f'/v2.0/{path}', json=body, headers=headers
        )
        if response.status_code == 412:
            raise exceptions.Changed('It has changed since it was found.')
        if response.status_code >= 500:
            raise exceptions.Unknown(self._complaint(response))
        if response.status_code in (403, 404):  # Policy can cause either.
            raise exceptions.Refused(
                f'{self._complaint(response)} If it exists, the user of '
                f'[{self.group}] needs the admin role, and for a binding '
                'profile the service role too.'
            )
        if response.status_code >= 300:
            raise exceptions.Refused(self._complaint(response))
        return response

    def _endpoint_options(self) -> dict[str, Any]:
        url = self._conf[self.group].endpoint_override or ''
        root = re.sub(r'(/v2\.0)?/*$', '', url, count=1)
        return {
            **super()._endpoint_options(),
            'endpoint_override': root or None,
        }
