"""Nova's REST API, with Neutron's [nova] credentials.

Showing a server makes Nova call Neutron, so never use this from an API
worker or inside a transaction.
"""

from __future__ import annotations

from typing import Any, Iterator, NamedTuple

from neutron_consistency import exceptions
from neutron_consistency import text
from neutron_consistency.clients import rest

# From 2.69 a down cell's servers are UNKNOWN instead of silently left out.
_VERSION = {'OpenStack-API-Version': 'compute 2.69'}
_AT_REST = ('ACTIVE', 'SHUTOFF', 'PAUSED', 'SUSPENDED')
_MIGRATION_ENDED = (
    'completed',
    'confirmed',
    'reverted',
    'done',
    'cancelled',
    'error',
    'failed',
)


class Server(NamedTuple):
    id: str
    project_id: str
    status: str
    task: str | None
    host: str | None
    macs: frozenset[str]

    @property
    def is_settled(self) -> bool:
        return self.status in _AT_REST and not self.task and bool(self.host)


class _Page(NamedTuple):
    ids: list[str]
    has_more: bool


class Nova(rest.Client):
    """Whatever is not a positive answer raises Unknown."""

    service = 'Nova'
    service_type = 'compute'
    group = 'nova'

    def prove_privilege(self) -> None:
        """Prove that we see all projects, and that every cell is up.

        Given a limit or a marker, Nova skips a down cell in silence.
        """
        self._page()

    def server_ids(self) -> Iterator[str]:
        """All projects' servers."""
        markers = set()
        page = self._page()
        yield from page.ids
        while page.has_more:
            if not page.ids or page.ids[-1] in markers:
                raise exceptions.Unknown(
                    "Nova's list of servers has a short page that leads "
                    'nowhere.'
                )
            markers.add(page.ids[-1])
            page = self._page(marker=page.ids[-1])
            yield from page.ids

    def _page(self, **params: Any) -> _Page:
        response = self._get('/servers', all_tenants='1', **params)
        servers = self._body(response, 'servers')
        for server in servers:
            _require_cell(server)
        links = response.json().get('servers_links') or []
        return _Page(
            [server['id'] for server in servers],
            any(link.get('rel') == 'next' for link in links),
        )

    def server(self, server_id: str) -> Server | None:
        """None is a 404, which alone proves nothing."""
        response = self._get(f'/servers/{server_id}', missing_ok=True)
        if response.status_code == 404:
            self._body(response, 'itemNotFound')  # Nova's, not a proxy's
            return None
        server = self._body(response, 'server')
        _require_cell(server)
        if 'OS-EXT-SRV-ATTR:host' not in server:
            raise self._too_weak("it may not see servers' hosts")
        macs = (
            address.get('OS-EXT-IPS-MAC:mac_addr') or ''
            for addresses in server['addresses'].values()
            for address in addresses
        )
        return Server(
            server['id'],
            server['tenant_id'],
            server['status'],
            server['OS-EXT-STS:task_state'],
            server['OS-EXT-SRV-ATTR:host'],
            frozenset(mac.lower() for mac in macs),
        )

    def is_deleted(self, server_id: str) -> bool:
        """Whether Nova lists it as deleted for good, not soft-deleted."""
        response = self._get(
            '/servers/detail', all_tenants='1', deleted='true', uuid=server_id
        )
        return any(
            server['id'] == server_id
            and server.get('OS-EXT-STS:vm_state') == 'deleted'
            for server in self._body(response, 'servers')
        )

    def migrations(self, server_id: str) -> list[bool]:
        """For each of the server's migrations, whether it has ended.

        A down cell gives an empty list, so show the server after this.
        """
        response = self._get('/os-migrations', instance_uuid=server_id)
        return [
            migration['status'] in _MIGRATION_ENDED
            for migration in self._body(response, 'migrations')
        ]

    def build_hosts(self, server_id: str) -> set[str]:
        """The hosts on which the server's create action had an event."""
        path = f'/servers/{server_id}/os-instance-actions'
        hosts: set[str] = set()
        for action in self._body(self._get(path), 'instanceActions'):
            if action['action'] == 'create':
                response = self._get(f'{path}/{action["request_id"]}')
                events = self._body(response, 'instanceAction').get('events')
                hosts.update(e['host'] for e in events or [] if e.get('host'))
        return hosts

    def _get(self, path: str, missing_ok: bool = False, **params: Any) -> Any:
        response = self._request(
            'GET', path, params=params, headers=dict(_VERSION)
        )
        status = response.status_code
        if status == 200 or (status == 404 and missing_ok):
            return response
        if status in (401, 403):
            raise self._too_weak(self._complaint(response))
        hint = ' Is a cell down?' if status >= 500 else ''
        raise exceptions.Unknown(self._complaint(response) + hint)

    def _too_weak(self, why: str) -> exceptions.Unknown:
        return exceptions.Unknown(
            f'The user of [{self.group}] needs the admin role: {why}'
        )

    def _endpoint_options(self) -> dict[str, Any]:
        options = self._conf[self.group]
        return {
            'region_name': options.region_name,
            'interface': options.endpoint_type,
        }


def _require_cell(server: dict[str, Any]) -> None:
    if server.get('status') == 'UNKNOWN':
        raise exceptions.Unknown(
            f'Nova gives server {text.printable(server["id"])} the status '
            'UNKNOWN: its cell or its host is down.'
        )
