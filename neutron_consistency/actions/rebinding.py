"""These actions bind a server's port where Nova has the server.

They leave the port's labels alone, so it stays its server's.
"""

from __future__ import annotations

import json

from neutron_consistency.actions import base
from neutron_consistency.actions import bindings
from neutron_consistency.actions import port_restoring as restoring
from neutron_consistency.actions import ports as port_actions
from neutron_consistency.clients import cloud as cloud_module
from neutron_consistency.clients import neutron
from neutron_consistency.common import exceptions
from neutron_consistency.common import terms
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import rows
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import tables as t

_HOST, _PROFILE = restoring.HOST, restoring.PROFILE
_VIF_TYPE = 'binding:vif_type'


def _without_migration(profile: neutron.Resource) -> neutron.Resource:
    return {k: v for k, v in profile.items() if k != terms.MIGRATING_TO}


def _has(port: neutron.Resource, values: neutron.Resource) -> bool:
    return all((port.get(k) or None) == (v or None) for k, v in values.items())


def _bind(
    api: neutron.Neutron, port: neutron.Resource, values: neutron.Resource
) -> neutron.Resource:
    """Update a port that is still as given, and return it once it is bound."""
    try:
        return api.update('port', port['id'], port['revision_number'], values)
    except exceptions.Changed:
        # Binding takes a second transaction, in which Neutron 16 tests
        # If-Match again, against the revision that its first one raised.
        now = api.show('port', port['id'])
        if not (
            values[_HOST]
            and _has(now, {**values, 'device_id': port['device_id']})
            and now[_VIF_TYPE] in terms.NOT_PLUGGED
        ):
            raise
    return _finish_binding(api, port['id'])


def _finish_binding(api: neutron.Neutron, port_id: str) -> neutron.Resource:
    """Any update binds a port that has a host. This one overwrites nothing."""
    return api.update('port', port_id, None, {})


def _could_not_bind(host: str) -> str:
    return (
        f"Neutron could not bind the port on {host}. Neutron's log says why."
    )


class Rebind(port_actions.UpdatePort):
    """This sets the host and drops migrating_to, as Nova does after a move."""

    name = 'rebind-port'
    verb = 'rebind'
    __slots__ = ('host',)

    def __init__(self, port: ports.Port, host: str) -> None:
        super().__init__(port)
        self.host = host

    def new_values(self, port: neutron.Resource) -> neutron.Resource:
        update: neutron.Resource = {_HOST: self.host}
        if terms.MIGRATING_TO in (port[_PROFILE] or {}):
            update[_PROFILE] = _without_migration(port[_PROFILE])
        return update

    def send(self, api: neutron.Neutron, changes: base.Changes) -> str | None:
        old, update = changes['port'], changes['update']
        try:
            new = _bind(api, old, update)
        except exceptions.NoAnswer:
            raise  # The entry stays pending, and so keeps its undo.
        except exceptions.Unknown as error:
            # Neutron may have failed between its two transactions.
            why = text.sentences(str(error), self._take_back(api, changes))
            raise exceptions.Unknown(why) from error
        if not self.host or new[_VIF_TYPE] not in terms.NOT_PLUGGED:
            return None
        why = _could_not_bind(self.host)
        raise exceptions.Refused(
            text.sentences(why, self._take_back(api, changes))
        )

    def _take_back(
        self, api: neutron.Neutron, changes: base.Changes
    ) -> str | None:
        """Leave nothing of a failed repair, since that has no undo."""
        old, update = changes['port'], changes['update']
        if _has(old, update) or not _has(api.show('port', old['id']), update):
            return None
        return self.undo(api, changes)

    @classmethod
    def took_effect(cls, db: sql.Connection, changes: base.Changes) -> bool:
        host = changes['update'][_HOST]
        return any(
            binding.status == terms.ACTIVE
            and binding.host == host
            and not (host and binding.vif_type in terms.NOT_PLUGGED)
            and terms.MIGRATING_TO not in ports.profile(binding.profile)
            for binding in ports.bindings(db, changes['port']['id'])
        )

    @classmethod
    def undo(cls, api: neutron.Neutron, changes: base.Changes) -> str:
        old, update = changes['port'], changes['update']
        now = api.show('port', old['id'])
        left = {key: old[key] for key in ('device_id', _PROFILE)}
        if not _has(now, {**left, **update}):
            raise exceptions.Refused(
                f'Port {old["id"]} has another server or binding by now.'
            )
        new = _bind(api, now, {key: old[key] for key in update})
        return text.sentences(
            f'Port {old["id"]} has its earlier host and profile again.',
            restoring.differences(old, new),
        )


