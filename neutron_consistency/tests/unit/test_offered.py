"""What version 1.1 offered to other programs. Add lines; never remove one."""

import configparser
import importlib

import testtools

from neutron_consistency import extending
from neutron_consistency.checks.engine import registry
from neutron_consistency.tests.servers.venvs import ROOT

ENTRY_POINTS = {
    'console_scripts': {'neutron-consistency': 'cmd.main:main'},
    'neutron.service_plugins': {'consistency': 'plugin:ConsistencyPlugin'},
    'neutron.ipam_drivers': {'consistency': 'ipam.driver:Pool'},
    'oslo.config.opts': {'neutron-consistency': 'conf:list_opts'},
    'neutron.db.alembic_migrations': {
        'neutron-consistency': 'db.migration:alembic_migrations'
    },
    'neutron.status.upgrade.checks': {
        'neutron-consistency': 'upgrade_check:Checks'
    },
    'neutron.policies': {'neutron-consistency': 'api.policies:list_rules'},
    'oslo.policy.policies': {'neutron-consistency': 'api.policies:list_rules'},
    'openstack.cli.extension': {'consistency': 'osc.plugin'},
    'openstack.consistency.v1': {
        'network_consistency_blocker_list': 'osc.blockers:ListBlocker',
        'network_consistency_finding_list': 'osc.commands:ListFinding',
        'network_consistency_finding_set': 'osc.commands:SetFinding',
        'network_consistency_finding_show': 'osc.commands:ShowFinding',
        'network_consistency_status_show': 'osc.commands:ShowStatus',
    },
}
# Configuration files and the openstack client name these by their paths.
CLASSES = ('plugin:ConsistencyPlugin', 'ipam.driver:Pool', 'osc.client:Client')
EXTENDING = """
APPROVAL Changed Changes Check Check.asks Check.find Check.finding DeletePort
Finding Gone NotApplicable PortCheck PortCheck.port_finding Refused RestAction
RestAction.describe RestAction.send RestAction.took_effect RestAction.undo SAFE
Scan Scan.pages Scan.ports SqlAction SqlAction.apply SqlAction.changed_port
SqlAction.undo UnbindPort Unknown exists select
"""
CHECKS = """
binding-missing binding-orphan-level binding-stale-inactive dhcp-missing-port
dhcp-orphan-port dhcp-stranded-port dhcp-surplus-port floatingip-unreachable
host-stale-segment-mapping host-stale-tunnel-endpoint ipam-duplicate-address
ipam-leaked-address ipam-missing-subnet ipam-orphan-subnet ipam-pool-mismatch
ipam-unreserved-address port-abandoned-create port-deleted-server
port-missing-agent port-missing-floatingip port-missing-router
port-missing-trunk port-rescheduled port-surplus-agent-gateway
port-unknown-server project-deleted quota-usage-drift router-missing-attributes
router-overlapping-subnets router-port-mismatch router-stale-snat-port
router-unreachable-route segment-leaked-id segment-unreserved-id
segment-unused-dynamic
"""


def load(path):
    module, _, name = path.partition(':')
    found = importlib.import_module(f'neutron_consistency.{module}')
    if not name:
        return found
    if hasattr(found, name):
        return getattr(found, name)
    return load(f'{module}.{name}')


class OfferedTest(testtools.TestCase):
    def test_each_entry_point_has_its_path(self):
        setup = configparser.ConfigParser()
        setup.read(ROOT / 'setup.cfg')
        for group, points in ENTRY_POINTS.items():
            lines = setup['options.entry_points'][group].splitlines()
            for name, path in points.items():
                self.assertIn(f'{name} = neutron_consistency.{path}', lines)
                self.assertTrue(load(path))

    def test_each_class_is_at_its_path(self):
        for path in CLASSES:
            self.assertIsInstance(load(path), type)

    def test_each_name_for_other_packages(self):
        for path in EXTENDING.split():
            name, _, member = path.partition('.')
            self.assertIn(name, extending.__all__)
            found = getattr(extending, name)
            self.assertTrue(not member or hasattr(found, member), path)

    def test_each_checks_name(self):
        self.assertEqual(
            set(), set(CHECKS.split()) - set(registry.all_checks())
        )
