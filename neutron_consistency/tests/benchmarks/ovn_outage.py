"""The time until real packets pass again, beside the sync tool's repair mode.

It needs root, as the packets suite does.
"""

import sys
import time

from neutron_consistency.tests.benchmarks import measuring
from neutron_consistency.tests.integration.packets import sample
from neutron_consistency.tests.integration.packets import test_repair

_ROUNDS = 3
# Neutron's own reaction to the damage is over before an operator's.
_SECONDS_TO_REACT = 25
_COMMANDS = {
    'repair': ('neutron-consistency', *test_repair.REPAIR),
    'sync': (
        'neutron-ovn-db-sync-util',
        '--config-file=/etc/neutron/neutron.conf',
        '--ovn-neutron_sync_mode=repair',
    ),
}


def seconds_until_whole(c, argv):
    test_repair.lose_a_tenant(c)
    time.sleep(_SECONDS_TO_REACT)
    began = time.monotonic()
    c.run(*argv)
    c.wait_until_whole()
    return time.monotonic() - began


def main():
    c, seconds = sample.started(), {name: [] for name in _COMMANDS}
    for _ in range(_ROUNDS):
        for name, argv in _COMMANDS.items():
            seconds[name].append(seconds_until_whole(c, argv))
            print(f'  {name}: {seconds[name][-1]:.1f} s', flush=True)
            time.sleep(_SECONDS_TO_REACT)
    ratio = min(seconds['repair']) / min(seconds['sync'])
    sys.exit(not measuring.meets('time / sync', ratio, 1))


if __name__ == '__main__':
    main()
