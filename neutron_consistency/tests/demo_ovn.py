"""What `tools/demo --ovn` runs: a restore of the northbound database."""

import textwrap

from neutron_consistency.tests.integration.ovn.drift import cloud
from neutron_consistency.tests.integration.ovn.drift import restore
from neutron_consistency.tests.servers import schema


def show(c, *arguments):
    """Run the command, and print only each finding's heading and detail."""
    print(f'\n$ neutron-consistency {" ".join(arguments)}')
    result = c.cli.run(*arguments)
    findings = filter(None, result.out.split('\n\n'))
    lines = [line for each in findings for line in each.splitlines()[:2]]
    shown = '\n'.join([*lines, result.err.rstrip()])
    print(textwrap.indent(shown, '  '), flush=True)
    return result.code


def compare(before, restored, repaired):
    row = '{:42} {:9} {:9} {}'.format
    print('\n' + row('Packet, by ovn-trace', 'Before', 'Restored', 'Repaired'))
    for packet, verdict in before.items():
        cells = (
            ('  ' if each[packet] == verdict else '! ')
            + ('passes' if each[packet] else 'drops')
            for each in (before, restored, repaired)
        )
        print(row(packet, *cells))
    print('\n! marks a packet that does not go where it went before.')


def restore_and_repair(c):
    """Return whether all is as it was."""
    day = restore.Day(c)
    c.settle()
    backup = c.ovn.backup()
    print("The northbound database is backed up. A day's work follows ...")
    day.work()
    c.settle()
    before = day.verdicts()
    c.ovn.restore(backup)
    print('The backup is restored.', flush=True)
    restored = day.verdicts()
    c.age()
    show(c, 'check', '--check=ovn-*')
    show(c, 'repair', '--apply', *cloud.ALL)
    c.settle()
    code = show(c, 'check', '--check=ovn-*')
    repaired = day.verdicts()
    compare(before, restored, repaired)
    return code == 0 and before == repaired


def main():
    print(
        f'Starting MariaDB, OVN and Neutron {schema.VERSION} ...', flush=True
    )
    # Not on SQLite: under OVN, several of Neutron's processes write at once.
    is_mended = restore_and_repair(cloud.started())
    return 0 if is_mended else 'The cloud is not as it was.'
