"""These actions change whole ports, through Neutron's API."""

from __future__ import annotations

import abc

from neutron_consistency.actions import base
from neutron_consistency.actions import port_gate
from neutron_consistency.actions import port_restoring as restoring
from neutron_consistency.clients import cloud as cloud_module
from neutron_consistency.clients import neutron
from neutron_consistency.common import exceptions
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t

_HOST, _PROFILE = restoring.HOST, restoring.PROFILE

# Nova puts these keys into a binding profile for one server.
_NOVA_PROFILE_KEYS = (
    'allocation',
    'arq_uuid',
    'card_serial_number',
    'device_mac_address',
    'migrating_to',
    'pci_slot',
    'pci_vendor_info',
    'pf_mac_address',
    'physical_network',
    'vf_num',
)


class PortAction(base.RestAction):
    """Its request carries the port's revision, in If-Match."""

    __slots__ = ('port_id', 'revision')

    def __init__(self, port: ports.Port) -> None:
        self.port_id, self.revision = port.id, port.revision

    @property
    def changed_port(self) -> str:
        return self.port_id

    def describe(self, cloud: cloud_module.Cloud) -> base.Changes:
        api = cloud.authority('neutron')
        port = api.show('port', self.port_id)
        if 'revision_number' not in port or _HOST not in port:
            raise exceptions.Refused(
                "Neutron does not show the port's revision and binding: the "
                f'user of [{api.group}] needs the admin role.'
            )
        if port['revision_number'] != self.revision:
            raise exceptions.Changed('The port has changed.')
        return {'port': port}


class DeletePort(PortAction):
    name = 'delete-port'
    verb = 'delete'
    __slots__ = ()

    def frees(self, db: sql.Connection) -> list[base.Claim]:
        query = sql.select(
            t.addresses.c.network_id, t.addresses.c.ip_address
        ).where(t.addresses.c.port_id == self.port_id)
        return [
            base.Address(row.network_id, row.ip_address, self.port_id)
            for row in db.execute(query)
        ]

    def caveat(self, facts: port_gate.Facts) -> str:
        losses = {
            'its floating IP': port_gate.Sign.FLOATING_IP in facts.signs,
            'its port forwardings': (
                port_gate.Sign.PORT_FORWARDING in facts.signs
            ),
        }
        lost = ' or '.join(name for name, has in losses.items() if has)
        return text.sentences(
            'After a delete, undo makes the port again under a new id.',
            lost and f'It does not bring back {lost}.',
            'Its external DNS record goes too, and undo can only ask Neutron '
            'to publish it again.'
            if facts.has_dns_record
            else None,
        )

    def describe(self, cloud: cloud_module.Cloud) -> base.Changes:
        changes = super().describe(cloud)
        # The port's own description does not show what points at it.
        floating = cloud.db.ask(ports.floating_addresses, self.port_id)
        return {**changes, 'floating_ips': floating} if floating else changes

    def send(self, api: neutron.Neutron, changes: base.Changes) -> str | None:
        api.delete('port', self.port_id, self.revision)
        return None

    @classmethod
    def took_effect(cls, db: sql.Connection, changes: base.Changes) -> bool:
        return ports.get(db, changes['port']['id']) is None

    @classmethod
    def successor(
        cls, db: sql.Connection, changes: base.Changes
    ) -> str | None:
        """Find the new port by its MAC, which a network has only once."""
        same = (
            t.ports.c[key] == changes['port'][key]
            for key in ('network_id', 'mac_address')
        )
        return next((port.id for port in ports.find(db, *same)), None)

    @classmethod
    def undo(cls, api: neutron.Neutron, changes: base.Changes) -> str:
        old = changes['port']
        new, troubles = restoring.recreate(api, old)
        lost = ', '.join(changes.get('floating_ips', ()))
        return text.sentences(
            f'Port {old["id"]} is back with its MAC and addresses, but its id '
            f'is new: {new["id"]}.',
            restoring.differences(old, new),
            *troubles,
            lost and f'These floating IPs no longer lead to it: {lost}.',
        )


class UpdatePort(PortAction):
    __slots__ = ()

    @abc.abstractmethod
    def new_values(self, port: neutron.Resource) -> neutron.Resource: ...

    def describe(self, cloud: cloud_module.Cloud) -> base.Changes:
        port = super().describe(cloud)['port']
        return {'port': port, 'update': self.new_values(port)}

    def send(self, api: neutron.Neutron, changes: base.Changes) -> str | None:
        api.update('port', self.port_id, self.revision, changes['update'])
        return None

    @classmethod
    def took_effect(cls, db: sql.Connection, changes: base.Changes) -> bool:
        """Each such update changes the port's label."""
        port, update = ports.get(db, changes['port']['id']), changes['update']
        return port is not None and all(
            getattr(port, key) == update[key]
            for key in update.keys() & {'device_id', 'device_owner'}
        )


class UnbindPort(UpdatePort):
    """This unbinds a port, as Nova or Ironic does for a supplied one."""

    name = 'unbind-port'
    verb = 'unbind'
    __slots__ = ()

    def new_values(self, port: neutron.Resource) -> neutron.Resource:
        profile = {
            key: value
            for key, value in (port[_PROFILE] or {}).items()
            if key not in _NOVA_PROFILE_KEYS
        }
        update: neutron.Resource = {
            'device_id': '',
            'device_owner': '',
            _HOST: None,
        }
        if _is_bare_metal(port):
            profile = {}  # All of it describes the bare metal node.
        if profile != (port[_PROFILE] or {}):
            update[_PROFILE] = profile
        if port.get('dns_name'):
            update['dns_name'] = ''
        return update

    def send(self, api: neutron.Neutron, changes: base.Changes) -> str | None:
        super().send(api, changes)
        if not _is_bare_metal(changes['port']):
            return None
        # The MAC is the node's. Neutron changes it only on an unbound port.
        try:
            port = api.show('port', self.port_id)
            _require_unused(port)
            revision = port['revision_number']
            api.update('port', self.port_id, revision, {'mac_address': None})
        except exceptions.ConsistencyError as error:
            return f"The port still has its node's MAC: {error}"
        return None

    @classmethod
    def undo(cls, api: neutron.Neutron, changes: base.Changes) -> str:
        old = changes['port']
        now = api.show('port', old['id'])
        _require_unused(now)
        mac = ['mac_address'] if _is_bare_metal(old) else []
        new = restoring.set_again(api, old, now, [*changes['update'], *mac])
        return text.sentences(
            f'Port {old["id"]} belongs to {old["device_id"]} again.',
            restoring.differences(old, new),
        )


def _is_bare_metal(port: neutron.Resource) -> bool:
    return port.get('binding:vnic_type') in terms.BARE_METAL_VNICS


def _require_unused(port: neutron.Resource) -> None:
    if port['device_id'] or port['device_owner'] or port.get(_HOST):
        raise exceptions.Refused(f'Port {port["id"]} is in use again.')
