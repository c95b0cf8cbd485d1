"""Our list of Neutron's migrations, beside those of the installed release."""

import importlib.util
import pathlib
import re

import testtools

from neutron_consistency.checks.upgrade import blocker
from neutron_consistency.db.neutron import migrations
from neutron_consistency.tests.servers import schema

VERSIONS = pathlib.Path(
    importlib.util.find_spec('neutron').origin
).parent.joinpath('db/migration/alembic_migrations/versions')
# Operations that old rows can fail.
RISKY = re.compile(
    r'create_(unique_constraint|primary_key|check_constraint)|check_sanity'
)


def installed():
    """The source of each migration after 16.0.0, by revision, in order."""
    following = {}
    for path in VERSIONS.glob('*/*/*.py'):
        source = path.read_text('utf-8')
        ids = dict(
            re.findall(r'(?m)^(\w*revision)\b[^=]*= [\'"](\w+)', source)
        )
        following[ids.get('down_revision')] = ids.get('revision'), source
    found, revision = {}, migrations.START
    while revision in following:
        revision, found[revision] = following[revision]
    return found


class JudgedTest(testtools.TestCase):
    def test_each_migration_of_this_neutron_is_judged(self):
        """If it fails, read the new ones, and add them to migrations.ALL."""
        judged = [
            each.revision
            for each in migrations.ALL
            if each.release <= schema.RELEASE[0]
        ]
        self.assertEqual(judged, list(installed()))
        self.assertEqual(
            [[migrations.START, *judged][-1], '5c85685d616d'],
            [
                (VERSIONS / f'{branch}_HEAD').read_text().strip()
                for branch in ('EXPAND', 'CONTRACT')
            ],
        )

    def test_one_that_adds_a_key_is_checked_or_says_why_not(self):
        verdicts = {each.revision: each.verdict for each in migrations.ALL}
        allowed = (migrations.Verdict.CHECKED, migrations.Verdict.SAME_KEY)
        for revision, source in installed().items():
            if RISKY.search(source):
                self.assertIn(verdicts.get(revision), allowed, revision)

    def test_each_that_rows_can_stop_has_a_check(self):
        checks = blocker.all_blockers()
        self.assertEqual(
            {
                m
                for m in migrations.ALL
                if m.verdict is migrations.Verdict.CHECKED
            },
            {m for check in checks.values() for m in check.stops},
        )
        self.assertEqual([], [n for n in checks if n[:8] != 'upgrade-'])
