"""A subnet create that fails leaves no subnet.

After its commit, Neutron gives addresses of the subnet to the network's
gateway ports, or to all ports for SLAAC. If that fails, the subnet stays. If
a driver fails after it, ML2's own delete is refused because of those ports.
"""

from __future__ import annotations

import collections
import contextlib
import functools
from typing import Any, Callable, Iterator

from neutron_lib import constants
from neutron_lib import exceptions as n_exc
from neutron_lib.db import api as db_api
from oslo_config import cfg
from oslo_log import log as logging
import sqlalchemy as sa
from sqlalchemy import orm

from neutron_consistency.compat import l3 as l3_compat
from neutron_consistency.compat import ml2
from neutron_consistency.compat import seams
from neutron_consistency.compat import sessions
from neutron_consistency.compat import sql
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.guards.engine import guard
from neutron_consistency.guards.engine import request
from neutron_consistency.guards.engine import rivals
from neutron_consistency.guards.networks import metadata_addresses
from neutron_consistency.guards.networks import subnet_overlap

LOG = logging.getLogger(__name__)

_GATEWAY = 'external_gateway_info'


class _Create:
    """This is what one request has made, over all of Neutron's retries."""

    def __init__(self, request_id: str) -> None:
        self.request_id = request_id
        self.has_rival = False
        self.subnet_ids: set[str] = set()
        # A later revision than this one is the work of another request.
        self.revisions: dict[str, int | None] = {}
        # For each subnet, the ports that this request gave an address.
        self.ports: dict[str, set[str]] = collections.defaultdict(set)

    def note_revision(self, subnet_id: str, db: sql.Connection) -> None:
        self.revisions[subnet_id] = _revision(db, subnet_id)


def _method(name: str, body: str) -> seams.Method:
    return seams.Method(seams.CORE, name, ('context', body))


