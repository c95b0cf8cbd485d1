"""What the first release printed and stored is still what we do and read.

format_1.json was written by commit e7b417b for the state of first_faults.py.
"""

import json
import pathlib

from neutron_consistency.tests.servers import nova_stand_in
from neutron_consistency.tests.unit import first_faults
from neutron_consistency.tests.unit import small_cloud

PINNED = json.loads(
    pathlib.Path(__file__).with_name('format_1.json').read_text()
)
# Undoing these would free what a live port or segment has.
HARMFUL_TO_UNDO = ('reserve-address', 'reserve-segment-id')


class FormatTest(small_cloud.TestCase):
    def setUp(self):
        super().setUp()
        nova = self.useFixture(nova_stand_in.Nova())
        first_faults.plant(self.cloud, nova)
        self.cli = self.with_config(nova=nova.options)
        self.checks = f'--check={",".join(PINNED["findings"])}'

    def repair_in_sql(self):
        ids = [form['finding_id'] for form in PINNED['journal'].values()]
        self.assert_outcomes(
            ['repaired'] * len(ids), self.cli.repair_now(*ids)
        )

    def test_each_checks_finding_id(self):
        self.assertEqual(
            [(check, f['id']) for check, f in PINNED['findings'].items()],
            [(f['check'], f['id']) for f in self.cli.findings(self.checks)],
        )

    def test_stored_clocks_and_approvals_still_fit_their_findings(self):
        self.cli.json('scan')
        stored = dict(
            self.db.sql('SELECT id, version FROM consistency_findings')
        )
        for check, pinned in PINNED['findings'].items():
            if check != 'ipam-missing-subnet':  # it has gained a repair
                self.assertEqual(
                    pinned['version'], stored[pinned['id']], check
                )

    def test_each_journal_form(self):
        self.repair_in_sql()
        self.assertEqual(
            PINNED['journal'],
            {
                e['action']: {key: e[key] for key in ('finding_id', 'changes')}
                for e in self.cli.json('history')
            },
        )

    def test_each_journal_form_is_undone(self):
        self.repair_in_sql()
        for action, form in PINNED['journal'].items():
            result = self.cli.run('undo', form['finding_id'])
            self.assertEqual(
                int(action in HARMFUL_TO_UNDO), result.code, result
            )

    def test_each_finding_names_its_resource(self):
        id_of = small_cloud.id_of
        resources = {
            f['check']: (f['resource_type'], f['resource_id'])
            for f in self.cli.findings()
        }
        for check, expected in {
            'ipam-leaked-address': ('subnet', id_of('ipam subnet')),
            'ipam-unreserved-address': ('port', id_of('unreserved')),
            'segment-leaked-id': ('segmentation-id', 'vlan:physnet0:250'),
            'segment-unused-dynamic': ('segment', id_of('dynamic')),
            'dhcp-missing-port': ('network', id_of('portless')),
            'port-rescheduled': ('port', id_of('first build')),
        }.items():
            self.assertEqual(expected, resources[check])
        self.assertTrue(all(map(all, resources.values())), resources)
