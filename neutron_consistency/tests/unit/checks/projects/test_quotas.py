"""Neutron's stored counts of each project's resources."""

from neutron.conf import quota as neutrons

from neutron_consistency.cmd import config
from neutron_consistency.compat import quotas
from neutron_consistency.config import deployment
from neutron_consistency.db.neutron import quota_usages
from neutron_consistency.tests.unit import one_check
from neutron_consistency.tests.unit.small_cloud import PROJECT

TRACKING = {'quota_driver': quotas.TRACKING_DRIVER}


class UsageTest(one_check.TestCase):
    check = 'quota-usage-drift'

    def setUp(self):
        super().setUp()
        self.cli = self.with_config(quotas=TRACKING)

    def store(self, resource, in_use, **row):
        row = {'project_id': PROJECT, 'resource': resource, **row}
        self.db.add('quotausages', in_use=in_use, **row)

    def test_our_defaults_are_neutrons(self):
        theirs = {
            opt.name: opt.default
            for opts in vars(neutrons).values()
            if isinstance(opts, list)
            for opt in opts
        }
        self.assertEqual(theirs['quota_driver'], quotas.default_driver())
        conf = config.load(self.cli.argv()[1:])
        for resource in quota_usages.TRACKED:
            self.assertEqual(
                theirs.get(f'quota_{resource}', theirs['default_quota']),
                deployment.default_quota(conf, resource),
            )

    def test_counts_that_refuse_nothing(self):
        self.store('network', 1)
        self.store('subnet', 0)
        self.store('port', 9, dirty=1)
        self.store('router', 9)
        self.db.add('quotas', project_id=PROJECT, resource='router', limit=-1)
        self.store('subnetpool', 9)  # has no limit by default
        self.store('a_vendors', 9)
        self.assertEqual([], self.found())

    def test_each_resource_is_counted_for_its_own_project(self):
        self.cli = self.with_config(quotas={**TRACKING, 'default_quota': 5})
        for resource in quota_usages.TRACKED:
            self.store(resource, 1, project_id='other')
        self.assertEqual(len(quota_usages.TRACKED), len(self.found()))
        self.assertEqual([], self.found(f'--project={PROJECT}'))

    def test_drivers_that_use_no_stored_count(self):
        self.store('network', 9)
        driver = 'neutron.db.quota.driver_nolock.DbQuotaNoLockDriver'
        self.assert_skipped('NoLockDriver', quotas={'quota_driver': driver})
        self.assert_skipped(
            'is off', quotas={**TRACKING, 'track_quota_usage': False}
        )

    def test_undo_is_refused_once_the_usage_has_changed(self):
        self.store('network', 9)
        finding_id = self.repair()
        self.cloud.network('another')
        self.assert_undo_refused('has changed since', finding_id)
