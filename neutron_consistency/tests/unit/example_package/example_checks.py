"""Checks of another package. It imports nothing of ours but the facade."""

import sqlalchemy as sa

from neutron_consistency import extending

NETWORKS = sa.table('networks', sa.column('id'), sa.column('name'))


class TrimName(extending.SqlAction):
    name = 'example-trim-name'
    verb = 'trim'

    def __init__(self, id, old):
        self.changes = {'id': id, 'old': old, 'new': old.strip()}

    def apply(self, db, conf):
        id, old, new = self.changes.values()
        if not _rename(db, id, old, new):
            raise extending.Changed('The network has been renamed.')
        return self.changes

    @classmethod
    def undo(cls, db, conf, changes):
        if not _rename(db, changes['id'], changes['new'], changes['old']):
            raise extending.Refused('The network has been renamed since.')
        return 'The network has its old name.'


def _rename(db, id, old, new):
    update = NETWORKS.update().where(NETWORKS.c.id == id)
    update = update.where(NETWORKS.c.name == old).values(name=new)
    return db.execute(update).rowcount


class PaddedName(extending.Check):
    name = 'example-padded-name'
    resource_type = 'network'

    def find(self, scan):
        for id, name in scan.db.fetch(extending.select(NETWORKS)):
            if name and name != name.strip():
                yield self.finding(
                    (id,),
                    f'The name of network {id} has spaces around it.',
                    TrimName(id, name),
                    resource_id=id,
                    network_id=id,
                )


class Reckless(extending.PortCheck):
    """Calls it safe to delete any port."""

    name = 'example-reckless'

    def find(self, scan):
        for port in scan.ports():
            delete = extending.DeletePort(port)
            yield self.port_finding(scan, port, 'It is a port.', delete)


class Crashing(extending.PortCheck):
    name = 'example-crashing'

    def find(self, scan):
        raise KeyError('oops')
