from alembic import autogenerate
from alembic import migration
import sqlalchemy as sa

from neutron_consistency.db.own import tables
from neutron_consistency.tests.functional import base
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import shared


class MigrationTest(base.TestCase):
    def test_both_phases_run_and_give_the_models(self):
        database = shared.database_server().create_database()
        ours = ('--subproject', 'neutron-consistency')
        for command in (
            'upgrade --expand',
            'upgrade --contract',
            'check_migration',
        ):
            schema.db_manage(database, *ours, *command.split())
        heads = database.column(f'SELECT * FROM {tables.VERSION_TABLE}')
        self.assertEqual(2, len(heads))

        engine = sa.create_engine(database.url)
        self.addCleanup(engine.dispose)
        options = {'compare_type': True, 'version_table': tables.VERSION_TABLE}
        with engine.connect() as connection:
            context = migration.MigrationContext.configure(
                connection, opts=options
            )
            self.assertEqual(
                [], autogenerate.compare_metadata(context, tables.METADATA)
            )
