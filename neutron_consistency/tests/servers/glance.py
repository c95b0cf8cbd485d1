"""A real Glance."""

from neutron_consistency.tests.servers import service


class Glance(service.CatalogService):
    name = 'glance'
    type = 'image'
    config_name = 'glance-api.conf'
    module = 'glance.wsgi.api'

    def start(self):
        stores = ('file', 'os_glance_staging_store', 'os_glance_tasks_store')
        paste = self.venv / 'etc' / 'glance' / 'glance-api-paste.ini'
        self.configure(
            {
                'DEFAULT': {
                    'bind_host': '127.0.0.1',
                    'enabled_backends': 'file:file',
                },
                'glance_store': {'default_backend': 'file'},
                'image_format': {'require_image_format_match': False},
                'paste_deploy': {'flavor': 'keystone', 'config_file': paste},
            },
            {
                store: {'filesystem_store_datadir': self.dir / store}
                for store in stores
            },
        )
        self.manage('db_sync')
        self.launch()

    def create_image(self):
        attributes = {
            'disk_format': 'raw',
            'container_format': 'bare',
            'visibility': 'public',
        }
        image_id = self.call('POST', 'v2/images', attributes)['id']
        self.call(
            'PUT',
            f'v2/images/{image_id}/file',
            bytes(1024),
            headers={'Content-Type': 'application/octet-stream'},
        )
        return image_id
