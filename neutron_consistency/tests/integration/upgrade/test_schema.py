"""A check applies only while the schema lacks its constraint."""

import sqlalchemy as sa
import testscenarios

from neutron_consistency.db.neutron import constraints
from neutron_consistency.db.neutron import migrations
from neutron_consistency.tests.integration.upgrade import base
from neutron_consistency.tests.integration.upgrade import cases

load_tests = testscenarios.load_tests_apply_scenarios


class SchemaTest(base.TestCase):
    scenarios = [(kind, {'kind': kind}) for kind in base.SERVERS]

    def lacking(self):
        engine = sa.create_engine(self.db.url, poolclass=sa.pool.NullPool)
        with engine.connect() as db:
            return constraints.lacking(db)

    def rename_revisions(self, how):
        self.db.sql(f'UPDATE alembic_version SET version_num = {how}')

    def test_a_key_that_someone_has_added_ends_its_check(self):
        self.assertIn(migrations.UNIQUE_HA_NETWORK, self.lacking())
        self.db.sql('ALTER TABLE ha_router_networks ADD UNIQUE (project_id)')
        result = self.cli.run('check', '-v')
        self.assertRegex(
            result.err, 'duplicate-ha-network[^:]*: the schema has its'
        )

    def test_a_finding_needs_no_revision_that_we_know(self):
        cases.duplicate_ha_network(self.world, self.db)
        self.rename_revisions('REVERSE(version_num)')
        (found,) = self.blockers()
        self.assertEqual('upgrade-duplicate-ha-network', found['check'])

    def test_the_schema_tells_what_the_revision_tells(self):
        for migration in (
            None,
            migrations.NDP_PROXIES,
            migrations.TRUSTED_PORTS,
        ):
            if migration:
                self.upgrade_to(migration)
            by_revision = self.lacking()
            self.rename_revisions('REVERSE(version_num)')
            self.assertEqual(by_revision, self.lacking())
            self.rename_revisions('REVERSE(version_num)')
