"""No order of create, fail, delete, leak, repair and undo loses addresses."""

import hypothesis
from hypothesis import stateful
from hypothesis import strategies

from neutron_consistency.tests.functional import base
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers.neutron import ip

# Few, so that the steps collide.
ADDRESSES = strategies.sampled_from(['10.0.0.10', '10.0.0.11', '10.0.0.12'])
SOME = strategies.lists(ADDRESSES, min_size=1, max_size=2, unique=True)


class Lifecycle(stateful.RuleBasedStateMachine):
    """The model: each address is free, a port's, or leaked."""

    def __init__(self):
        super().__init__()
        self.cloud = base.migrated()
        base.empty(self.cloud.db)
        self.cli = cli.InProcess(self.cloud)
        self.network, self.subnet = self.cloud.network()
        self.ports, self.leaks, self.repaired = {}, set(), {}

    def is_free(self, address):
        return address not in self.ports and address not in self.leaks

    @stateful.rule(addresses=SOME)
    def create(self, addresses):
        response = self.cloud.bulk(self.network, *map(ip, addresses))
        assert response.status == (
            201 if all(map(self.is_free, addresses)) else 409
        )
        for port in response.body.get('ports', []):
            self.ports[port['fixed_ips'][0]['ip_address']] = port['id']

    @stateful.rule(
        address=ADDRESSES, stage=strategies.sampled_from(['pre', 'post'])
    )
    def fail(self, address, stage):
        bad = {**ip('10.0.0.99'), 'name': f'fail-{stage}commit'}
        status = self.cloud.bulk(self.network, ip(address), bad).status
        assert status == (500 if self.is_free(address) else 409)

    @stateful.precondition(lambda self: self.ports)
    @stateful.rule()
    def delete(self):
        assert (
            self.cloud.delete('port', self.ports.pop(min(self.ports))) == 204
        )

    @stateful.rule(addresses=SOME)
    def leak(self, addresses):
        free = list(filter(self.is_free, addresses))
        plants.leak(self.cloud, self.subnet, *free)
        self.leaks.update(free)

    @stateful.rule()
    def repair(self):
        rows = self.cli.repair_now(codes=[0])
        assert {row['ip_address'] for row in rows} == self.leaks
        self.repaired.update((row['ip_address'], row['id']) for row in rows)
        self.leaks.clear()

    @stateful.precondition(lambda self: self.repaired)
    @stateful.rule()
    def undo(self):
        address = min(self.repaired)
        code = self.cli.run('undo', self.repaired[address]).code
        assert code == (0 if self.is_free(address) else 1)
        if code == 0:
            self.leaks.add(address)
            del self.repaired[address]

    @stateful.invariant()
    def the_database_matches_the_model(self):
        held = self.cloud.db.sql(
            'SELECT ip_address, port_id FROM ipallocations'
        )
        assert dict(held) == self.ports
        assert set(self.cloud.leaked()) == self.leaks
        assert self.cloud.unreserved() == []


class LifecycleTest(base.TestCase):
    def test_no_address_is_ever_lost(self):
        settings = hypothesis.settings(
            max_examples=5,
            stateful_step_count=20,
            deadline=None,
            database=None,
            phases=[hypothesis.Phase.generate],
            suppress_health_check=list(hypothesis.HealthCheck),
        )
        machine = hypothesis.seed(2039550)(lambda: Lifecycle())
        stateful.run_state_machine_as_test(machine, settings=settings)
