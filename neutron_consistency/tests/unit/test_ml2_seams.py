"""A Neutron that differs from what we wrap, which no real release can show."""

import types
from unittest import mock

import fixtures
from neutron.plugins.ml2 import db as ml2_db
from neutron.plugins.ml2 import plugin as ml2_plugin
from neutron.services.l3_router import l3_router_plugin
from neutron_lib import fixture
from neutron_lib.db import api as db_api
from oslo_config import cfg
from oslotest import base

from neutron_consistency.common import exceptions
from neutron_consistency.config import deployment
from neutron_consistency.config import options
from neutron_consistency.db.own import hosts
from neutron_consistency.db.own import tables
from neutron_consistency.guards import setup
from neutron_consistency.guards.ports import bulk_rollback


class Core(ml2_plugin.Ml2Plugin):
    def __new__(cls):
        return object.__new__(cls)

    def __init__(self):
        self.ipam = types.SimpleNamespace()


class InstallBase(base.BaseTestCase):
    def setUp(self):
        super().setUp()
        self.useFixture(fixture.CallbackRegistryFixture())
        ml2_db.subscribe()
        self.conf, self.core = cfg.ConfigOpts(), Core()
        options.register(self.conf)
        deployment.register_outside_server(self.conf)


class InstallTest(InstallBase):
    def refusal(self):
        return str(
            self.assertRaises(
                exceptions.CannotGuard, setup.install, self.conf, self.core
            )
        )

    def test_a_second_plugin_wraps_nothing_again(self):
        first = setup.install(self.conf, self.core)
        wrapped = self.core.create_port_bulk
        self.assertEqual(first, setup.install(self.conf, self.core))
        self.assertIs(wrapped, self.core.create_port_bulk)

    def test_another_signature_is_named(self):
        self.core.ipam.deallocate_ips_from_port = lambda context, port: None
        self.assertIn(
            'deallocate_ips_from_port takes (context, port), not (context, '
            'port, ips). Set [consistency] guard_bulk_ports = false',
            self.refusal(),
        )

    def test_a_missing_subscriber_is_named(self):
        self.useFixture(fixture.CallbackRegistryFixture())
        self.assertIn(
            'ML2 has not subscribed _prevent_segment', self.refusal()
        )


class OtherL3:
    def update_router(self, context, id, router):
        pass


class OptionalGuardTest(InstallBase):
    def install(self, l3):
        self.addCleanup(db_api.sqla_remove_all)
        return setup.install_optional(self.conf, self.core, l3)

    def test_another_l3_plugin_is_left_as_it_is(self):
        l3 = OtherL3()
        self.assertEqual(
            [
                'subnet-create',
                'skipped (another L3 plugin): network-in-use router-update '
                'router-interface floatingip-create',
            ],
            self.install(l3),
        )
        self.assertEqual({}, vars(l3))

    def test_another_signature_skips_that_guard_alone(self):
        log = self.useFixture(fixtures.FakeLogger())
        l3 = object.__new__(l3_router_plugin.L3RouterPlugin)
        l3._delete_current_gw_port = lambda context, router: None
        *installed, note = self.install(l3)
        self.assertEqual('skipped (see the log): router-update', note)
        self.assertEqual(4, len(installed))
        self.assertIn('gw_port takes (context, router), not', log.output)
        self.assertNotIn('update_router', vars(l3))

    def test_the_longest_status_fits_its_column(self):
        guards = setup.install(self.conf, self.core)
        self.core.create_subnet = lambda context: None
        guards += self.install(OtherL3())
        stored = ','.join(hosts._without_bulk(guards))
        self.assertIn('skipped (see the log): subnet-create', stored)
        self.assertLessEqual(len(stored), tables.hosts.c.guards.type.length)


class RollbackTest(base.BaseTestCase):
    """A database that fails in the clean-up."""

    def setUp(self):
        super().setUp()
        self.log = self.useFixture(fixtures.FakeLogger())
        self.core, self.context = mock.Mock(), mock.Mock(request_id='req-1')

    def broken(self, name, *effects):
        patch = fixtures.MockPatchObject(
            bulk_rollback, name, side_effect=effects
        )
        self.useFixture(patch)
        return bulk_rollback.Rollback(self.core, internal_ipam=True)

    def test_ports_that_cannot_be_looked_up_count_as_present(self):
        rollback = self.broken('_subnets_by_port', OSError('down'))
        self.assertTrue(rollback.delete_ports(self.context, {'p'}))
        self.assertIn(
            'ports p, which keep their reservations: down', self.log.output
        )

    def test_one_failed_release_does_not_stop_the_next(self):
        rollback = self.broken('_release_row', OSError('down'), True)
        address = bulk_rollback.reservations.Address
        rollback.release(self.context, {address('s', '1'), address('s', '2')})
        self.assertEqual(
            'Bulk req-1: could not release 1 in subnet s, which stays '
            'reserved: down\nBulk req-1: released 2 in subnet s\n',
            self.log.output,
        )
