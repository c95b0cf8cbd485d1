"""A Neutron that differs from what we rely on, which no real release shows."""

import ast
import contextlib
import inspect
import itertools
import pathlib
import re

import fixtures
from neutron.db import ipam_pluggable_backend
from neutron.plugins.ml2 import db as ml2_db
from neutron.plugins.ml2 import plugin as ml2_plugin
from neutron.services.l3_router import l3_router_plugin
from neutron.services.ovn_l3 import plugin as ovn_l3_plugin
from neutron_lib import fixture
from neutron_lib.callbacks import registry
from neutron_lib.db import api as db_api
from oslo_config import cfg
from oslotest import base
import sqlalchemy as sa

from neutron_consistency.common import exceptions
from neutron_consistency.common.skipping import Reason
from neutron_consistency.common.skipping import Skipped
from neutron_consistency.compat import seams
from neutron_consistency.config import deployment
from neutron_consistency.config import options
from neutron_consistency.db.own import hosts
from neutron_consistency.db.own import tables
from neutron_consistency.guards import setup
from neutron_consistency.guards.engine import guard

L3 = l3_router_plugin.L3RouterPlugin
OVN_L3 = ovn_l3_plugin.OVNL3RouterPlugin


class OtherL3(L3):
    def update_router(self, context, id, router):
        pass

    add_router_interface = create_floatingip = update_router
    delete_floatingip = update_router


def named_seams(kind):
    return [seam for seam in kind.relied_on() if isinstance(seam, seams.Name)]


@contextlib.contextmanager
def renamed(owner, name):
    """Take the name from its module, or from each class that has it."""
    kind = owner if inspect.isclass(owner) else type(owner)
    homes = [owner] if inspect.ismodule(owner) else kind.__mro__
    kept = {home: vars(home)[name] for home in homes if name in vars(home)}
    for home in kept:
        delattr(home, name)
    try:
        yield
    finally:
        for home, value in kept.items():
            setattr(home, name, value)


class SeamsBase(base.BaseTestCase):
    def setUp(self):
        super().setUp()
        self.log = self.useFixture(fixtures.FakeLogger())
        self.listen = self.useFixture(
            fixtures.MockPatchObject(db_api, 'sqla_listen')
        ).mock

    def server(self, l3=L3, only=None):
        """Neutron's real classes, which have not been started."""
        self.useFixture(fixture.CallbackRegistryFixture())
        ml2_db.subscribe()
        self.listen.reset_mock()
        conf, core = cfg.ConfigOpts(), object.__new__(ml2_plugin.Ml2Plugin)
        core.ipam = object.__new__(ipam_pluggable_backend.IpamPluggableBackend)
        options.register(conf)
        deployment.register_outside_server(conf)
        for kind in setup.GUARDS:
            conf.set_override(kind.option, only in (None, kind), 'consistency')
        return guard.Server(core, l3 and object.__new__(l3), conf)

    def traces(self, server):
        """Whatever a guard has attached to Neutron."""
        plugins = (server.core, server.core.ipam, server.l3)
        return (
            [n for p in plugins for n, v in vars(p).items() if callable(v)],
            sorted(registry._get_callback_manager()._index),
            self.listen.call_count,
        )


