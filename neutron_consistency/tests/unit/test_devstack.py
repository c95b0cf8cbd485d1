"""The DevStack plugin's phases, run in bash against recording stand-ins."""

import os
import pathlib

import testtools

from neutron_consistency import conf
from neutron_consistency.config import options
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import venvs

PLUGIN = venvs.ROOT / 'devstack'
COMMAND = '/usr/local/bin/neutron-consistency'

# As stack.sh does, this sources the files inside a function, under errexit.
DEVSTACK = r"""
set -o errexit
NEUTRON_CONF=neutron.conf REGION_NAME=RegionOne
NEUTRON_BIN_DIR=${NEUTRON_BIN_DIR:-/usr/local/bin}

function record { local IFS=$'\t'; echo "$*"; }
for name in setup_develop neutron_service_plugin_class_add iniset inidelete \
        sudo create_service_user /usr/local/bin/neutron-consistency \
        configure_keystone_authtoken_middleware; do
    eval "function $name { record $name \"\$@\"; }"
done
function echo_summary { :; }
function trueorfalse { echo "${!2:-$1}"; }
function is_service_enabled {
    for name; do [[ ,$ENABLED_SERVICES, == *,$name,* ]] && return; done
    return 1
}

function run_phase {
    source "$PLUGIN/settings"
    source "$PLUGIN/plugin.sh" "$@"
}
run_phase "$@"
"""


def calls(phase, services='q-svc', **local_conf):
    """What the plugin asks of DevStack in a phase."""
    env = {
        'PATH': os.environ['PATH'],
        'PLUGIN': str(PLUGIN),
        'ENABLED_SERVICES': services,
        **local_conf,
    }
    output = process.run(
        'bash', '-c', DEVSTACK, 'stack.sh', *phase.split(), env=env
    )
    return [tuple(line.split('\t')) for line in output.splitlines()]


def options_set(**local_conf):
    return {
        call[3]: call[4]
        for call in calls('stack post-config', **local_conf)
        if call[:3] == ('iniset', 'neutron.conf', options.GROUP)
    }


class DevStackTest(testtools.TestCase):
    def test_install_develops_this_checkout(self):
        [(function, path)] = calls('stack install')
        self.assertEqual('setup_develop', function)
        self.assertEqual(venvs.ROOT, pathlib.Path(path).resolve())

    def test_post_config_enables_the_plugin_and_gives_it_credentials(self):
        file, group = 'neutron.conf', options.NEUTRON_GROUP
        helper = 'configure_keystone_authtoken_middleware'
        self.assertEqual(
            [
                ('neutron_service_plugin_class_add', 'consistency'),
                (helper, file, 'neutron-consistency', group),
                ('iniset', file, group, 'region_name', 'RegionOne'),
            ],
            calls('stack post-config'),
        )

    def test_the_command_of_a_virtual_environment_is_put_on_the_path(self):
        self.assertEqual(
            ('sudo', 'ln', '-sf', '/v/neutron-consistency', '/usr/local/bin'),
            calls('stack install', NEUTRON_BIN_DIR='/v')[-1],
        )
        self.assertEqual([('sudo', 'rm', '-f', COMMAND)], calls('clean'))

    def test_our_user_is_made_on_the_node_that_runs_keystone(self):
        self.assertIn(
            ('create_service_user', 'neutron-consistency', 'admin'),
            calls('stack post-config', 'q-svc,keystone'),
        )

    def test_novas_credentials_go_only_if_keystone_has_no_such_user(self):
        removal = ('inidelete', 'neutron.conf', 'nova', 'auth_type')
        self.assertIn(removal, calls('stack post-config', 'q-svc,keystone'))
        for services in ('q-svc,keystone,n-api', 'q-svc'):
            self.assertNotIn(removal, calls('stack post-config', services))

    def test_the_last_phase_scans(self):
        self.assertEqual([(COMMAND, 'scan')], calls('stack test-config'))

    def test_a_value_is_passed_on_whole(self):
        self.assertEqual(
            {'auto_repair': 'one, two', 'scan_interval': '0'},
            options_set(
                NEUTRON_CONSISTENCY_AUTO_REPAIR='one, two',
                NEUTRON_CONSISTENCY_SCAN_INTERVAL='0',
            ),
        )

    def test_every_setting_sets_an_option_that_exists(self):
        lines = (PLUGIN / 'settings').read_text().splitlines()
        names = [line.split('=')[0] for line in lines if '=${' in line]
        written = options_set(**{name: name for name in names})
        self.assertEqual(sorted(names), sorted(written.values()))
        known = {opt.dest for opt in dict(conf.list_opts())[options.GROUP]}
        self.assertEqual(set(), set(written) - known)

    def test_the_ipam_driver_is_set_only_on_request(self):
        setting = ('iniset', 'neutron.conf', 'DEFAULT', 'ipam_driver')
        for value, expected in ('True', [('consistency',)]), ('False', []):
            made = calls(
                'stack post-config', NEUTRON_CONSISTENCY_IPAM_DRIVER=value
            )
            self.assertEqual(
                expected, [call[4:] for call in made if call[:4] == setting]
            )

    def test_either_name_of_the_api_service_counts(self):
        self.assertEqual(
            calls('stack post-config', 'q-svc'),
            calls('stack post-config', 'neutron-api'),
        )

    def test_a_node_without_the_api_is_left_alone(self):
        for phase in ('stack install', 'stack post-config'):
            self.assertEqual([], calls(phase, 'q-agt'), phase)

    def test_the_other_phases_do_nothing(self):
        for phase in ('stack pre-install', 'stack extra', 'unstack'):
            self.assertEqual([], calls(phase), phase)
