"""A server's port goes, or is unbound, when the server does.

A 404 proves nothing: a running server without its instance mapping gives one,
as do archived servers and other regions'. Only Nova's deleted list does.
"""

from __future__ import annotations

from typing import Iterator

from neutron_consistency.actions import ports as actions
from neutron_consistency.checks.engine import base
from neutron_consistency.checks.nova import evidence
from neutron_consistency.common import constants
from neutron_consistency.common import exceptions
from neutron_consistency.common import text
from neutron_consistency.compat import sql
from neutron_consistency.db import paging
from neutron_consistency.db.neutron import ports
from neutron_consistency.db.neutron import server_ports
from neutron_consistency.db.neutron import tables as t
from neutron_consistency.db.own.finding import Finding

_NAMES_A_SERVER = server_ports.MAY_NAME_A_SERVER


def _missing_servers(scan: base.Scan) -> dict[str, bool]:
    """Return the servers that give a 404, each with whether it is deleted."""
    # The ports are read before Nova's list. A server is older than its ports,
    # so the list must have each one that is alive.
    suspects: set[str] = set()
    query = sql.select(t.ports.c.device_id).where(_NAMES_A_SERVER).distinct()
    for page in scan.port_pages():
        suspects.update(row[0] for row in scan.db.fetch(query.where(page)))

    scan.prove('nova')
    nova = scan.authority('nova')
    listed = evidence.is_worth_a_list(scan, len(suspects))
    if listed and suspects:
        suspects.difference_update(nova.server_ids())

    missing = {}
    for done, server_id in enumerate(sorted(suspects)):
        scan.on_progress(done, len(suspects))
        if not text.is_uuid(server_id):  # The id is about to go into a URL.
            continue
        server = nova.server(server_id)
        if not server:
            missing[server_id] = nova.is_deleted(server_id)
        elif listed and server.status not in ('SOFT_DELETED', 'DELETED'):
            raise exceptions.Unknown(
                f"Nova's list of servers is short: it lacks {server_id}, "
                'which exists.'
            )
    if not all(missing.values()):
        # Once its cell is down, a deleted server looks like an archived one.
        nova.require_cells()
    return missing


def _orphans(
    scan: base.Scan, *, deleted: bool
) -> Iterator[tuple[ports.Port, evidence.History]]:
    missing = scan.once('missing servers', lambda: _missing_servers(scan))
    server_ids = (id for id, known in missing.items() if known == deleted)
    only = [t.ports.c.id == scan.scope.port_id] if scan.scope.port_id else []
    for batch in paging.batches(server_ids):
        found = scan.db.ask(
            ports.find, t.ports.c.device_id.in_(batch), _NAMES_A_SERVER, *only
        )
        for some in paging.batches(found):
            yield from zip(some, evidence.histories(scan, some))


class DeletedServer(evidence.ServerPortCheck):
    name = 'port-deleted-server'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        evidence.warn_if_nova_is_unrecognised(scan)
        for port, history in _orphans(scan, deleted=True):
            delete, unbind = actions.DeletePort(port), actions.UnbindPort(port)
            offers: tuple[actions.PortAction, ...]
            if history.nova_born:
                origin, offers = 'Nova created the port.', (delete,)
            elif history.supplied:
                origin, offers = 'A user supplied the port.', (unbind,)
            else:
                origin, offers = evidence.NO_RECORD, (unbind, delete)
            safe = history.nova_born or history.supplied
            yield self.port_finding(
                scan,
                port,
                text.sentences(
                    f'Port {port.id} belongs to server {port.device_id}, '
                    'which Nova lists as deleted.',
                    origin,
                ),
                *offers,
                repair_class=constants.SAFE if safe else constants.APPROVAL,
                vouched=safe,
            )


class UnknownServer(evidence.ServerPortCheck):
    name = 'port-unknown-server'

    def find(self, scan: base.Scan) -> Iterator[Finding]:
        for port, history in _orphans(scan, deleted=False):
            if not (port.device_owner or history.nova_born):
                continue  # Nothing says that its device is a server.
            yield self.port_finding(
                scan,
                port,
                text.sentences(
                    f'Port {port.id} belongs to server {port.device_id}, for '
                    'which Nova answers 404 but lists no deletion. It may '
                    'have been archived, or it may still run: without its '
                    'instance mapping, or in another region.',
                    'Nova created the port.' if history.nova_born else None,
                    'A user supplied the port.' if history.supplied else None,
                ),
                actions.UnbindPort(port),
                actions.DeletePort(port),
                repair_class=constants.APPROVAL,
                must_choose=True,
            )
