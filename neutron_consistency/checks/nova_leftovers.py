"""A running server has no port left over from its own build.

Two ports on one network prove nothing: two NICs share network and request id.
Nor does a host mismatch: Ironic always has one, and so has the end of an
evacuation.
"""

from __future__ import annotations

import datetime
from typing import Callable, Iterator, NamedTuple

from neutron_consistency import constants
from neutron_consistency import finding
from neutron_consistency import text
from neutron_consistency.actions import ports as actions
from neutron_consistency.checks import base
from neutron_consistency.checks import nova_evidence as evidence
from neutron_consistency.clients import nova
from neutron_consistency.compat import sql
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import server_ports
from neutron_consistency.db.neutron import tables as t

_other = t.ports.alias('other')
_other_binding = t.bindings.alias('other_binding')


class _Nic(NamedTuple):
    port: ports.Port
    host: str
    history: evidence.History


def _nic(scan: base.Scan, port: ports.Port) -> _Nic:
    with scan.db.read() as db:
        host = ports.active_host(ports.bindings(db, port.id))
    return _Nic(port, host, evidence.history(scan, port))


def _siblings(scan: base.Scan, port: ports.Port) -> list[_Nic]:
    """The server's other claimed ports on the same network."""
    with scan.db.read() as db:
        found = ports.find(
            db,
            t.ports.c.device_id == port.device_id,
            t.ports.c.network_id == port.network_id,
            t.ports.c.id != port.id,
            server_ports.MAY_BE_CLAIMED,
        )
    return [_nic(scan, sibling) for sibling in found]


def _has_sibling(*conditions: sql.Condition) -> sql.Condition:
    return sql.exists(
        _other,
        _other.c.device_id == t.ports.c.device_id,
        _other.c.network_id == t.ports.c.network_id,
        _other.c.device_owner.like('compute:%'),
        *conditions,
    )


def _settled_server(scan: base.Scan, port: ports.Port) -> nova.Server | None:
    """None too for a member's port that names someone else's server."""
    if not server_ports.names_a_server(port.device_owner, port.device_id):
        return None
    server = scan.authority('nova').server(port.device_id)
    if server and server.is_settled and server.project_id == port.project_id:
        return server
    return None


def _replaces(
    later: _Nic, earlier: _Nic, moment: datetime.datetime | None
) -> bool:
    """Whether Nova made `later` after that moment, for the same request."""
    return bool(
        earlier.history.nova_born
        and later.history.nova_born
        and earlier.history.request_id
        and earlier.history.request_id == later.history.request_id
        and moment
        and later.history.born_at
        and moment < later.history.born_at
    )


def _adopted(
    check: base.PortCheck,
    scan: base.Scan,
    why: Callable[[_Nic, _Nic], str | None],
) -> Iterator[finding.Finding]:
    """Leftovers that Nova has since bound to their server's host.

    Its heal task does that to any port that names the server, and so does a
    migration. Then only our record tells such a port from a NIC.

    :param why: from a port and its sibling, what shows that it is left over.
    """
    if not evidence.has_tables(scan):
        return
    for port in scan.ports(server_ports.MAY_BE_CLAIMED, _has_sibling()):
        nic = _nic(scan, port)
        if not nic.history.nova_born:
            continue
        reasons = (why(nic, sibling) for sibling in _siblings(scan, port))
        reason = next(filter(None, reasons), None)
        server = _settled_server(scan, port) if reason else None
        if server and nic.host == server.host:
            yield check.port_finding(
                scan,
                port,
                f'Port {port.id} of server {server.id} {reason} Nova has '
                "since bound it to the server's host. Warning: the server may "
                'have it as a NIC by now, and the repair would unplug that.',
                actions.DeletePort(port),
                repair_class=constants.APPROVAL,
            )


def _order(nic: _Nic, proven: bool) -> str:
    if proven:
        return 'Nova created both for the same request, this one first.'
    if nic.history.nova_born:
        return 'Nova created the port; no record shows that it was replaced.'
    return evidence.NO_RECORD


def _may_be_plugged(
    server: nova.Server, port: ports.Port, successor: ports.Port
) -> str | None:
    """Nova shows a MAC only with an address, from a cache that it can lose."""
    if port.mac_address.lower() in server.macs:
        return (
            "Warning: the server has this port's MAC among its addresses, so "
            'the repair unplugs a NIC.'
        )
    if not port.addresses or successor.mac_address.lower() not in server.macs:
        return (
            "Warning: the server's addresses do not show which NICs it has, "
            'so the repair may unplug one.'
        )
    return None


