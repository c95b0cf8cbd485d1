"""This client calls Nova's API with Neutron's [nova] credentials.

Showing a server makes Nova call Neutron, so never use this from an API
worker or inside a transaction.
"""

from __future__ import annotations

from typing import Any, Iterator, NamedTuple

from neutron_consistency.clients import rest
from neutron_consistency.common import exceptions
from neutron_consistency.common import text

_MARKERS_TO_TRY = 5
# Nova may need most of the time-out for a full page of details.
_DETAILS_PER_PAGE = 500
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
    node: str | None = None

    @property
    def is_settled(self) -> bool:
        return self.status in _AT_REST and not self.task and bool(self.host)

    @property
    def is_offloaded(self) -> bool:
        is_idle = not (self.task or self.host)
        return self.status == 'SHELVED_OFFLOADED' and is_idle

    @property
    def is_in_error(self) -> bool:
        return self.status == 'ERROR' and not self.task and bool(self.host)

    @property
    def is_bare_metal(self) -> bool:
        """Ironic names each node by its UUID."""
        return text.is_uuid(self.node or '')


class Nova(rest.Authority):
    """Each method raises Unknown unless Nova gives a clear answer."""

    service = 'Nova'
    service_type = 'compute'
    group = 'nova'
    # From 2.69, what is in a down cell can have the status UNKNOWN.
    headers = {'OpenStack-API-Version': 'compute 2.69'}
    hint = ' Is a cell down?'

    def prove_privilege(self) -> None:
        """Prove that we see all projects, and that every cell is up."""
        self._get('/servers', all_tenants='1', limit=1)
        self.require_cells()

    def require_cells(self) -> None:
        """Raise Unknown if a cell is down.

        Only the list of services always shows that. A list of servers leaves
        the cell out if the list is filtered, paged or full.
        """
        response = self._get('/os-services', binary='nova-compute')
        for service in self._body(response, 'services'):
            _require_cell(service, f'host {service["host"]}')

    def server_ids(self) -> Iterator[str]:
        """Yield the ids of all projects' servers. One may come twice."""
        return (server['id'] for server in self._list('/servers'))

    def servers(self) -> Iterator[Server]:
        """Yield all projects' servers. This costs Nova far more than ids."""
        listed = self._list('/servers/detail', limit=_DETAILS_PER_PAGE)
        return map(self._server, listed)

    def _list(self, path: str, **query: Any) -> Iterator[dict[str, Any]]:
        ends = set()
        query['all_tenants'] = '1'
        response = self._get(path, **query)
        while True:
            page = self._body(response, 'servers')
            yield from page
            links = response.json().get('servers_links') or []
            if not any(link.get('rel') == 'next' for link in links):
                return
            ids = [server['id'] for server in page]
            if not ids or ids[-1] in ends:
                raise exceptions.Unknown(
                    "Nova's list of servers has a short page that leads "
                    'nowhere.'
                )
            ends.add(ids[-1])
            response = self._page_after(ids, path, query)

    def _page_after(
        self, ids: list[str], path: str, query: dict[str, Any]
    ) -> rest.Response:
        """Return the page that follows these servers.

        Nova lists a server that has no mapping, but refuses it as a marker.
        """
        *markers, last_resort = reversed(ids[-_MARKERS_TO_TRY:])
        for marker in markers:
            response = self._get(path, also=400, marker=marker, **query)
            if response.status_code == 200:
                return response
        return self._get(path, marker=last_resort, **query)

    def server(self, server_id: str) -> Server | None:
        """Return None for a 404, which does not prove a deletion."""
        response = self._get(f'/servers/{server_id}', also=404)
        if response.status_code == 404:
            self._body(response, 'itemNotFound')  # A proxy's 404 lacks this.
            return None
        return self._server(self._body(response, 'server'))

    def _server(self, server: dict[str, Any]) -> Server:
        _require_cell(server, f'server {server["id"]}')
        if 'OS-EXT-SRV-ATTR:host' not in server:
            raise self._missing_role("it may not see servers' hosts")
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
            server.get('OS-EXT-SRV-ATTR:hypervisor_hostname'),
        )

    def is_deleted(self, server_id: str) -> bool:
        """Return whether Nova lists it as deleted, and not soft-deleted."""
        response = self._get(
            '/servers/detail', all_tenants='1', deleted='true', uuid=server_id
        )
        return any(
            server['id'] == server_id
            and server.get('OS-EXT-STS:vm_state') != 'soft-delete'
            # One that never had a host keeps the vm_state "building".
            and server.get('status') == 'DELETED'
            for server in self._body(response, 'servers')
        )

    def migrations(self, server_id: str) -> list[bool]:
        """Return, for each of the server's migrations, whether it has ended.

        A down cell gives an empty list, so show the server after this.
        """
        response = self._get('/os-migrations', instance_uuid=server_id)
        return [
            migration['status'] in _MIGRATION_ENDED
            for migration in self._body(response, 'migrations')
        ]

    def build_hosts(self, server_id: str) -> set[str]:
        """Return the hosts on which Nova tried to build the server."""
        path = f'/servers/{server_id}/os-instance-actions'
        hosts: set[str] = set()
        for action in self._body(self._get(path), 'instanceActions'):
            if action['action'] == 'create':
                response = self._get(f'{path}/{action["request_id"]}')
                events = self._body(response, 'instanceAction').get('events')
                hosts.update(e['host'] for e in events or [] if e.get('host'))
        return hosts

    def _endpoint_options(self) -> dict[str, Any]:
        options = self._conf[self.group]
        return {
            'region_name': options.region_name,
            'interface': options.endpoint_type,
        }


def _require_cell(item: dict[str, Any], name: str) -> None:
    if item.get('status') == 'UNKNOWN':
        raise exceptions.Unknown(
            f'A cell of Nova is down: {text.printable(name)} has the status '
            'UNKNOWN.'
        )
