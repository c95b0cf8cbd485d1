"""`pip install --no-deps` works on every Python, from every source."""

import configparser
import functools
from importlib import metadata
import os
import re
import sys

import testscenarios
import testtools

import neutron_consistency
from neutron_consistency.tests.integration.packaging import sources
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import shared
from neutron_consistency.tests.servers import venvs

PYTHONS = ('3.8', '3.9', '3.10', '3.11', '3.12', '3.13')
SOURCES = ('wheel', 'git_url', 'tarball')
PACKAGE = 'neutron_consistency'

load_tests = testscenarios.load_tests_apply_scenarios
built = shared.once(sources.Sources)


def uv(*arguments):
    process.run(process.program('uv'), *arguments)


@functools.lru_cache(maxsize=None)
def environment(version):
    venv = built().dir / version
    uv('venv', '--seed', '--python', sources.interpreter(version), venv)
    return venv


def declared_entry_points():
    setup = configparser.ConfigParser()
    setup.read(venvs.ROOT / 'setup.cfg')
    return {
        (group, *line.split(' = '))
        for group, lines in setup['options.entry_points'].items()
        for line in lines.strip().splitlines()
    }


def product_files(paths):
    return {
        path
        for path in map(str, paths)
        if path.startswith(f'{PACKAGE}/')
        and not path.startswith(f'{PACKAGE}/tests/')
        and not path.endswith('.pyc')
    }


class InstallTest(testtools.TestCase):
    scenarios = testscenarios.multiply_scenarios(
        [(python, {'python': python}) for python in PYTHONS],
        [(source, {'source': source}) for source in SOURCES],
    )

    def test_install(self):
        venv = environment(self.python)
        self.addCleanup(uv, 'pip', 'uninstall', '--python', venv, PACKAGE)
        source = getattr(built(), self.source)
        python(
            venv / 'bin/python',
            '',
            '-m',
            'pip',
            'install',
            '--no-deps',
            source,
        )

        site = venv / f'lib/python{self.python}/site-packages'
        process.run(venv / 'bin/python', '-m', 'compileall', site / PACKAGE)
        [installed] = metadata.distributions(name=PACKAGE, path=[str(site)])
        self.assertEqual(neutron_consistency.__version__, installed.version)
        self.assertTrue((venv / 'bin/neutron-consistency').exists())
        self.assert_has_every_file(installed)
        self.assert_has_the_entry_points(installed)

    def assert_has_every_file(self, installed):
        files = product_files(installed.files)
        self.assertEqual(product_files(built().files), files)
        self.assertEqual(
            [], [f for f in installed.files if 'tests' in f.parts]
        )
        # setuptools does not find these itself: they are in no package.
        migrations = f'{PACKAGE}/db/migration/alembic_migrations'
        self.assertIn(f'{migrations}/script.py.mako', files)
        self.assertIn(f'{migrations}/versions/EXPAND_HEAD', files)

    def assert_has_the_entry_points(self, installed):
        found = {(e.group, e.name, e.value) for e in installed.entry_points}
        self.assertEqual(declared_entry_points(), found)
        # So none is the fault driver, or anything else under tests/.
        files = product_files(installed.files)
        for _, name, value in found:
            module = value.split(':')[0].replace('.', '/')
            candidates = {f'{module}.py', f'{module}/__init__.py'}
            self.assertTrue(candidates & files, f'{name} = {value}')


class OfflineTest(testtools.TestCase):
    def test_the_documented_command_needs_no_package_index(self):
        pages = (
            venvs.ROOT / name for name in ('README.md', 'docs/install.md')
        )
        (line,) = {
            re.search(r'^\$ (.*pip install .*)', page.read_text(), re.M)[1]
            for page in pages
        }
        home = built().dir / 'offline'
        venv = home / 'venv'
        # Neutron's own dependencies bring setuptools.
        uv('venv', '--seed', '--python', sources.interpreter('3.11'), venv)
        (home / 'neutron-consistency').symlink_to(built().dir / 'tree')
        env = process.environment(
            PATH=f'{venv}/bin:{os.defpath}',
            PIP_NO_INDEX='1',
            PIP_FIND_LINKS='',
        )
        process.run('bash', '-c', line, env=env, cwd=home)
        self.assertTrue((venv / 'bin/neutron-consistency').exists())


class InPlaceTest(testtools.TestCase):
    def test_an_editable_install_finds_the_tests(self):
        """As tox and tools/demo make it."""
        venv, tree = built().dir / 'editable', built().dir / 'tree'
        uv('venv', '--python', sys.executable, venv)
        uv('pip', 'install', '--python', venv, '--no-deps', '-e', tree)
        found = where(f'{PACKAGE}.tests.servers', venv / 'bin/python', '')
        self.assertIn(str(tree), found)

    def test_the_command_runs_straight_from_the_wheel(self):
        wheel = str(built().wheel)
        self.assertIn(wheel, where(PACKAGE, sys.executable, wheel))
        usage = python(sys.executable, wheel, '-m', PACKAGE, '--help')
        self.assertIn('repair', usage)


def python(program, path, *arguments):
    env = process.environment(PYTHONPATH=path)
    return process.run(program, *arguments, env=env, cwd=built().dir)


def where(module, program, path):
    code = f'import {module}; print({module}.__file__)'
    return python(program, path, '-c', code)
