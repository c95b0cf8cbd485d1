"""This module takes back a failed request for several gateways.

It touches only ports that this request created, changed or deleted.
"""

from __future__ import annotations

from typing import Any, NamedTuple

from neutron_lib.db import api as db_api
import sqlalchemy as sa

from neutron_consistency.common import terms
from neutron_consistency.compat import seams
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.guards.engine import request
from neutron_consistency.guards.engine import rivals
from neutron_consistency.guards.routers import router_restore

GATEWAY = router_restore.GATEWAY


class GatewayPort(NamedTuple):
    network_id: str
    # This maps each address to its subnet's id.
    addresses: dict[str, str]

    def is_named(self, info: dict[str, Any]) -> bool:
        """Return whether that gateway of a request can only mean this port."""
        ips = info.get('external_fixed_ips') or []
        own = [{'ip_address': address} for address in self.addresses]
        own += self.ips()
        return info['network_id'].lower() == self.network_id and (
            isinstance(ips, list) and all(ip in own for ip in ips)
        )

    def ips(self) -> list[dict[str, str]]:
        return [
            {'subnet_id': subnet_id, 'ip_address': address}
            for address, subnet_id in self.addresses.items()
        ]


class Gateways(NamedTuple):
    first_id: str | None
    enable_snat: bool
    ports: dict[str, GatewayPort]

    @property
    def first(self) -> GatewayPort | None:
        return self.ports.get(self.first_id or '')


def read(db: sql.Connection, router_id: str) -> Gateways:
    router, link, ip = t.router_snat.c, t.router_ports.c, t.addresses.c
    is_gateway = sa.and_(
        link.router_id == router.id, link.port_type == terms.GATEWAY
    )
    joined = (
        t.router_snat.outerjoin(t.router_ports, is_gateway)
        .outerjoin(t.ports, t.ports.c.id == link.port_id)
        .outerjoin(t.addresses, ip.port_id == link.port_id)
    )
    query = sql.select(
        router.gw_port_id,
        router.enable_snat,
        link.port_id,
        t.ports.c.network_id,
        ip.ip_address,
        ip.subnet_id,
    ).select_from(joined)
    found = Gateways(None, True, {})
    for row in db.execute(query.where(router.id == router_id)):
        found = Gateways(row.gw_port_id, bool(row.enable_snat), found.ports)
        if row.port_id:
            port = GatewayPort(row.network_id.lower(), {})
            port = found.ports.setdefault(row.port_id, port)
            if row.ip_address:
                port.addresses[row.ip_address] = row.subnet_id
    return found


class Changes:
    """This is what one request has found and done."""

    def __init__(self, router_id: str, before: Gateways) -> None:
        self.router_id, self.before = router_id, before
        self.has_begun = False
        self.created: set[str] = set()
        # This maps each updated or deleted port to its last addresses.
        self.changed: dict[str, set[str]] = {}
        self.written_snat: set[bool] = set()
        self.asked_policies: set[str] = set()
        self.old_info: dict[str, Any] | None = None

    def start_from(self, now: Gateways) -> None:
        """Keep the gateways as they are now, whatever happens later."""
        self.before, self.old_info = now, None
        self.created -= now.ports.keys()
        self.changed.clear()
        self.written_snat.clear()


class FurtherPortDelete(NamedTuple):
    """A clean-up is deleting a further gateway's port of this router."""

    router_id: str