class InstallTest(SeamsBase):
    def test_every_guard_fits_this_neutron_and_is_attached_once(self):
        server = self.server()
        names, skipped = setup.install(server)
        self.assertEqual([], skipped)
        self.assertEqual(
            {'fence', *(k.name for k in setup.GUARDS)}, set(names)
        )
        wrapped, traces = server.core.create_port_bulk, self.traces(server)
        self.assertEqual((names, []), setup.install(server))
        self.assertIs(wrapped, server.core.create_port_bulk)
        self.assertEqual(traces, self.traces(server))

    def test_every_guard_fits_ovn_router(self):
        server = self.server(OVN_L3)
        self.assertEqual([], setup.install(server)[1])

    def assert_skipped_whole(self, kind, server, seam):
        before = self.traces(server)
        if kind.is_required:
            error = self.assertRaises(
                exceptions.ConsistencyError, setup.install, server
            )
            self.assertIn(seam.name, str(error))
            self.assertIn(f'{kind.option} = false', str(error))
        else:
            self.assertEqual(
                ([], [Skipped(kind.name, Reason.CHANGED, seam.name)]),
                setup.install(server),
            )
        self.assertEqual(before, self.traces(server), (kind, seam))

    def test_without_any_one_seam_a_guard_is_skipped_whole(self):
        tried = set()
        for kind, l3 in itertools.product(setup.GUARDS, (L3, OVN_L3)):
            for seam in named_seams(kind):
                server = self.server(l3, only=kind)
                with contextlib.ExitStack() as stack:
                    if not seam.owners(server):
                        continue  # this release's bulk has no clean-up
                    for owner in seam.owners(server):
                        stack.enter_context(renamed(owner, seam.name))
                    if seam.needed(server):
                        self.assert_skipped_whole(kind, server, seam)
                tried.add(seam.name)
        self.assertLessEqual(
            {'_update_router_gw_port', 'router_gw_port_has_floating_ips'},
            tried,
        )

    def test_with_other_parameters_a_guard_is_skipped_whole(self):
        for kind in setup.GUARDS:
            for seam in filter(lambda each: each.takes, named_seams(kind)):
                server = self.server(only=kind)
                for owner in seam.owners(server):
                    setattr(owner, seam.name, lambda other: None)
                if seam.owners(server):
                    self.assert_skipped_whole(kind, server, seam)
        self.assertIn('takes (other), not (context, id)', self.log.output)

    def test_a_missing_subscriber_is_named(self):
        server = self.server()
        self.useFixture(fixture.CallbackRegistryFixture())
        error = self.assertRaises(
            exceptions.ConsistencyError, setup.install, server
        )
        self.assertIn('ML2 has not subscribed _prevent_segment', str(error))

    def test_another_l3_plugin_is_left_as_it_is(self):
        server = self.server(OtherL3)
        with renamed(server.l3, '_delete_current_gw_port'):
            _, skipped = setup.install(server)
        self.assertEqual({Reason.OTHER_L3}, {each.reason for each in skipped})
        self.assertEqual(4, len(skipped))
        self.assertLessEqual(set(vars(server.l3)), {'_update_router_gw_port'})

    def test_a_guard_calls_no_method_that_it_has_not_declared(self):
        declared = {s.name for k in setup.GUARDS for s in named_seams(k)}
        root = pathlib.Path(setup.__file__).parents[1]
        paths = [*root.glob('guards/**/*.py'), *root.glob('compat/*.py')]
        paths.remove(root / 'compat/ovn_offline.py')  # No server loads it.
        used = {
            node.attr
            for path in paths
            for node in ast.walk(ast.parse(path.read_text()))
            if isinstance(node, ast.Attribute)
            and re.fullmatch(
                '_?(core|l3)',
                getattr(node.value, 'attr', getattr(node.value, 'id', '')),
            )
        }
        self.assertIn('delete_port', used)
        self.assertEqual(set(), used - declared - {'__class__'})


class StoredTest(SeamsBase):
    def setUp(self):
        super().setUp()
        engine = sa.create_engine('sqlite://')
        tables.hosts.create(engine)
        self.db = engine.connect()
        self.addCleanup(self.db.close)

    def stored(self, guards, skipped, bulk_guard_works=True):
        host = hosts.Host('one', '1.0', guards, skipped)
        hosts.announce(self.db, host, bulk_guard_works)
        return hosts.known(self.db)[0]

    def test_a_reason_is_read_back_as_a_value(self):
        guards, skipped = setup.install(self.server(l3=None))
        skipped.append(Skipped('a-guard', Reason.CHANGED, '_a_method'))
        host = self.stored(guards, skipped)
        self.assertEqual((guards, skipped), (host.guards, host.skipped))
        self.assertEqual(Reason.NO_L3, host.skipped[0].reason)

    def test_the_longest_status_fits_its_column(self):
        guards, _ = setup.install(self.server(), only_required=True)
        skipped = [
            Skipped(kind.name, Reason.CHANGED, f'_{n}' * 20)
            for n, kind in enumerate(setup.GUARDS)
            if not kind.is_required
        ]
        skipped[0] = Skipped(skipped[0].guard, Reason.OTHER_L3)
        host = self.stored(guards, skipped, bulk_guard_works=False)
        self.assertEqual(len(skipped) + 2, len(host.skipped))
        self.assertLessEqual(
            len(','.join(host.summary())), tables.hosts.c.guards.type.length
        )

    def test_an_older_releases_notes_are_kept(self):
        old = ['network-delete', 'stopped (see the log): bulk-ports fence']
        self.assertEqual(old, self.stored(old, []).summary())
        host = self.stored(['bulk-ports'], [], bulk_guard_works=None)
        self.assertEqual([], host.guards)
