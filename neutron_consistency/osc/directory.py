"""This module looks up the names of resources through the APIs."""

from __future__ import annotations

from typing import Any, Callable, Iterator

from neutron_consistency.common import exceptions
from neutron_consistency.common import kinds
from neutron_consistency.common import resources
from neutron_consistency.common import text
from neutron_consistency.common.resources import Resource

# More ids than this would make too long a URL.
_IDS_PER_REQUEST = 100


class Directory(resources.Directory):
    """This directory asks through the openstack client's client manager."""

    def __init__(self, clients: Any, tell: Callable[[str], None]) -> None:
        super().__init__(tell)
        self._clients = clients

    def read_resources(self, kind: str, ids: list[str]) -> Iterator[Resource]:
        if kind not in kinds.NEUTRON_COLLECTION:
            return
        try:
            for start in range(0, len(ids), _IDS_PER_REQUEST):
                batch = ids[start : start + _IDS_PER_REQUEST]
                found = self._clients.consistency.resources(kind, batch)
                yield from map(_resource, found)
        except Exception as error:
            raise exceptions.Unknown(error) from error

    def read_project_names(self, ids: set[str]) -> dict[str, str]:
        try:
            identity = self._clients.sdk_connection.identity
            if len(ids) > resources.FEW_PROJECTS:
                projects = identity.projects()
            else:
                # Other text must not get into the path of a URL.
                real_ids = filter(text.is_project_id, ids)
                projects = filter(None, map(identity.find_project, real_ids))
            return {project.id: project.name for project in projects}
        except Exception as error:
            raise exceptions.Unknown(error) from error


def _resource(json: dict[str, Any]) -> Resource:
    addresses = [each['ip_address'] for each in json.get('fixed_ips', ())]
    addresses += filter(None, map(json.get, ('cidr', 'floating_ip_address')))
    return Resource(
        json['id'],
        json.get('name'),
        project_id=json.get('project_id'),
        host=json.get('binding:host_id'),
    ).with_addresses(addresses)
