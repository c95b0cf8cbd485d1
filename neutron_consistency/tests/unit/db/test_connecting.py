"""A connection that cannot be made is explained in one line."""

import pathlib

import fixtures
import testtools

from neutron_consistency.cmd import config
from neutron_consistency.common import exceptions
from neutron_consistency.db import engine
from neutron_consistency.tests.servers import process


class MistakeTest(testtools.TestCase):
    def setUp(self):
        super().setUp()
        self.dir = pathlib.Path(self.useFixture(fixtures.TempDir()).path)

    def assert_explained(
        self, expected, query='', driver='pymysql', **options
    ):
        place = f'127.0.0.1:{process.free_port()}'
        url = f'mysql+{driver}://me:s3cret@{place}/neutron?{query}'
        path = process.write_ini(
            self.dir / 'neutron.conf',
            {
                'DEFAULT': {'core_plugin': 'ml2'},
                'database': {'connection': url, **options},
            },
        )

        def connect():
            engine.Database(config.load([f'--config-file={path}'])).connect()

        with fixtures.FakeLogger() as log:
            with self.assertRaisesRegex(
                exceptions.ConsistencyError, expected
            ) as caught:
                connect()
            self.assertNotIn('s3cret', f'{caught.exception}{log.output}')
        self.assertNotIn('\n', str(caught.exception))

    def test_a_missing_certificate(self):
        path = self.dir / 'ca.pem'
        expected = f'ssl_ca {path}: No such file'
        self.assert_explained(expected, f'ssl_ca={path}')
        self.assert_explained(expected, connection_parameters=f'ssl_ca={path}')

    def test_a_file_that_is_no_certificate(self):
        path = self.dir / 'neutron.conf'
        self.assert_explained('TLS files.*certificate', f'ssl_ca={path}')

    def test_a_missing_plugin(self):
        self.assert_explained('no SQLAlchemy plugin nosuch ', 'plugin=nosuch')

    def test_a_missing_driver(self):
        self.assert_explained(r'no driver mysql\+nosuch ', driver='nosuch')

    def test_a_parameter_that_the_driver_does_not_take(self):
        self.assert_explained('connection: .*sslca', 'sslca=s3cret')
        self.assert_explained('connection: .*soon', 'connect_timeout=soon')

    def test_a_galera_option_that_is_no_number(self):
        option = 'mysql_wsrep_sync_wait'
        self.assert_explained(option, **{option: 'yes'})