class AbandonedCreate(evidence.ServerPortCheck):
    """Nova gave up waiting for a port's create, and made another."""

    name = 'port-abandoned-create'

    def find(self, scan: base.Scan) -> Iterator[finding.Finding]:
        scan.prove('nova')
        for port in scan.ports(server_ports.MAY_BE_UNCLAIMED, _has_sibling()):
            nic, siblings = _nic(scan, port), _siblings(scan, port)
            if nic.host or nic.history.claimed or not siblings:
                continue
            server = _settled_server(scan, port)
            if server and port.mac_address.lower() not in server.macs:
                yield self._report(scan, nic, siblings, server)
        yield from _adopted(self, scan, self._was_abandoned)

    def _was_abandoned(self, nic: _Nic, sibling: _Nic) -> str | None:
        if (
            _replaces(sibling, nic, nic.history.born_at)
            and sibling.history.claimed_at_birth
            and not nic.history.claimed_at_birth
        ):
            return (
                'was not claimed by the request that created it, which went '
                f'on to create and claim port {sibling.port.id}.'
            )
        return None

    def _report(
        self,
        scan: base.Scan,
        nic: _Nic,
        siblings: list[_Nic],
        server: nova.Server,
    ) -> finding.Finding:
        port = nic.port
        retries = [
            s for s in siblings if _replaces(s, nic, nic.history.born_at)
        ]
        successor = (retries or siblings)[0].port
        plugged = _may_be_plugged(server, port, successor)
        return self.port_finding(
            scan,
            port,
            text.sentences(
                f'Port {port.id} names server {port.device_id}, but was never '
                f'claimed. The server is settled, has port {successor.id} on '
                "that network, and does not show this port's MAC.",
                _order(nic, bool(retries)),
                plugged,
            ),
            actions.DeletePort(port),
            repair_class=constants.SAFE
            if retries and not plugged
            else constants.APPROVAL,
            vouched=bool(retries),
        )


class Rescheduled(evidence.ServerPortCheck):
    """A build failed on one host, and the next host made new ports."""

    name = 'port-rescheduled'

    def find(self, scan: base.Scan) -> Iterator[finding.Finding]:
        scan.prove('nova')
        bound_apart = ports.has(
            t.bindings.c.port_id,
            t.bindings.c.status == ports.ACTIVE,
            t.bindings.c.host != '',
            _has_sibling(
                sql.exists(
                    _other_binding,
                    _other_binding.c.port_id == _other.c.id,
                    _other_binding.c.status == ports.ACTIVE,
                    _other_binding.c.host != '',
                    _other_binding.c.host != t.bindings.c.host,
                )
            ),
        )
        for port in scan.ports(server_ports.MAY_BE_CLAIMED, bound_apart):
            yield from self._judge(scan, _nic(scan, port))
        yield from _adopted(self, scan, self._was_left)

    def _was_left(self, nic: _Nic, sibling: _Nic) -> str | None:
        first, second = nic.history.first_host, sibling.history.first_host
        # Nova creates all the NICs of one build before it binds any.
        if (
            _replaces(sibling, nic, nic.history.bound_at)
            and second not in (None, first)
            and nic.host == sibling.host
        ):
            return (
                f'was first bound to {first}. Then the same request created '
                f'port {sibling.port.id}, and bound that to {second}.'
            )
        return None

    def _judge(self, scan: base.Scan, nic: _Nic) -> Iterator[finding.Finding]:
        port = nic.port
        server = _settled_server(scan, port)
        if not server or nic.host in ('', server.host):
            return
        successors = [
            sibling
            for sibling in _siblings(scan, port)
            if sibling.host == server.host
            and _is_not_older(sibling.port, port)
        ]
        if (
            successors
            and nic.history.first_host in (None, nic.host)
            and {nic.host, server.host}
            <= scan.authority('nova').build_hosts(server.id)
            and not scan.authority('nova').migrations(server.id)
            # A migration may have begun, or the cell gone down, meanwhile.
            and scan.authority('nova').server(server.id) == server
        ):
            yield self._report(scan, nic, successors, server)

    def _report(
        self,
        scan: base.Scan,
        nic: _Nic,
        successors: list[_Nic],
        server: nova.Server,
    ) -> finding.Finding:
        port = nic.port
        proven = [
            s for s in successors if _replaces(s, nic, nic.history.bound_at)
        ]
        successor = (proven or successors)[0].port
        plugged = _may_be_plugged(server, port, successor)
        delete, unbind = actions.DeletePort(port), actions.UnbindPort(port)
        offers = (unbind,) if nic.history.supplied else (delete, unbind)
        return self.port_finding(
            scan,
            port,
            text.sentences(
                f'Port {port.id} is bound to {nic.host}, where the build of '
                f'server {server.id} failed. The server was built on '
                f'{server.host} with port {successor.id}, '
                'and has never migrated.',
                _order(nic, bool(proven)),
                plugged,
            ),
            *offers,
            repair_class=constants.SAFE
            if proven and not plugged
            else constants.APPROVAL,
            vouched=bool(proven),
        )


def _is_not_older(port: ports.Port, other: ports.Port) -> bool:
    if not (port.created_at and other.created_at):
        return False
    return port.created_at >= other.created_at
