"""A real Placement."""

from neutron_consistency.tests.servers import service


class Placement(service.CatalogService):
    name = type = 'placement'
    config_name = 'placement.conf'
    module = 'placement.wsgi.api'

    def start(self):
        self.configure({'placement_database': {'connection': self.db.url}})
        self.manage('db sync')
        self.launch()

    def count_hosts(self):
        """How many computes have reported what they can offer."""
        return self.db.column(
            'SELECT COUNT(DISTINCT resource_provider_id) FROM inventories'
        )[0]
