"""Harmful changes to the source, each with a test that must notice it.

Each is applied to a copy of the package. Give words to run only the changes
whose description has one of them.
"""

from __future__ import annotations

import os
import pathlib
import shutil
import subprocess
import sys
import tempfile
from typing import NamedTuple

ROOT = pathlib.Path(__file__).resolve().parents[1]
PACKAGE = 'neutron_consistency'
_REFUSALS = 'integration.refusals.test_guards'
_METADATA = 'unit.checks.metadata.test_ports.MetadataTest'
_LATE = 'unit.actions.test_late_use.LastMomentTest'
_OVN = 'integration.ovn.drift.test_safety'
_ONE = 'integration.ovn.drift.test_one_command.OneCommandTest'
_HARM = 'integration.ovn.drift.test_harm'
_OCTAVIA = 'integration.octavia'
_BINDINGS = 'functional.test_server_bindings'


class Mutation(NamedTuple):
    harm: str
    path: str
    old: str
    new: str
    test: str

    def apply(self, source: str) -> str:
        if source.count(self.old) != 1:
            raise SystemExit(f'{self.path} must have this once: {self.old}')
        return source.replace(self.old, self.new)


MUTATIONS = (
    Mutation(
        "a migrating server's port is rebound",
        'checks/nova/placing.py',
        'not all(ended) or ',
        '',
        f'{_BINDINGS}.NoProofTest.test_an_open_migration',
    ),
    Mutation(
        "a server's port is rebound without If-Match",
        'actions/rebinding.py',
        "port['revision_number'], values",
        'None, values',
        f'{_BINDINGS}.OvertakenTest.'
        'test_nova_binds_the_port_at_the_last_moment',
    ),
    Mutation(
        'a newer port takes the place of the metadata port',
        'checks/metadata/networks.py',
        'numbers.get(p.id, math.inf)',
        '-numbers[p.id]',
        f'{_METADATA}.'
        'test_a_newer_port_with_more_addresses_never_replaces_the_first',
    ),
    Mutation(
        "a server's port gets the metadata port's addresses",
        'checks/metadata/ports.py',
        '[] if obstacle else [add]',
        '[add]',
        f'{_METADATA}.test_a_servers_port_with_the_label_gets_no_address',
    ),
    Mutation(
        'a port with a security group counts as a metadata port',
        'checks/metadata/ports.py',
        'if rows.holds(db, is_filtered):',
        'if False:',
        f'{_METADATA}.'
        'test_an_unbound_port_with_a_security_group_is_left_alone',
    ),
    Mutation(
        'a repair before an upgrade deletes a row in use',
        'actions/upgrade.py',
        'this, self.is_unused(self.row))',
        'this)',
        f'{_LATE}.test_an_ha_network_that_has_got_a_port',
    ),
    Mutation(
        'a repair before an upgrade deletes the last of two rows',
        'actions/upgrade.py',
        'if self.kept and not rows.take(',
        'if False and not rows.take(',
        f'{_LATE}.test_a_quota_whose_twin_is_gone',
    ),
    Mutation(
        "a link replaces a router's new gateway",
        'actions/router_rows.py',
        "id=row['router_id'], gw_port_id=old)",
        "id=row['router_id'])",
        'unit.checks.routers.test_port_links.OvertakenTest.'
        'test_no_link_for_a_router_that_has_got_a_gateway',
    ),
    Mutation(
        'an associated floating IP loses its DNS row',
        'actions/floating_dns.py',
        "id=row['floatingip_id'], fixed_port_id=None",
        "id=row['floatingip_id']",
        f'{_LATE}.test_the_dns_row_of_a_floating_ip_that_has_got_a_port',
    ),
    Mutation(
        "a port's delete has no If-Match",
        'actions/ports.py',
        "api.delete('port', self.port_id, self.revision)",
        "api.delete('port', self.port_id, None)",
        'functional.test_races.RivalTest.'
        'test_if_match_spares_a_port_that_changes_at_the_last_moment',
    ),
    Mutation(
        'a REST repair has no second check',
        'actions/base.py',
        '        repair.recheck()\n        try:\n',
        '        try:\n',
        'functional.test_races.RivalTest.'
        'test_a_port_that_gets_a_user_without_a_new_revision_is_spared',
    ),
    Mutation(
        'the bulk guard releases addresses after the commit',
        'guards/ports/bulk.py',
        'if not (found or bulk.committed):',
        'if True:',
        'functional.test_bulk_guard.BulkGuardTest.'
        'test_nor_from_under_a_next_owner_that_has_no_port_yet',
    ),
    Mutation(
        'a clean-up deletes a floating IP in use',
        'guards/routers/floating_ip.py',
        "another request uses it')\n                    return\n",
        "another request uses it')\n",
        f'{_REFUSALS}.CreateTest.'
        'test_a_floating_ip_that_an_unguarded_node_uses_is_kept',
    ),
    Mutation(
        'a clean-up deletes a subnet in use',
        'guards/networks/subnet.py',
        "another request uses it')\n                return\n",
        "another request uses it')\n",
        f'{_REFUSALS}.CreateTest.'
        'test_a_subnet_that_another_request_uses_is_kept',
    ),
    Mutation(
        'a clean-up deletes an SNAT port in use',
        'guards/routers/interface.py',
        'return is_interface and bool(ours & its)',
        'return False',
        'integration.refusals.test_snat_port.SnatPortTest.'
        'test_it_is_kept_for_another_interface_on_its_subnet',
    ),
    Mutation(
        'a restore overwrites newer routes',
        'guards/routers/router_restore.py',
        'if present == asked != old else',
        'if asked != old else',
        f'{_REFUSALS}.RouterUpdateTest.'
        'test_a_failed_move_keeps_what_an_unguarded_node_has_set',
    ),
    Mutation(
        'a restore overwrites a newer enable_snat',
        'guards/routers/router_restore.py',
        ' and present[k] == written[k]]',
        ']',
        f'{_REFUSALS}.RouterUpdateTest.'
        'test_a_failed_move_keeps_what_an_unguarded_node_has_set',
    ),
    Mutation(
        'an address that OVN uses is freed',
        'reconciler/repairing.py',
        'raise exceptions.NotYet(why)',
        'pass',
        f'{_OVN}.HolderTest.test_an_address_waits_for_its_switch_port',
    ),
    Mutation(
        'a write to OVN has no condition',
        'actions/ovn/edits.py',
        '_wait(row.table, row.uuid, *same)',
        '_wait(row.table, row.uuid)',
        f'{_OVN}.RaceTest.'
        'test_a_row_that_changes_just_before_the_write_is_left_alone',
    ),
    Mutation(
        'a suspect in OVN is read only once',
        'checks/ovn/drift.py',
        'first[:] = [each for each in again if each.identity in seen]',
        'pass',
        f'{_OVN}.RaceTest.'
        'test_a_write_that_lands_between_the_readings_is_no_finding',
    ),
    Mutation(
        "another owner's port in OVN is a finding",
        'checks/ovn/ports.py',
        'rows.values() if is_neutrons(each))',
        'rows.values())',
        f'{_OVN}.OthersTest.test_rows_of_other_owners_are_no_finding',
    ),
    Mutation(
        "a restore of Neutron's database trips no brake",
        'checks/ovn/drift.py',
        '    if not signs:',
        '    if True:',
        f'{_HARM}.RestoreTest.'
        'test_a_live_port_that_neutron_never_had_trips_the_brake',
    ),
    Mutation(
        'the router of a live port is removed without a warning',
        'checks/ovn/drift.py',
        'return dependents.warning(each.removes, each.writers[0])',
        'return None',
        f'{_HARM}.RestoreTest.test_its_nat_acl_and_interface_may_be_in_use',
    ),
    Mutation(
        'a port comes back outside its firewall',
        'checks/ovn/drift.py',
        'filters.warning(each) if opens_traffic else None',
        'None',
        f'{_HARM}.OtherFilterTest.'
        'test_a_port_does_not_come_back_outside_its_firewall',
    ),
    Mutation(
        'stateful ACLs become stateless without a warning',
        'checks/ovn/rules.py',
        'found._replace(warning=_REPLIES_STOP)',
        'found',
        f'{_HARM}.StatelessTest',
    ),
    Mutation(
        'an undo in OVN takes back an address',
        'actions/ovn/repairs.py',
        "[owner.claim, owner.resource] not in changes['claims']",
        'False',
        'integration.ovn.drift.test_claims.NewOwnerTest',
    ),
    Mutation(
        'a repair of OVN overtakes a request',
        'reconciler/ovn_batch.py',
        '        if was_overtaken:',
        '        if False:',
        f'{_ONE}.test_a_rule_that_is_made_again_at_the_last_moment_'
        'keeps_its_acl',
    ),
    Mutation(
        'a rebuilt port stays outside its groups',
        'reconciler/ovn_batch.py',
        'found.check == fault.UNFILTERED and repair.action.subjects',
        'False',
        f'{_ONE}.test_a_port_that_comes_back_outside_its_groups_is_taken_back',
    ),
    Mutation(
        'a repair of OVN that was sent is journalled as failed',
        'reconciler/ovn_batch.py',
        'except exceptions.Unknown as error:',
        'except () as error:',
        f'{_ONE}.test_a_part_that_was_sent_has_its_undo_though_ovn_then_fails',
    ),
    Mutation(
        'a pending repair of OVN counts as done without its journal entry',
        'reconciler/passes.py',
        'self._cloud.db.ask(journal.done, ids)',
        'ids',
        f'{_OVN}.RaceTest.test_a_write_that_ovn_does_not_show_is_not_repaired',
    ),
    Mutation(
        'a host without a chassis is no finding',
        'checks/ovn/hosts.py',
        '_binding.host.notin_(alive), _IS_OVNS',
        '_binding.host.in_(dead), _IS_OVNS',
        f'{_OVN}.ChassisTest.test_a_host_with_ports_needs_a_live_chassis',
    ),
    Mutation(
        "a health manager's port goes with a stopped ovn-controller",
        'checks/octavia/leftovers.py',
        '_STOPPED if deployment.has_ovn(scan.conf) else None',
        'None',
        f'{_OVN}.ChassisTest.'
        'test_a_health_manager_without_a_chassis_must_be_named',
    ),
    Mutation(
        "an amphora's port goes while its load balancer is pending",
        'checks/octavia/leftovers.py',
        'or self.must_wait(scan, port, near)',
        '',
        f'{_OCTAVIA}.test_amphorae.VrrpTest.'
        'test_a_load_balancer_that_is_pending_after_the_scan_holds_it',
    ),
    Mutation(
        'a VIP goes because OVN has lost its load balancer',
        'checks/octavia/leftovers.py',
        'elif not self._is_used_in_octavia(scan, each):',
        'else:',
        f'{_OCTAVIA}.test_ovn_provider.VipTest.'
        'test_a_load_balancer_that_ovn_has_lost_keeps_its_port',
    ),
    Mutation(
        'the undo of an activation breaks a migration',
        'actions/rebinding.py',
        'and len(ports.bindings(db, port.id)) == 1',
        '',
        f'{_BINDINGS}.OvertakenTest.'
        'test_no_undo_of_an_activation_during_a_migration',
    ),
    Mutation(
        'a draft lacks port security',
        'drafting.py',
        "'port_security' not in drivers and",
        'False and',
        f'{_ONE}.test_files_without_port_security_open_no_port',
    ),
)


