"""Tempest, in an environment of its own."""

import io
import subprocess

import subunit
import testtools

from neutron_consistency.tests.servers import keystone
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import venvs

_ABSENT_SERVICES = ('cinder', 'glance', 'horizon', 'nova', 'swift')


def run(cloud, *names):
    """Return testtools' record of each test: its id, status and details."""
    config = process.write_ini(cloud.dir / 'tempest.conf', _config(cloud))
    env = process.environment(
        TEMPEST_CONFIG_DIR=str(config.parent), TEMPEST_CONFIG=config.name
    )
    python = venvs.pinned('tempest') / 'bin' / 'python'
    done = subprocess.run(
        [python, '-m', 'subunit.run', *names],
        capture_output=True,
        env=env,
        cwd=cloud.dir,
    )
    records = _parse(done.stdout)
    if not records:
        raise RuntimeError(f'Tempest ran nothing: {done.stderr.decode()}')
    return records


def _config(cloud):
    public = cloud.create('network', **{'router:external': True})['id']
    cloud.subnet(public, '192.0.2.0/24', enable_dhcp=False)
    return {
        'DEFAULT': {'log_dir': cloud.dir},
        'oslo_concurrency': {'lock_path': cloud.dir},
        'auth': {
            'admin_username': 'admin',
            'admin_password': keystone.PASSWORD,
            'admin_project_name': 'admin',
            'admin_domain_name': 'Default',
            'create_isolated_networks': False,
            'tempest_roles': 'member',
        },
        'identity': {'uri_v3': cloud.keystone.endpoint},
        'network': {'public_network_id': public},
        'network-feature-enabled': {'ipv6_subnet_attributes': True},
        'service_available': {
            'neutron': True,
            **dict.fromkeys(_ABSENT_SERVICES, False),
        },
    }


def _parse(stream):
    records = []
    result = testtools.StreamToDict(records.append)
    result.startTestRun()
    subunit.ByteStreamToStreamResult(
        io.BytesIO(stream), non_subunit_name='stdout'
    ).run(result)
    result.stopTestRun()
    return [record for record in records if record['status'] != 'exists']
