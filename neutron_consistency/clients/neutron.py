"""Neutron's REST API: the only way in which we change a port.

Drivers and agents must hear of the change. Calling ML2 ourselves will not do:
outside an API worker, under OVN, delete_port leaves the OVN port and hangs.
"""

from __future__ import annotations

from typing import Any

from neutron_consistency import conf
from neutron_consistency import exceptions
from neutron_consistency.clients import rest


class Neutron(rest.Client):
    """If a call raises Changed or Refused, nothing was done."""

    service = 'Neutron'
    service_type = 'network'
    group = conf.NEUTRON_GROUP

    def require_configuration(self) -> None:
        if not self.is_configured:
            raise exceptions.Refused(
                "Ports are changed through Neutron's API. Give it an admin's "
                f'credentials in [{self.group}] (auth_type, auth_url, '
                'username and so on).'
            )

    def show_port(self, port_id: str) -> dict[str, Any]:
        return self._body(self._call('GET', f'ports/{port_id}'), 'port')

    def show_subnet(self, subnet_id: str) -> dict[str, Any]:
        return self._body(self._call('GET', f'subnets/{subnet_id}'), 'subnet')

    def create_port(self, port: dict[str, Any]) -> dict[str, Any]:
        return self._body(self._call('POST', 'ports', {'port': port}), 'port')

    def tag_port(self, port_id: str, tags: list[str]) -> None:
        self._call('PUT', f'ports/{port_id}/tags', {'tags': tags})

    def update_port(
        self, port_id: str, revision: int, values: dict[str, Any]
    ) -> None:
        self._call('PUT', f'ports/{port_id}', {'port': values}, revision)

    def delete_port(self, port_id: str, revision: int) -> None:
        self._call('DELETE', f'ports/{port_id}', revision=revision)

    def _call(
        self,
        method: str,
        path: str,
        body: Any = None,
        revision: int | None = None,
    ) -> Any:
        self.require_configuration()
        headers = {}
        if revision is not None:
            headers['If-Match'] = f'revision_number={revision}'
        response = self._request(
            method, f'/v2.0/{path}', json=body, headers=headers
        )
        if response.status_code == 412:
            raise exceptions.Changed('The port has changed.')
        if response.status_code >= 500:
            raise exceptions.Unknown(self._complaint(response))
        if response.status_code in (403, 404):  # policy hides behind both
            raise exceptions.Refused(
                f'{self._complaint(response)} If it exists, the user of '
                f'[{self.group}] needs the admin role, and for a binding '
                'profile the service role too.'
            )
        if response.status_code >= 300:
            raise exceptions.Refused(self._complaint(response))
        return response

    def _endpoint_options(self) -> dict[str, Any]:
        options = self._conf[self.group]
        override = (options.endpoint_override or '').rstrip('/')
        if override.endswith('/v2.0'):
            override = override[: -len('/v2.0')]
        return {
            'endpoint_override': override or None,
            'region_name': options.region_name,
            'interface': options.valid_interfaces,
        }
