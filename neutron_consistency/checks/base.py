"""A check states one invariant, and yields a finding wherever it breaks."""

from __future__ import annotations

import abc
from typing import Any, Callable, ClassVar, Iterator, TypeVar

from neutron_consistency import cloud as cloud_module
from neutron_consistency import constants
from neutron_consistency import exceptions
from neutron_consistency import finding
from neutron_consistency import text
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t

T = TypeVar('T')

_PORTS_PER_PAGE = 10000


class Scan:
    """One look at a cloud, shared by the checks that take part in it."""

    def __init__(
        self, cloud: cloud_module.Cloud, scope: finding.Scope
    ) -> None:
        self.conf, self.db, self.nova = cloud.conf, cloud.db, cloud.nova
        self.scope = scope
        self.on_progress: Callable[[int, int], None] = lambda done, total: None
        self._known: dict[Any, Any] = {}

    def once(self, key: Any, look_up: Callable[[], T]) -> T:
        """Share an answer, or the lack of one, among the checks."""
        if key not in self._known:
            try:
                self._known[key] = look_up()
            except exceptions.Unknown as error:
                self._known[key] = error
        if isinstance(self._known[key], exceptions.Unknown):
            raise self._known[key]
        return self._known[key]

    def pages(self, key: Any, size: int) -> Iterator[Any]:
        """Conditions that each select about `size` values of a column."""
        bounds = self.once(
            (str(key), size), lambda: paging.boundaries(self.db, key, size)
        )
        pages = paging.ranges(key, bounds)
        for done, page in enumerate(pages):
            self.on_progress(done, len(pages))
            yield page

    def port_pages(self) -> Iterator[Any]:
        if self.scope.port_id:
            yield t.ports.c.id == self.scope.port_id
        elif self.scope.network_id:
            yield t.ports.c.network_id == self.scope.network_id
        else:
            yield from self.pages(t.ports.c.id, _PORTS_PER_PAGE)

    def ports(self, *conditions: sql.Condition) -> Iterator[ports.Port]:
        """No transaction is open while the caller has a port."""
        for page in self.port_pages():
            with self.db.read() as db:
                found = ports.find(db, page, *conditions)
            yield from found


class Check(abc.ABC):
    name: ClassVar[str]

    @abc.abstractmethod
    def find(self, scan: Scan) -> Iterator[finding.Finding]:
        """May yield findings beyond the scan's scope; they are dropped.

        :raises NotApplicable: with the reason.
        :raises Unknown: then none of its findings is closed or repaired.
        """

    def recheck(  # noqa: B027
        self, cloud: cloud_module.Cloud, found: finding.Finding
    ) -> None:
        """Raise Changed on whatever the repair's statement cannot test."""

    def finding(
        self,
        identity: tuple[object, ...],
        detail: str,
        *actions: Any,
        repair: str = constants.SAFE,
        **fields: Any,
    ) -> finding.Finding:
        """:param identity: exactly what is at fault; never a reusable name."""
        return finding.Finding(
            finding.derive_id(self.name, *identity),
            self.name,
            repair if actions else constants.NONE,
            text.printable(detail),
            actions,
            **fields,
        )


class PortCheck(Check):
    """Its evidence lies partly outside the port, where If-Match cannot see."""

    def recheck(
        self, cloud: cloud_module.Cloud, found: finding.Finding
    ) -> None:
        scope = finding.Scope(
            network_id=found.network_id, port_id=found.port_id
        )
        again = {each.id: each for each in self.find(Scan(cloud, scope))}
        if found.id not in again:
            raise exceptions.Gone('It is no longer found.')
        if again[found.id].version != found.version:
            raise exceptions.Changed('The port or its evidence has changed.')

    def port_finding(
        self,
        scan: Scan,
        port: ports.Port,
        detail: str,
        *actions: Any,
        identity: tuple[object, ...] = (),
        **fields: Any,
    ) -> finding.Finding:
        # Of several addresses, show one in the subnet that was asked about.
        addresses = sorted(
            port.addresses, key=lambda a: a.subnet_id != scan.scope.subnet_id
        )
        return self.finding(
            (port.id, *identity),
            detail,
            *actions,
            revision=port.revision,
            project_id=port.project_id or None,
            network_id=port.network_id,
            port_id=port.id,
            **(addresses[0]._asdict() if addresses else {}),
            **fields,
        )
