"""The commands that a tenant can be given. Any other is the operator's."""

from __future__ import annotations

import collections
from typing import Any, NamedTuple

from neutron_consistency.common import text
from neutron_consistency.explain import commands
from neutron_consistency.explain.tenant.viewer import Viewer


class Form(NamedTuple):
    # The kinds of its last arguments, which are ids.
    kinds: tuple[str, ...]
    # Why it is needed. Numbers stand for those ids.
    why: str
    # Neutron's policy rule; None if another service decides.
    action: str | None
    changes: dict[str, Any] = {}
    # Which of the ids the request is sent to.
    target: int = 0
    # The field of that resource which its other arguments come from.
    shows: str | None = None


_DELETE, _UPDATE = 'delete_{}', 'update_{}'
_FORMS = {
    'floating ip delete': Form(
        ('floating-ip',), 'Only its delete takes it out of the way.', _DELETE
    ),
    'floating ip port forwarding delete': Form(
        ('floating-ip', 'port-forwarding'),
        'It forwards traffic of floating IP {0}.',
        _DELETE,
        target=1,
    ),
    'floating ip unset --port': Form(
        ('floating-ip',),
        'It is associated with a port.',
        _UPDATE,
        {'port_id': None},
    ),
    'loadbalancer delete --cascade --wait': Form((), '', None),
    'loadbalancer list -f value -c id --vip-port-id': Form(
        ('port',),
        'The command deletes the whole load balancer that Octavia names.',
        None,
    ),
    'local ip association delete': Form(
        ('local-ip', 'port'),
        'It is associated with port {1}.',
        'delete_local_ip_port_association',
    ),
    'local ip delete': Form(
        ('local-ip',), 'It has its address from a port that must go.', _DELETE
    ),
    'network trunk delete': Form(
        ('trunk',), 'Its parent port must go.', _DELETE
    ),
    'network trunk set --enable': Form(
        ('trunk',),
        'It is disabled, and Neutron changes no disabled trunk.',
        _UPDATE,
        {'admin_state_up': True},
    ),
    'network trunk unset --subport': Form(
        ('port', 'trunk'),
        'Port {0} is a subport of it.',
        'remove_subports',
        target=1,
    ),
    'port delete': Form(('port',), 'It must be deleted first.', _DELETE),
    'port set --device-owner=': Form(
        ('port',),
        'Neutron deletes it only without its device owner.',
        _UPDATE,
        {'device_owner': ''},
    ),
    'port unset': Form(
        ('port',),
        'It has an address in the subnet, and loses only that.',
        _UPDATE,
        {'fixed_ips': [{'subnet_id': '', 'ip_address': ''}]},
        shows='fixed_ips',
    ),
    'port unset --security-group': Form(
        ('security-group', 'port'),
        'It has the security group. Without any, its traffic stops.',
        _UPDATE,
        {'security_groups': []},
        target=1,
    ),
    'router ndp proxy delete': Form(
        ('ndp-proxy',), 'It announces an address through the router.', _DELETE
    ),
    'router remove port': Form(
        ('router', 'port'),
        'It is an interface of router {0}.',
        'remove_router_interface',
    ),
    'router remove route': Form(
        ('router',),
        'Its static routes need the subnet.',
        'remove_extraroutes',
        shows='routes',
    ),
    'router remove subnet': Form(
        ('router', 'subnet'),
        'It connects subnet {1} to router {0}.',
        'remove_router_interface',
    ),
    'router unset --external-gateway': Form(
        ('router',),
        'Its gateway is on the network.',
        _UPDATE,
        {'external_gateway_info': {}},
    ),
    'server remove port': Form(
        ('port',),
        'A server has it. Nova itself deletes a port that it created.',
        None,
        {'device_owner': '', 'device_id': ''},
        shows='device_id',
    ),
}
# These bring back what earlier commands took, and need an admin.
RESTORING = ('router add gateway', 'router set --external-gateway')


def named(command: object) -> list[tuple[str, str]] | None:
    """The kind and id of each resource in it; None if it is not allowed."""
    if not isinstance(command, commands.Command) or not all(
        call.change in _FORMS for call in command.calls
    ):
        return None
    return [each for call in command.calls for each in _resources(call)]


def why(command: commands.Command) -> str:
    first = command.calls[0]
    ids = (id for _, id in _resources(first))
    return _FORMS[first.change].why.format(*ids)


class Permission:
    """Judges commands in their order, since one changes what the next may."""

    def __init__(self, viewer: Viewer) -> None:
        self._viewer = viewer
        self._changed: dict[str, dict[str, Any]] = collections.defaultdict(
            dict
        )

    def is_own(self, command: object) -> bool:
        """Whether all that it names is the viewer's."""
        resources = named(command)
        return bool(resources) and all(
            self._viewer.owns(kind, id) for kind, id in resources or ()
        )

    def grants(self, command: commands.Command) -> bool:
        return self.is_own(command) and all(map(self._grants, command.calls))

    def grants_delete(self, kind: str, id: str) -> bool:
        return self._viewer.may(_DELETE, kind, id, None, self._changed[id])

    def _grants(self, call: commands.Call) -> bool:
        form, viewer = _FORMS[call.change], self._viewer
        if not form.kinds:
            return True
        kind, id = _resources(call)[form.target]
        if form.shows and not viewer.field(kind, id, form.shows):
            return False
        earlier = self._changed[id]
        if form.action:
            may = viewer.may(form.action, kind, id, form.changes, earlier)
        else:
            # We cannot read its policy. Its defaults, too, ask for a member.
            may = viewer.may(_UPDATE, kind, id)
        if may:
            earlier.update(form.changes)
        return may


def _resources(call: commands.Call) -> list[tuple[str, str]]:
    kinds = _FORMS[call.change].kinds
    ids = call.arguments[len(call.arguments) - len(kinds) :]
    return [(kind, text.printable(id)) for kind, id in zip(kinds, ids)]
