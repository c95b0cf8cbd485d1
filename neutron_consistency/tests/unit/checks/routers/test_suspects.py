"""The quick search for suspect routers misses no faulty one."""

import itertools

import sqlalchemy as sa

from neutron_consistency.checks.routers import faults
from neutron_consistency.checks.routers import suspects
from neutron_consistency.common import terms
from neutron_consistency.db.neutron import routers
from neutron_consistency.tests.unit import small_routers

_ROLES = (terms.GATEWAY, terms.INTERFACE, terms.SNAT, terms.HA_PORT)
_OWNERS = (*terms.ROUTER_OWNERS, routers.DELETING, 'compute:nova', '')


class SuspectsTest(small_routers.TestCase):
    def setUp(self):
        super().setUp()
        engine = sa.create_engine(self.db.url)
        self.addCleanup(engine.dispose)
        self.connect = engine.connect
        self.twin = self.place('twin', '10.0.0')

    def suspect_ids(self):
        with self.connect() as db:
            return suspects.of_page(db, sa.true())

    def faults_by_router(self):
        with self.connect() as db:
            found = routers.find(db, sa.true())
        return {
            router.id: {
                *(fault for _, fault in faults.of_ports(router, False)),
                *(
                    'overlap'
                    for _ in faults.overlaps(
                        faults.attachments(router.interfaces)
                    )
                ),
                *('route' for _ in faults.unreachable_routes(router)),
            }
            for router in found
        }

    def add_route(self, next_hop):
        self.db.add(
            'routerroutes',
            router_id=self.router_id,
            destination='203.0.113.0/24',
            nexthop=next_hop,
        )

    def test_a_healthy_router_is_no_suspect(self):
        self.become_distributed()
        self.port(terms.SNAT, self.private)
        self.ha_port()
        self.add_route('10.0.0.9')
        self.router('bare')
        self.assertEqual([], self.suspect_ids())

    def test_a_next_hop_that_is_no_address_makes_a_suspect(self):
        self.add_route('nonsense')
        self.assertEqual([self.router_id], self.suspect_ids())

    def test_each_faulty_router_is_a_suspect(self):
        numbers = itertools.count()
        for role, owner in itertools.product(_ROLES, _OWNERS):
            for change in self.changes(owner):
                change(self.add_router(f'r{next(numbers)}')[role])
        found = self.faults_by_router()
        self.assertEqual(
            {*faults.Fault, 'overlap', 'route'}, set().union(*found.values())
        )
        faulty = {id for id, its_faults in found.items() if its_faults}
        self.assertEqual(set(), faulty - set(self.suspect_ids()))

    def add_router(self, name):
        """Add a healthy router, and return its ports by role."""
        self.router_id = self.router(name)
        found = {
            terms.GATEWAY: self.port(terms.GATEWAY, self.public),
            terms.INTERFACE: self.port(terms.INTERFACE, self.private),
            terms.SNAT: self.port(terms.SNAT, self.private),
            terms.HA_PORT: self.ha_port(last=4),
        }
        self.set_gateway(found[terms.GATEWAY])
        return found

    def set_gateway(self, port_id):
        statement = 'UPDATE routers SET gw_port_id = %s WHERE id = %s'
        self.db.sql(statement, port_id, self.router_id)

    def changes(self, owner):
        """Return functions that each change one port, or its router."""
        return [
            self.drop_row,
            lambda port: self.set(port, device_owner=owner),
            lambda port: self.set(port, device_id=''),
            lambda port: (self.drop_row(port), self.set(port, device_id='')),
            lambda port: self.set_gateway(None),
            lambda port: self.port(owner, self.twin, row=False),
            lambda port: self.port(owner, self.twin),
            lambda port: self.add_route('10.9.9.9'),
        ]
