"""The docs and samples keep up with the code."""

import re
import runpy
import shlex

from oslotest import base

from neutron_consistency.api import policies
from neutron_consistency.checks.engine import registry
from neutron_consistency.cmd import main
from neutron_consistency.config import options
from neutron_consistency.tests.functional import faults
from neutron_consistency.tests.servers.venvs import ROOT

LABELS = ['Symptom', 'Cause', 'Repair', 'Undo']
PAGES = [ROOT / 'README.md', *ROOT.glob('docs/**/*.md')]


def read(*paths):
    return ''.join((ROOT / path).read_text('utf-8') for path in paths)


def anchors(page):
    headings = re.findall(r'^#+ (.*)', read(page).lower(), re.M)
    return [
        re.sub(r'[^\w -]', '', each).replace(' ', '-') for each in headings
    ]


class DocsTest(base.BaseTestCase):
    def test_every_check_has_its_section_with_the_labels(self):
        text = read(*ROOT.glob('docs/checks/*.md'))
        sections = dict(
            re.findall(r'^### ([a-z-]+)\n(.*?)(?=^#|\Z)', text, re.M | re.S)
        )
        self.assertEqual(set(registry.all_checks()), set(sections))
        for name, section in sections.items():
            has_no_repair = '**Repair:** `none`' in section
            self.assertEqual(
                LABELS[:-1] if has_no_repair else LABELS,
                re.findall(r'^- \*\*(\w+):\*\*', section, re.M),
                name,
            )

    def test_the_readmes_table_of_faults_is_what_the_tests_assert(self):
        lines = [
            line.split('|')[1:-1] for line in read('README.md').split('\n')
        ]
        heading, _, *rows = (
            c for c in lines if len(c) == 2 + len(faults.EVERY)
        )
        self.assertEqual(
            [int(release) for release in faults.EVERY],
            [int(float(cell)) for cell in heading[2:]],
        )
        self.assertEqual(
            {
                f.title: f.releases
                for f in faults.FAULTS.values()
                if f.releases
            },
            {
                title.strip(): tuple(
                    release
                    for release, mark in zip(faults.EVERY, marks)
                    if mark.strip()
                )
                for title, _, *marks in rows
            },
        )

    def test_the_option_reference_is_current(self):
        generator = runpy.run_path(str(ROOT / 'tools/options_reference.py'))
        self.assertEqual(generator['render'](), read('docs/options.md'))

    def test_the_list_of_seams_is_current(self):
        generator = runpy.run_path(str(ROOT / 'tools/seams_reference.py'))
        self.assertEqual(generator['render'](), read('docs/seams.md'))

    def test_the_samples_have_every_option_and_rule(self):
        sample = read('etc/neutron-consistency.conf.sample')
        for opt in (
            options.GUARD_OPTS
            + options.RECONCILER_OPTS
            + options.ENDPOINT_OPTS
        ):
            self.assertIn(f'\n#{opt.dest} =', sample)
        for rule in policies.list_rules():
            self.assertIn(f'#{rule}', read('etc/policy.yaml.sample'))

    def test_the_command_line_accepts_every_example(self):
        examples = re.findall(
            r'(?:^\$ |`)neutron-consistency ([a-z][^`\n]*)', read(*PAGES), re.M
        )
        self.assertIn('check --summary', examples)
        app = main.App()
        for example in examples:
            words = shlex.split(re.sub(r'[][]', '', example), comments=True)
            kind, name, arguments = app.command_manager.find_command(words)
            parser = kind(app, None).get_parser(name)
            _, unknown = parser.parse_known_args(arguments)
            self.assertEqual([], unknown, example)

    def test_every_link_leads_somewhere(self):
        for page in PAGES:
            links = re.findall(r'\]\((?!http)([^)#]*)#?([^)]*)', read(page))
            for path, anchor in links:
                target = page.parent / path if path else page
                self.assertTrue(target.exists(), (page, path))
                if anchor:
                    self.assertIn(anchor, anchors(target), (page, path))
