"""This module looks up the names of resources in Neutron's database."""

from __future__ import annotations

from typing import Callable

from neutron_consistency.clients.cloud import Cloud
from neutron_consistency.common import kinds
from neutron_consistency.common import resources
from neutron_consistency.common.resources import Resource
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import kind_tables
from neutron_consistency.db.neutron import ports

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


class Directory(resources.Directory):
    def __init__(self, cloud: Cloud, tell: Callable[[str], None]) -> None:
        super().__init__(tell)
        self._cloud = cloud

    def read_resources(self, kind: str, ids: list[str]) -> list[Resource]:
        found = []
        for batch in paging.batches(ids if kind in kind_tables.TABLE else ()):
            with self._cloud.db.read() as db:
                is_port = kind == kinds.PORT
                found += (
                    _ports(db, batch) if is_port else _read(db, kind, batch)
                )
        return found

    def read_project_names(self, ids: set[str]) -> dict[str, str]:
        keystone = self._cloud.authority('keystone')
        return keystone.project_names(ids) if keystone.is_configured else {}


def _read(db: sql.Connection, kind: str, ids: list[str]) -> list[Resource]:
    table = kind_tables.TABLE[kind]
    columns = {_FIELDS[c.name]: c for c in table.c if c.name in _FIELDS}
    query = sql.select(*columns.values()).where(table.c.id.in_(ids))
    return [Resource(**dict(zip(columns, row))) for row in db.execute(query)]


def _ports(db: sql.Connection, ids: list[str]) -> list[Resource]:
    hosts = ports.hosts(db, ids)
    return [
        Resource(
            id, port.name, project_id=port.project_id, host=hosts.get(id)
        ).with_addresses([each.ip_address for each in port.addresses])
        for id, port in ports.by_id(db, ids).items()
    ]