class SubnetGuard(guard.Guard):
    name, option = 'subnet-create', 'guard_subnet_create'
    parts = (metadata_addresses.MetadataAddresses,)
    calls = (
        ml2.AUTO_DELETED_OWNERS,
        *seams.public(
            seams.L3,
            'get_router',
            'update_router',
            needed=l3_compat.is_neutrons,
        ),
    )

    @guard.at(sessions.BEFORE_SUBNET_INSERT, during=_Create)
    def _on_subnet(
        self, create: _Create, db: sql.Connection, subnet: Any
    ) -> None:
        network = sessions.network_as_read(subnet)
        create.subnet_ids.add(subnet.id)
        note = functools.partial(create.note_revision, subnet.id)
        sessions.before_commit(orm.object_session(subnet), note)
        # We test only if we must, since that locks a range that others may
        # want.
        if not create.has_rival and network is not None:
            create.has_rival = subnet_overlap.has_changed(db, network)
        if create.has_rival:
            create.has_rival = False  # In a retry, Neutron alone decides.
            subnet_overlap.retry_if_any(db, subnet, create.request_id)
            create.has_rival = True

    @guard.at(sessions.AFTER_ADDRESS_INSERT, during=_Create)
    def _on_address(
        self, create: _Create, db: sql.Connection, address: Any
    ) -> None:
        create.ports[address.subnet_id].add(address.port_id)

    @guard.at(l3_compat.GATEWAY_EXTENSION)
    def _extend(
        self,
        original: Callable[..., Any],
        context: Any,
        router_id: str,
        network: Any,
        subnet: Any,
    ) -> None:
        """Pass over a router that cannot take an address.

        Were the subnet deleted for that, the network could never get it.
        Neutron takes any gateway port for its router's first, and crashes.
        """
        try:
            original(context, router_id, network, subnet)
        except (
            n_exc.BadRequest,
            n_exc.Conflict,
            KeyError,
            TypeError,
        ) as error:
            LOG.warning(
                'Subnet create %s: router %s gets no address of subnet %s: %r',
                context.request_id,
                router_id,
                subnet['id'],
                error,
            )

    @guard.at(_method('create_subnet', 'subnet'))
    def _create(
        self, original: Callable[..., Any], context: Any, subnet: Any
    ) -> Any:
        with self._deleting_the_rest(context) as create:
            created = original(context, subnet)
            create.subnet_ids.discard(created['id'])
            return created

    @guard.at(_method('create_subnet_bulk', 'subnets'))
    def _create_bulk(
        self, original: Callable[..., Any], context: Any, subnets: Any
    ) -> Any:
        with self._deleting_the_rest(context) as create:
            created = original(context, subnets)
            create.subnet_ids -= {subnet['id'] for subnet in created}
            return created

    @contextlib.contextmanager
    def _deleting_the_rest(self, context: Any) -> Iterator[_Create]:
        create = _Create(context.request_id)
        # Each router that gets an address joins this registration.
        with rivals.registration(context):
            try:
                with request.during(create), metadata_addresses.keeping():
                    yield create
            finally:
                for subnet_id in sorted(create.subnet_ids):
                    self._take_back(context, create, subnet_id)

    @guard.at(_method('delete_subnet', 'id'), during=_Create)
    def _delete(
        self,
        create: _Create,
        original: Callable[..., Any],
        context: Any,
        id: str,
    ) -> Any:
        """Replace ML2's clean-up, whose refusal would hide the error."""
        if id not in create.subnet_ids:
            return original(context, id)
        create.subnet_ids.remove(id)
        return self._take_back(context, create, id)

    def _take_back(
        self, context: Any, create: _Create, subnet_id: str
    ) -> None:
        undo = request.Compensation('Subnet create', context)
        ours = create.ports[subnet_id]
        with undo.step(f'delete subnet {subnet_id}') as admin:
            with db_api.CONTEXT_WRITER.using(admin) as db:
                revision = _revision(db, subnet_id)
                ports = _ports_on(db, subnet_id)
            if revision is None:
                return
            is_updated = revision != create.revisions[subnet_id]
            if is_updated or any(port.id not in ours for port in ports):
                undo.log(f'kept subnet {subnet_id}: another request uses it')
                return
            routers = [
                port.device_id
                for port in ports
                if port.device_owner == constants.DEVICE_OWNER_ROUTER_GW
            ]
            for router_id in routers:
                rivals.require_none(admin, router_id)
            for router_id in routers:
                self._take_off_gateway(admin, router_id, subnet_id)
            with undo.step(f'free the metadata address in {subnet_id}'):
                metadata_addresses.give_back(self._core, admin, subnet_id)
            with metadata_addresses.keeping(but_in=subnet_id):
                self._core.delete_subnet(admin, subnet_id)
            undo.log(f'deleted subnet {subnet_id}')
            if deployment.has_ovn(cfg.CONF):
                self._announce(undo, ours)

    def _announce(self, undo: request.Compensation, ids: set[str]) -> None:
        """A subnet's delete takes SLAAC addresses without telling OVN."""
        for id in sorted(ids):
            with undo.step(f'tell OVN the addresses of port {id}') as admin:
                self._core.update_port(admin, id, {'port': {}})

    def _take_off_gateway(
        self, admin: Any, router_id: str, subnet_id: str
    ) -> None:
        """Update the router, so that the backend hears of the change."""
        router = self._l3.get_router(admin, router_id)
        ips = router[_GATEWAY]['external_fixed_ips']
        ips[:] = [ip for ip in ips if ip['subnet_id'] != subnet_id]
        if ips:
            body = {'router': {_GATEWAY: router[_GATEWAY]}}
            self._l3.update_router(admin, router_id, body)
        else:  # A router would take an empty list for no change.
            body = {'port': {'fixed_ips': []}}
            self._core.update_port(admin, router['gw_port_id'], body)


def _revision(db: sql.Connection, subnet_id: str) -> int | None:
    query = sql.select(t.attributes.c.revision_number).where(
        t.subnets.c.id == subnet_id,
        t.subnets.c.standard_attr_id == t.attributes.c.id,
    )
    return db.execute(query).scalar()


def _ports_on(db: sql.Connection, subnet_id: str) -> list[sql.Row]:
    """Return the subnet's ports, apart from those that never keep a subnet."""
    port = t.ports.c
    query = sql.select(port.id, port.device_id, port.device_owner).where(
        sa.and_(
            t.addresses.c.subnet_id == subnet_id,
            t.addresses.c.port_id == port.id,
            ~port.device_owner.in_(ml2.auto_deleted_owners()),
        )
    )
    return list(db.execute(query.distinct()))
