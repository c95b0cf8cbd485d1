"""This module names resources as a ticket does, so that people know them."""

from __future__ import annotations

from typing import Callable, Iterable, NamedTuple, Optional, Tuple

from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import lookup
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t

# A key is a resource's type and its id. One that holds None is ignored.
Key = Tuple[Optional[str], Optional[str]]

_TABLES = {
    **lookup.TABLES,
    'trunk': t.trunks,
    'agent': t.agents,
    'segment-range': t.segment_ranges,
    # Findings have been stored with both spellings.
    'floating-ip': t.floating_ips,
    'floatingip': t.floating_ips,
}
# These columns fill the fields of a Resource, in any table that has them.
_FIELDS = {
    'id': 'id',
    'name': 'name',
    'agent_type': 'name',
    'cidr': 'address',
    'floating_ip_address': 'address',
    'project_id': 'project_id',
    'host': 'host',
}
_MOST_ADDRESSES = 4


class Resource(NamedTuple):
    """A field is None if the resource has no such thing, or is gone."""

    id: str
    name: str | None = None
    address: str | None = None
    project_id: str | None = None
    host: str | None = None

    def __str__(self) -> str:
        """Return its id with its name, address and host."""
        parts = (
            f'{self.id} ({self.name})' if self.name else self.id,
            self.address,
            self.host and f'host {self.host}',
        )
        return ', '.join(filter(None, parts))


class Directory:
    """It looks up a batch of resources at a time, and then describes them.

    :param tell: is called with the reason if a look-up fails. The resources
        are then shown by their ids alone.
    """

    def __init__(self, cloud: Cloud, tell: Callable[[str], None]) -> None:
        self._cloud, self._tell = cloud, tell
        self._resources: dict[Key, Resource] = {}
        # These outlast a batch, since Keystone is slow to ask.
        self._project_names: dict[str, str | None] = {}
        self._can_ask_database = self._can_ask_keystone = True

    def load(self, keys: Iterable[Key]) -> None:
        """Look up these resources, and forget those of the last batch."""
        ids = paging.grouped((kind, id) for kind, id in set(keys) if id)
        self._resources = {}
        try:
            for kind, its_ids in ids.items():
                if kind in _TABLES and self._can_ask_database:
                    for each in self._cloud.db.ask(_read, kind, its_ids):
                        self._resources[kind, each.id] = each
        except exceptions.DatabaseError as error:
            self._can_ask_database = False
            self._tell(f'Resources are shown by id only. {error}')
        owners = (each.project_id for each in self._resources.values())
        self._load_projects({*ids['project'], *filter(None, owners)})

    def get(self, kind: str, id: str) -> Resource:
        if kind == 'project':
            return Resource(id, self._project_names.get(id))
        return self._resources.get((kind, id)) or Resource(id)

    def describe(self, kind: str, id: str) -> str:
        """Return "port ID (NAME), ADDRESS, host HOST, project ID (NAME)"."""
        resource = self.get(kind, id)
        if not resource.project_id:
            return f'{kind} {resource}'
        project = self.get('project', resource.project_id)
        return f'{kind} {resource}, project {project}'

    def _load_projects(self, ids: set[str]) -> None:
        new = ids - self._project_names.keys()
        if new and self._can_ask_keystone:
            self._project_names.update(dict.fromkeys(new))
            names = self._cloud.project_names(new, self._give_up_on_keystone)
            self._project_names.update(names)

    def _give_up_on_keystone(self, why: str) -> None:
        self._can_ask_keystone = False
        self._tell(why)


def _read(db: sql.Connection, kind: str, ids: list[str]) -> list[Resource]:
    table = _TABLES[kind]
    columns = [c.label(_FIELDS[c.name]) for c in table.c if c.name in _FIELDS]
    fields = [column.name for column in columns]
    rows = paging.among(db, sql.select(*columns), table.c.id, ids)
    found = [Resource(**dict(zip(fields, row))) for row in rows]
    if kind != 'port':
        return found
    c = t.addresses.c
    query = sql.select(c.port_id, c.ip_address).order_by(c.ip_address)
    held = paging.among(db, query, c.port_id, ids)
    addresses = paging.grouped((id, address) for id, address in held)
    hosts: dict[str, str] = {}
    for batch in paging.batches(ids):
        hosts.update(ports.hosts(db, batch))
    return [
        port._replace(
            address=text.listed(addresses[port.id], _MOST_ADDRESSES) or None,
            host=hosts.get(port.id),
        )
        for port in found
    ]
