"""The real openstack client, in an environment that has no Neutron."""

import subprocess

from neutron_consistency.tests.integration.keystone import base
from neutron_consistency.tests.integration.packaging import sources
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import shared
from neutron_consistency.tests.servers import venvs


class Client(process.Server):
    def start(self):
        self.bin = venvs.pinned('client') / 'bin'
        # Not into the environment itself, which other test runs share.
        process.run(
            *(process.program('uv'), 'pip', 'install', '--no-deps'),
            f'--python={self.bin}/python',
            f'--target={self.dir}/site',
            self.useFixture(sources.Sources()).wheel,
        )

    def run(self, program, *arguments, user='admin'):
        env = {
            **base.identity().client_environment(user),
            'PYTHONPATH': f'{self.dir}/site',
            'HOME': str(self.dir),  # no clouds.yaml, no stale plugin cache
        }
        done = subprocess.run(
            [self.bin / program, *arguments],
            capture_output=True,
            text=True,
            env=env,
            cwd=self.dir,
        )
        return cli.Result(done)


client = shared.once(Client)


class ClientTest(base.TestCase):
    def openstack(self, line, code=0, user='admin'):
        words = f'network consistency {line}'.split()
        result = client().run('openstack', *words, user=user)
        self.assertEqual(code, result.code, result)
        return result

    def test_the_environment_has_no_server_code(self):
        for module in ('neutron', 'neutron_lib', 'oslo_db', 'sqlalchemy'):
            result = client().run('python', '-c', f'import {module}')
            self.assertIn('ModuleNotFoundError', result.err)

    def test_list_show_and_set(self):
        kept, dismissed = base.plant(2)
        self.openstack(f'finding set {kept["id"]} --approve --reason=gone')
        self.openstack(f'finding set {dismissed["id"]} --dismiss --reason=no')
        self.assertEqual('dismissed', self.stored(dismissed)['state'])

        [row] = self.openstack(
            f'finding list --network={kept["network_id"]} '
            f'--check={base.CHECK} --long -f json'
        ).json
        self.assertEqual(
            (kept['id'], 'approved', kept['port_id'], 'gone'),
            (row['ID'], row['State'], row['Port'], row['Reason']),
        )

        shown = self.openstack(f'finding show {kept["id"]} -f json').json
        stored = self.stored(kept)
        stored.pop('tenant_id', None)
        self.assertEqual(stored, shown)

    def test_a_name_is_resolved_or_refused(self):
        [finding] = base.plant(1)
        self.cloud.update('network', finding['network_id'], name='named')
        [row] = self.openstack(
            'finding list --network=named --project=demo --long -f json'
        ).json
        self.assertEqual(finding['port_id'], row['Resource ID'])
        for option in ('--network=nope', '--check=nope'):
            self.assertIn(
                'nope', self.openstack(f'finding list {option}', 2).err
            )
        result = self.openstack(f'finding list --subnet={finding["port_id"]}')
        self.assertIn('there is no subnet', result.err)

    def test_status(self):
        self.assertIn(
            'guards bulk-ports', self.openstack('status show -f table').out
        )

    def test_an_unknown_finding_is_named(self):
        result = self.openstack(f'finding show {base.NO_SUCH_ID}', code=1)
        self.assertIn(f'{base.NO_SUCH_ID} could not be found', result.err)

    def test_a_member_is_refused(self):
        result = self.openstack('finding list', code=1, user='member')
        self.assertEqual('', result.out)
        self.assertIn('HTTP 403', result.err)
