"""This module takes back the steps that a failed router update committed.

Only a value that this request wrote, and that the router still has, is
changed. A gateway that is set again keeps its addresses, on a new port.
"""

from __future__ import annotations

from typing import Any, Callable

import netaddr
from neutron_lib.db import api as db_api

from neutron_consistency.common import terms
from neutron_consistency.compat import seams
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.guards.engine import request
from neutron_consistency.guards.engine import rivals
from neutron_consistency.guards.routers import gateway_move

GATEWAY = 'external_gateway_info'
NDP_PROXY = 'enable_ndp_proxy'
RESTORED = {GATEWAY, 'routes', NDP_PROXY}
_IPS = 'external_fixed_ips'


class Steps:
    """This is what one update has asked for and written."""

    def __init__(
        self, plugins: seams.Plugins, router_id: str, asked: dict[str, Any]
    ) -> None:
        self.router_id, self.asked = router_id, asked
        wanted = asked.get(GATEWAY)
        self.move = gateway_move.Move(
            plugins, wanted if isinstance(wanted, dict) else {}
        )
        self.before: dict[str, Any] = {}  # This is empty until the first step.
        self.at_failure: dict[str, Any] = {}
        self.snat_before = True
        self.linked_port_id: str | None = None
        self.written_snat: bool | None = None
        self.written_ndp: bool | None = None
        self.written_ips: list[dict[str, str]] | None = None


def restore(
    core: Any,
    l3: Any,
    update_router: Callable[..., Any],
    context: Any,
    steps: Steps,
) -> None:
    if not steps.before:
        return
    undo, id = request.Compensation('Router update', context), steps.router_id
    # The gateway comes first, since the old routes may lead through it.
    for name, old_value in (
        (GATEWAY, _old_gateway),
        ('routes', _old_routes),
        # This comes last, since each update writes it.
        (NDP_PROXY, _old_ndp_proxy),
    ):
        if name not in (steps.before if name == NDP_PROXY else steps.asked):
            continue
        with undo.step(f'restore {name} of router {id}') as admin:
            for now in l3.get_routers(admin, {'id': [id]}):
                steps.at_failure = steps.at_failure or now
                value = old_value(steps, now)
                if value is None:
                    continue
                with rivals.cleaning_up(admin, id):
                    if name == GATEWAY and value:
                        value[_IPS] = [
                            askable(core, admin, i) for i in value[_IPS]
                        ]
                        # OVN has not heard of the move. It would see no
                        # change, and leave the next port unplugged.
                        with undo.step(f'tell the backend of router {id}'):
                            update_router(admin, id, {'router': {}})
                    update_router(admin, id, {'router': {name: value}})
                undo.log(f'restored {name} of router {id}')
    if GATEWAY in steps.asked and not steps.before[GATEWAY]:
        # Without a gateway, no request can set it.
        bare = rows.matching(t.router_snat, id=id, gw_port_id=None)
        update = t.router_snat.update().where(bare)
        step = undo.step(f'restore enable_snat of router {id}')
        with step as admin, db_api.CONTEXT_WRITER.using(admin) as db:
            db.execute(update.values(enable_snat=steps.snat_before))


def _old_gateway(steps: Steps, now: dict[str, Any]) -> Any:
    """Return the gateway to set again, or None if it is to stay."""
    old, port_id = steps.before[GATEWAY], now['gw_port_id']
    if port_id != steps.before['gw_port_id']:
        if port_id:
            is_ours = port_id == steps.linked_port_id
        else:
            is_ours = steps.move.has_removed
        if old and 'qos_policy_id' in steps.move.wanted:
            # Without this key, Neutron would keep the new policy.
            old = {'qos_policy_id': None, **old}
        return dict(old or {}) if is_ours else None
    if not port_id:
        return None

    present = now[GATEWAY]
    policy = steps.move.wanted.get('qos_policy_id', '')
    written = {
        'enable_snat': steps.written_snat,
        'qos_policy_id': policy and policy.lower(),
    }
    ours = [k for k in written if k in present and present[k] == written[k]]
    if _addresses(present[_IPS]) == _addresses(steps.written_ips or []):
        ours.append(_IPS)
    value = {**present, **{name: old.get(name) for name in ours}}
    return None if value == present else value


def _old_routes(steps: Steps, now: dict[str, Any]) -> Any:
    old, asked, present = map(_routes, (steps.before, steps.asked, now))
    return steps.before['routes'] if present == asked != old else None


def _old_ndp_proxy(steps: Steps, now: dict[str, Any]) -> Any:
    found = steps.at_failure[NDP_PROXY]
    is_ours = steps.move.has_removed or found == steps.written_ndp
    wanted = steps.before[NDP_PROXY] if is_ours else found
    return None if wanted == now[NDP_PROXY] else wanted


def _routes(router: dict[str, Any]) -> set[tuple[object, object]]:
    return {
        (netaddr.IPNetwork(r['destination']), netaddr.IPAddress(r['nexthop']))
        for r in router.get('routes') or []
    }


def _addresses(ips: list[dict[str, str]]) -> set[str]:
    return {ip['ip_address'] for ip in ips}


def askable(core: Any, admin: Any, ip: dict[str, str]) -> dict[str, str]:
    """Neutron refuses a request for an address that comes from the MAC."""
    mode = core.get_subnet(admin, ip['subnet_id'])['ipv6_address_mode']
    if mode in terms.STATELESS_MODES:
        return {'subnet_id': ip['subnet_id']}
    return ip
