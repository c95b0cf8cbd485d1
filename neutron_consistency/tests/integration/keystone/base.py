"""One Neutron behind a real Keystone, with findings in the demo project."""

import uuid

import testtools

from neutron_consistency.common import text
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import keystone
from neutron_consistency.tests.servers import shared

CHECK = 'port-missing-floatingip'
FINDINGS = 'consistency-findings'
STATUS = 'consistency-status'
NO_SUCH_ID = '0' * text.FINDING_ID_LENGTH


@shared.once
def identity():
    return keystone.Keystone(shared.database_server())


@shared.once
def guarded():
    return keystone.Neutron(identity(), shared.neutron_database())


def plant(count):
    """Return the stored findings of new ports whose floating IP is gone."""
    cloud, project = guarded(), {'project_id': identity().projects['demo']}
    network_id = cloud.create('network', **project)['id']
    for _ in range(count):
        cloud.create(
            'port',
            network_id=network_id,
            device_owner='network:floatingip',
            device_id=str(uuid.uuid4()),
            **project,
        )
    cli.Cli(cloud).json('scan')
    path = f'{FINDINGS}?network_id={network_id}&sort_key=id&sort_dir=asc'
    found = cloud.expect(200, 'GET', path)['consistency_findings']
    if len(found) != count:
        raise AssertionError(f'planted {count} faults, but found {found}')
    return found


class TestCase(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.cloud = guarded()

    def stored(self, finding):
        path = f'{FINDINGS}/{finding["id"]}'
        return self.cloud.expect(200, 'GET', path)['consistency_finding']
