"""A server in the Nova cloud."""

import json

from neutron_consistency.tests.servers import nova
from neutron_consistency.tests.servers import nova_cloud
from neutron_consistency.tests.servers import process


class Server:
    """Begins to boot, as the member.

    :param faults: words of launchers/nova_compute.py
    :param nics: each {'uuid': network id} or {'port': port id}
    """

    def __init__(self, cloud, faults, nics):
        self._nova, self._neutron = cloud.nova, cloud.neutron
        request = {
            'name': f'server {faults}'.strip(),
            'imageRef': cloud.image_id,
            'flavorRef': nova_cloud.SMALL,
            'networks': nics,
        }
        self.id = self._nova.call(
            'POST', 'servers', {'server': request}, user='member'
        )['server']['id']
        self.path = f'servers/{self.id}'

    def show(self):
        return self._nova.call('GET', self.path)['server']

    @property
    def host(self):
        return self.show()['OS-EXT-SRV-ATTR:host']

    @property
    def other_host(self):
        [other] = set(nova.HOSTS) - {self.host}
        return other

    @property
    def macs(self):
        networks = self.show()['addresses'].values()
        return {ip['OS-EXT-IPS-MAC:mac_addr'] for n in networks for ip in n}

    def ports(self):
        path = f'ports?device_id={self.id}'
        return self._neutron.expect(200, 'GET', path)['ports']

    def wait(self, vm_state):
        """Wait for this state, with no task under way."""

        def reached():
            # Showing a server would keep Neutron busy too.
            states = self._nova.db.column(
                'SELECT vm_state FROM instances '
                'WHERE uuid = %s AND task_state IS NULL',
                self.id,
            )
            if states == ['error'] != [vm_state]:
                raise AssertionError(self.show().get('fault'))
            return states == [vm_state]

        process.wait_until(reached, f'{self.path} to be {vm_state}')
        return self

    def wait_until_held(self):
        held = self._nova.dir / f'held-{self.id}'
        process.wait_until(held.exists, f'{self.path} to be held')
        return self

    def wait_until_it_lacks(self, mac):
        process.wait_until(lambda: mac not in self.macs, f'{mac} to go')

    def heal(self):
        """Let Nova's periodic task bind every port to this server's host."""
        host, marker = self.host, self._nova.dir / f'heal-{self.id}'
        marker.touch()
        try:
            process.wait_until(
                lambda: {p['binding:host_id'] for p in self.ports()} == {host},
                'the heal task',
                pause=1,
            )
        finally:
            marker.unlink()

    def release(self):
        (self._nova.dir / f'go-{self.id}').touch()

    def act(self, action, arguments=None, user='admin'):
        body = {action: arguments}
        self._nova.call('POST', f'{self.path}/action', body, user=user)

    def attach(self, network_id):
        body = {'interfaceAttachment': {'net_id': network_id}}
        path = f'{self.path}/os-interface'
        self._nova.call('POST', path, body, user='member')

    def begin_live_migration(self):
        self.act('os-migrateLive', {'host': None, 'block_migration': 'auto'})

    def wait_until_migrated(self):
        def completed():
            return self._nova.db.column(
                'SELECT DISTINCT status FROM migrations '
                'WHERE instance_uuid = %s',
                self.id,
            ) == ['completed']

        process.wait_until(completed, f'{self.path} to migrate')

    def wait_for_migration(self, *statuses):
        """Wait until the newest migration has one of these, and no task."""

        def reached():
            return self._nova.db.column(
                'SELECT m.status FROM migrations m, instances i '
                'WHERE i.uuid = %s AND m.instance_uuid = i.uuid '
                'AND i.task_state IS NULL ORDER BY m.id DESC LIMIT 1',
                self.id,
            ) in [[status] for status in statuses]

        process.wait_until(reached, f'a migration to be {statuses}', 60)

    def plugged_as(self):
        """The VIF types that Nova gives to its driver in a hard reboot."""
        self.act('reboot', {'type': 'HARD'}, user='member')
        self.wait('active')
        (cache,) = self._nova.db.column(
            'SELECT network_info FROM instance_info_caches '
            'WHERE instance_uuid = %s',
            self.id,
        )
        return [vif['type'] for vif in json.loads(cache)]

    def live_migrate(self):
        self.begin_live_migration()
        self.wait_until_migrated()

    def soft_delete(self):
        self._nova.call('DELETE', self.path, user='member')
        self.wait('soft-delete')

    def delete(self):
        self.act('forceDelete', user='member')
        process.wait_until(
            lambda: self._nova.api('GET', self.path).status == 404,
            f'{self.path} to go',
            pause=0.5,
        )

    def lose_mapping(self):
        self._nova.api_db.sql(
            'DELETE FROM instance_mappings WHERE instance_uuid = %s', self.id
        )