def run_tests(root: pathlib.Path, *tests: str) -> tuple[bool, str]:
    """Return whether they pass, and their output."""
    done = subprocess.run(
        [sys.executable, '-m', 'testtools.run']
        + [f'{PACKAGE}.tests.{test}' for test in tests],
        cwd=root,
        env={**os.environ, 'PYTHONPATH': str(root)},
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    return done.returncode == 0, done.stdout


def is_noticed(mutation: Mutation) -> bool:
    with tempfile.TemporaryDirectory() as directory:
        root = pathlib.Path(directory)
        shutil.copytree(ROOT / PACKAGE, root / PACKAGE)
        for name in '.tox', 'tools':
            (root / name).symlink_to(ROOT / name)
        path = root / PACKAGE / mutation.path
        path.write_text(mutation.apply(path.read_text()))
        passes, output = run_tests(root, mutation.test)
    # A server that does not start proves nothing: an assertion must fail.
    if passes or '    self.assert' not in output:
        print(output)
        return False
    return True


def main(words: list[str]) -> int:
    chosen = [m for m in MUTATIONS if any(w in m.harm for w in words or [''])]
    passes, output = run_tests(ROOT, *dict.fromkeys(m.test for m in chosen))
    if not (chosen and passes):
        sys.exit(f'{output}\nThe tests must pass on the unchanged source.')
    missed = 0
    for mutation in chosen:
        noticed = is_noticed(mutation)
        missed += not noticed
        print('noticed:' if noticed else 'MISSED:', mutation.harm, flush=True)
    # As stestr prints its totals, which tools/test adds up.
    print(f' - Passed: {len(chosen) - missed}\n - Failed: {missed}')
    return int(missed > 0)


if __name__ == '__main__':
    sys.exit(main(sys.argv[1:]))
