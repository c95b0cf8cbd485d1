"""This module names resources as a ticket does, so that people know them."""

from __future__ import annotations

import abc
from typing import Callable, Iterable, NamedTuple, Optional, Sequence, Tuple

from neutron_consistency.common import exceptions
from neutron_consistency.common import kinds
from neutron_consistency.common import text

# A key is a resource's kind and its id. One that holds None is ignored.
Key = Tuple[Optional[str], Optional[str]]

# For up to this many projects, a request for each is cheaper than a list.
FEW_PROJECTS = 20
_MOST_ADDRESSES = 4


class Resource(NamedTuple):
    """A field is empty if the resource has no such thing, or is gone."""

    id: str
    name: str | None = None
    address: str | None = None
    project_id: str | None = None
    host: str | None = None

    def with_addresses(self, addresses: Sequence[str]) -> Resource:
        return self._replace(address=text.listed(addresses, _MOST_ADDRESSES))

    def __str__(self) -> str:
        """Return its id with its name, address and host."""
        parts = (
            f'{self.id} ({self.name})' if self.name else self.id,
            self.address,
            self.host and f'host {self.host}',
        )
        return ', '.join(filter(None, parts))


class Directory(abc.ABC):
    """A directory looks up a batch of resources, and then describes them.

    :param tell: This gets the reason if a look-up fails. The resources
        are then shown by their ids alone.
    """

    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell = tell
        self._resources: dict[Key, Resource] = {}
        # These outlast a batch, because Keystone is slow to ask.
        self._project_names: dict[str, str | None] = {}
        self._can_read_resources = self._can_read_projects = True

    @abc.abstractmethod
    def read_resources(self, kind: str, ids: list[str]) -> Iterable[Resource]:
        """Return those that exist, or raise ConsistencyError."""

    @abc.abstractmethod
    def read_project_names(self, ids: set[str]) -> dict[str, str]:
        """Return the names that are known, or raise ConsistencyError."""

    def load(self, keys: Iterable[Key]) -> None:
        """Look up these resources, and forget those of the last batch."""
        ids: dict[str, list[str]] = {}
        for kind, id in set(keys):
            if kind and id:
                ids.setdefault(kinds.of_finding(kind), []).append(id)
        projects = set(ids.pop(kinds.PROJECT, ()))
        self._resources = {}
        if self._can_read_resources:
            self._load_resources(ids)
        projects.update(r.project_id or '' for r in self._resources.values())
        new = projects - self._project_names.keys() - {''}
        if new and self._can_read_projects:
            self._load_projects(new)

    def get(self, kind: str, id: str) -> Resource:
        if kind == kinds.PROJECT:
            return Resource(id, self._project_names.get(id))
        found = self._resources.get((kinds.of_finding(kind), id))
        return found or Resource(id)

    def describe(self, kind: str, id: str) -> str:
        """Return "port ID (NAME), ADDRESS, host HOST, project ID (NAME)"."""
        resource = self.get(kind, id)
        words = f'{kinds.noun(kinds.of_finding(kind))} {resource}'
        if not resource.project_id:
            return words
        project = self.get(kinds.PROJECT, resource.project_id)
        return f'{words}, project {project}'

    def _load_resources(self, ids: dict[str, list[str]]) -> None:
        try:
            for kind, its_ids in ids.items():
                for each in self.read_resources(kind, its_ids):
                    self._resources[kind, each.id] = each
        except exceptions.ConsistencyError as error:
            self._can_read_resources = False
            self._tell(f'Resources are shown by id only. {error}')

    def _load_projects(self, ids: set[str]) -> None:
        self._project_names.update(dict.fromkeys(ids))
        try:
            self._project_names.update(self.read_project_names(ids))
        except exceptions.ConsistencyError as error:
            self._can_read_projects = False
            self._tell(f'Projects are shown by id only. {error}')