class BindAgain(Rebind):
    name = 'bind-port-again'
    __slots__ = ()

    @classmethod
    def undo(cls, api: neutron.Neutron, changes: base.Changes) -> str:
        """Put back the profile. No request can make a binding fail."""
        if _PROFILE in changes['update']:
            return super().undo(api, changes)
        raise exceptions.Refused(
            f'Port {changes["port"]["id"]} has the host and profile that it '
            'had. To make its binding fail again would only cut off its '
            'server.'
        )


class EndMigration(Rebind):
    name = 'clear-migrating-to'
    verb = 'clear'
    __slots__ = ()


class ClearHost(Rebind):
    name = 'clear-port-host'
    verb = 'clear'
    __slots__ = ()


class Activate(base.SingleAction):
    """This gives an active binding to a port that has only inactive ones.

    Neutron's own call needs an active binding to replace, and fails without
    one. So SQL makes the binding active but unbound. An update then has
    Neutron bind it, and tell its drivers and agents.
    """

    name = 'activate-binding'
    verb = 'activate'

    def __init__(self, port: ports.Port, old_host: str, host: str) -> None:
        self.port, self.old_host, self.host = port, old_host, host

    def require_means(self, cloud: cloud_module.Cloud, ask: bool) -> None:
        api = cloud.authority('neutron')
        api.require_configuration()
        if ask:
            api.prove_privilege()

    def execute(self, cloud: cloud_module.Cloud, repair: base.Repair) -> None:
        self.require_means(cloud, ask=True)
        repair.recheck()
        repair.commit(self._switch)
        try:
            new = _finish_binding(cloud.authority('neutron'), self.port.id)
            if new.get(_VIF_TYPE) in terms.NOT_PLUGGED:
                raise exceptions.Refused(_could_not_bind(self.host))
        except exceptions.ConsistencyError as error:
            raise exceptions.Unknown(
                'The binding is active, but may not be bound yet: see '
                f'"check --check binding-failed". {error}'
            ) from error

    def _switch(self, db: sql.Connection) -> base.Changes:
        key = {'port_id': self.port.id, 'host': self.old_host}
        this = rows.matching(t.bindings, status=terms.INACTIVE, **key)
        # Without the bump, a rival could add a second active binding.
        if not (
            ports.bump_revision(db, self.port.id, self.port.revision)
            and not bindings.has_active_binding(db, self.port.id)
            and (taken := rows.take(db, t.bindings, this))
            and (row := rows.get(db, t.bindings, **key))
        ):
            raise exceptions.Changed('The port has changed.')
        its_levels = rows.matching(t.levels, **key)
        levels = rows.take(db, t.levels, its_levels)
        rows.delete(db, t.levels, its_levels)
        rows.update(
            db,
            t.bindings,
            this,
            host=self.host,
            status=terms.ACTIVE,
            vif_type=terms.UNBOUND,
            vif_details='',
            profile=json.dumps(_without_migration(ports.profile(row.profile))),
        )
        return {
            'binding': taken[0],
            'levels': levels,
            'host': self.host,
            'device_id': self.port.device_id,
        }

    @classmethod
    def revert(
        cls, cloud: cloud_module.Cloud, changes: base.Changes, undo: base.Undo
    ) -> str:
        return undo.commit(lambda db: cls._switch_back(db, changes))

    @classmethod
    def _switch_back(cls, db: sql.Connection, changes: base.Changes) -> str:
        old = changes['binding']
        key = {'port_id': old['port_id'], 'host': changes['host']}
        port = ports.get(db, old['port_id'])
        ours = rows.matching(t.bindings, status=terms.ACTIVE, **key)
        if not (
            port
            and port.device_id == changes['device_id']
            # A second binding may be that of a new migration.
            and len(ports.bindings(db, port.id)) == 1
            and ports.bump_revision(db, port.id, port.revision)
            and rows.update(db, t.bindings, ours, **old)
        ):
            raise exceptions.Refused(
                f'Port {old["port_id"]} is gone, or has another server or '
                'binding by now.'
            )
        rows.delete(db, t.levels, rows.matching(t.levels, **key))
        bindings.restore_levels(db, changes['levels'])
        return f'Port {port.id} has only its inactive binding again.'