class Restore:
    def __init__(
        self, plugins: seams.Plugins, context: Any, changes: Changes
    ) -> None:
        self._core, self._l3, self._changes = plugins.core, plugins.l3, changes
        self._id, self._before = changes.router_id, changes.before
        self._undo = request.Compensation('Router update', context)

    def run(self) -> None:
        """Bring the old ports back. The new ones go only if that succeeds."""
        with self._undo.step(f'restore the gateways of {self._id}') as admin:
            if (found := self._read(admin)) != self._before:
                with rivals.cleaning_up(admin, self._id):
                    self._restore_ports(admin, found)
                    self._restore_snat(admin, found)
                self._update(admin)  # This lets the backend hear of it.
                self._undo.log(f'restored the gateways of router {self._id}')
            self._restore_policy(admin)

    def _restore_ports(self, admin: Any, found: Gateways) -> None:
        first_id = self._before.first_id
        for id in sorted(set(self._changes.changed) & set(self._before.ports)):
            new_id = self._bring_back(admin, id)
            first_id = new_id if id == first_id else first_id
            rivals.require_none(admin, self._id)
        self._make_first(admin, first_id, found)
        self._remove_new(admin)

    def _read(self, admin: Any) -> Gateways:
        with db_api.CONTEXT_WRITER.using(admin) as db:
            return read(db, self._id)

    def _update(self, admin: Any, **attributes: Any) -> None:
        self._l3.update_router(admin, self._id, {'router': attributes})

    def _bring_back(self, admin: Any, id: str) -> str:
        """Return the id of the port that has its addresses now."""
        old, now = self._before.ports[id], self._read(admin).ports
        written = self._changes.changed[id]
        # Other addresses than ours come from an update of the port itself.
        if id in now and (now[id] == old or {*now[id].addresses} != written):
            return id
        ips = [router_restore.askable(self._core, admin, i) for i in old.ips()]
        if id in now:
            self._core.update_port(admin, id, {'port': {'fixed_ips': ips}})
            return id
        # OVN would otherwise see no change, and leave the new port unplugged.
        self._update(admin)
        info = {'network_id': old.network_id, 'external_fixed_ips': ips}
        body = {'router': {'external_gateways': [info]}}
        self._l3.add_external_gateways(admin, self._id, body)
        (new_id,) = (
            each
            for each, port in self._read(admin).ports.items()
            if each not in now and port.network_id == old.network_id
        )
        return new_id

    def _make_first(
        self, admin: Any, first_id: str | None, found: Gateways
    ) -> None:
        """Link the first gateway again, unless a rival has linked its own."""
        known = {None, *self._before.ports, *self._changes.created}
        link = rows.exists(
            t.router_ports, router_id=self._id, port_id=first_id
        )
        if first_id and found.first_id in known:
            with db_api.CONTEXT_WRITER.using(admin) as db:
                rivals.require_none(admin, self._id)
                router = t.routers.c.id == self._id
                rows.update(db, t.routers, router, link, gw_port_id=first_id)

    def _remove_new(self, admin: Any) -> None:
        """Delete the request's new ports.

        Neutron keeps one that a floating IP needs.
        """
        now = self._read(admin)
        new = self._changes.created & set(now.ports)
        for id in sorted(new - {now.first_id}):
            with request.during(FurtherPortDelete(self._id)):
                self._l3._delete_extra_gw_port(admin, self._id, id)
            rivals.require_none(admin, self._id)
        if now.first_id in new:
            self._update(admin, **{GATEWAY: {}})

    def _restore_snat(self, admin: Any, found: Gateways) -> None:
        if found.enable_snat in self._changes.written_snat:
            with db_api.CONTEXT_WRITER.using(admin) as db:
                rivals.require_none(admin, self._id)
                rows.update(
                    db,
                    t.router_snat,
                    t.router_snat.c.id == self._id,
                    enable_snat=self._before.enable_snat,
                )

    def _restore_policy(self, admin: Any) -> None:
        if not (old := self._changes.old_info):
            return
        policy = old.get('qos_policy_id')
        # It goes with a gateway's port. Any other is another request's.
        written = {None, *self._changes.asked_policies} - {policy}
        for router in self._l3.get_routers(admin, {'id': [self._id]}):
            now = router[GATEWAY]
            if now and now.get('qos_policy_id') in written:
                rivals.require_none(admin, self._id)
                info = {
                    'network_id': now['network_id'],
                    'enable_snat': now['enable_snat'],
                    'qos_policy_id': policy,
                }
                self._update(admin, **{GATEWAY: info})
