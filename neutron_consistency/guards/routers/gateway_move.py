"""A move creates its new gateway ports before Neutron asks for them.

So IPAM and the drivers refuse in their own words while the old gateway port
still exists. `gateway` hands each prepared port to Neutron.
"""

from __future__ import annotations

import contextlib
import copy
import time
from typing import Any, Iterator, NamedTuple

import netaddr
from neutron_lib import constants
from neutron_lib import exceptions as n_exc
from neutron_lib.db import api as db_api
from neutron_lib.plugins import utils as plugin_utils
from oslo_log import log as logging

from neutron_consistency.compat import l3 as l3_compat
from neutron_consistency.compat import seams
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.guards.engine import request

LOG = logging.getLogger(__name__)

CALLS = (
    l3_compat.OVERLAP_TEST,
    l3_compat.POLICY_LOOK_UP,
    l3_compat.ROUTER_ROW,
    *seams.public(seams.CORE, 'delete_port', 'get_subnets_by_network'),
)


class Preparation(NamedTuple):
    """The running request is creating a port for this router in advance."""

    router_id: str


class Move:
    """This is one request for a gateway, over all of Neutron's retries."""

    def __init__(
        self,
        plugins: seams.Plugins,
        wanted: dict[str, Any],
        seconds_for_a_rival: float = 20,
    ) -> None:
        self._core, self._l3 = plugins.core, plugins.l3
        self.wanted = wanted
        # The key is the id of the port's network, in lower case.
        self.prepared_ports: dict[str, dict[str, Any]] = {}
        self.has_removed = False
        self.linked_ports: set[str] = set()
        self.waits_until = time.monotonic() + seconds_for_a_rival

    @contextlib.contextmanager
    def running(self, context: Any) -> Iterator[None]:
        """Run the request, and delete the ports that Neutron did not take."""
        try:
            with request.during(self):
                yield
        finally:
            for network_id in list(self.prepared_ports):
                self.discard(context, network_id)

    def discard(self, context: Any, network_id: str) -> None:
        """Delete the port that was prepared on this network, if any was."""
        if port := self.prepared_ports.pop(network_id.lower(), None):
            undo = request.Compensation('Router update', context)
            with undo.step(f'delete unused port {port["id"]}') as admin:
                self._core.delete_port(admin, port['id'], l3_port_check=False)

    def prepare_first(
        self, context: Any, router: Any, network_id: str
    ) -> None:
        """Create the port that will replace the router's first gateway."""
        attributes = _port_for(router.id, network_id, self.wanted)
        try:
            l3_compat.look_up_new_policy(context, router, self.wanted)
            staying = [
                link
                for link in router.attached_ports
                if link.port_id != router.gw_port_id
            ]
            self._create_parked(context, staying, attributes)
        except Exception as error:
            is_conflict = isinstance(error, n_exc.Conflict)
            if is_conflict and _is_in_the_way(router.gw_port, attributes):
                return
            LOG.info(
                'Router update %s: refused, router %s keeps its gateway',
                context.request_id,
                router.id,
            )
            raise

    def prepare_further(
        self, context: Any, router_id: str, info: dict[str, Any]
    ) -> None:
        """Create a further gateway's port, on a network that has none."""
        interfaces = [
            link
            for link in self._l3._get_router(context, router_id).attached_ports
            if link.port_type != constants.DEVICE_OWNER_ROUTER_GW
        ]
        attributes = _port_for(router_id, info['network_id'], info)
        self._create_parked(context, interfaces, attributes)

    def _create_parked(
        self, context: Any, staying: list[Any], attributes: dict[str, Any]
    ) -> None:
        """Create the port, unless it overlaps a router port that stays."""
        network_id = attributes['network_id']
        networks = {link.port.network_id.lower() for link in staying}
        # Neutron's test is costly, and it runs again in any case.
        if networks and _may_overlap(context, network_id.lower(), networks):
            subnets = self._core.get_subnets_by_network(context, network_id)
            l3_compat.refuse_overlap(
                self._l3, context, staying, network_id, subnets
            )
        with request.during(Preparation(attributes['device_id'])):
            self.prepared_ports[network_id.lower()] = plugin_utils.create_port(
                self._core, context.elevated(), {'port': attributes}
            )


def _port_for(
    router_id: str, network_id: str, info: dict[str, Any]
) -> dict[str, Any]:
    return {
        'project_id': '',
        'network_id': network_id,
        'fixed_ips': copy.deepcopy(info.get('external_fixed_ips'))
        or constants.ATTR_NOT_SPECIFIED,
        'device_id': router_id,
        'device_owner': constants.DEVICE_OWNER_ROUTER_GW,
        'admin_state_up': True,
        'name': '',
    }


def _is_in_the_way(old: Any, new: dict[str, Any]) -> bool:
    """Neutron also moves a gateway to its own network, if the case differs."""
    if old['network_id'].lower() != new['network_id'].lower():
        return False
    own = {None, *(str(ip['ip_address']) for ip in old['fixed_ips'])}
    asked = new['fixed_ips'] if isinstance(new['fixed_ips'], list) else [{}]
    return any(ip.get('ip_address') in own for ip in asked)


def _may_overlap(context: Any, network_id: str, others: set[str]) -> bool:
    query = sql.select(t.subnets.c.network_id, t.subnets.c.cidr).where(
        t.subnets.c.network_id.in_([network_id, *others])
    )
    with db_api.CONTEXT_WRITER.using(context) as db:
        subnets = db.execute(query).fetchall()
    new, held = (
        netaddr.IPSet(
            row.cidr for row in subnets if row.network_id.lower() in ids
        )
        for ids in ({network_id}, others)
    )
    return bool(new & held)
