"""These questions ask whether OVN's databases answer, and are this cloud's."""

from __future__ import annotations

from neutron_consistency.actions.ovn import holders as ovn_holders
from neutron_consistency.checks.ovn import northd as backlog
from neutron_consistency.clients.ovn import northd as ovn_northd
from neutron_consistency.clients.ovn.client import Ovn
from neutron_consistency.common import exceptions
from neutron_consistency.doctor import answers
from neutron_consistency.doctor.answers import Answer

REMEDY = (
    'Check the connections, keys and certificates in [ovn]. If this host '
    'cannot reach OVN, turn [consistency] check_ovn off.'
)
_OFF = Answer(
    answers.NOTE,
    '[consistency] check_ovn is off, so OVN is not asked before a repair.',
)


def northbound(installation: answers.Installation) -> Answer:
    cloud = installation.cloud
    if not cloud.ovn.is_enabled:
        return _OFF
    _ = cloud.ovn.north.tables
    try:
        if why := ovn_holders.wrong_database(cloud):
            return Answer(answers.NO, why, 'Check [ovn] ovn_nb_connection.')
    except exceptions.DatabaseError:
        return Answer(answers.UNKNOWN, 'It answers. This needs the database.')
    return Answer(answers.YES, f'{cloud.ovn.north.remote} answers.')


def southbound(installation: answers.Installation) -> Answer:
    client = installation.cloud.ovn
    if not client.is_enabled:
        return _OFF
    number = len(client.south.select('Chassis', 'name'))
    word = answers.YES if number else answers.NOTE
    return Answer(word, f'{client.south.remote} has {number} chassis.')


def northd(installation: answers.Installation) -> Answer:
    if not installation.cloud.ovn.is_enabled:
        return _OFF
    # The other questions use the cloud's own connections meanwhile.
    client = Ovn(installation.cloud.conf)
    try:
        if not ovn_northd.counters(client).has_run:
            return Answer(answers.NOTE, 'ovn-northd has never run here.')
        ids = installation.cloud.db.ask(backlog.newest)
        if left := backlog.lasting_backlog(client, ids):
            return Answer(answers.NO, backlog.described(left), backlog.REMEDY)
    finally:
        client.start_afresh()
    return Answer(answers.YES, 'It has passed on the last changes of ports.')
