"""What tools/demo runs, once it has built an environment."""

from concurrent import futures
import contextlib
import pathlib
import shutil
import signal
import sys
import tempfile
import textwrap

from neutron_consistency.tests import demo_ovn
from neutron_consistency.tests import demo_report
from neutron_consistency.tests.functional import faults
from neutron_consistency.tests.functional import plants
from neutron_consistency.tests.servers import cli
from neutron_consistency.tests.servers import neutron
from neutron_consistency.tests.servers import schema
from neutron_consistency.tests.servers import sqlite

SHOWN = (
    'refused_external_network_delete',
    'refused_gateway_move',
    'bad_address',
    'postcommit_failure',
    'deferred_addresses',
    'subnet_then_segment',
    'unbound_dhcp_port',
    'refused_segment_delete',
)


def compare(stock, guarded):
    """Return whether the plugin's side is clean."""
    row = '{:34} {:32} {}'.format
    print('\n' + row('Requests', 'Stock Neutron', 'With the plugin'))
    clean = True
    for name in SHOWN:
        fault = faults.FAULTS[name]
        outcomes = [fault.run(cloud) for cloud in (stock, guarded)]
        cells = [('  ' if o.clean else '! ') + o.summary for o in outcomes]
        print(row(fault.title, *cells), flush=True)
        clean &= outcomes[1].clean
    print('\nEach cell has the HTTP status and what is left; ! marks a fault.')
    if faults.PINNED not in faults.FAULTS['bad_address'].releases:
        print(
            'A bulk with one bad address leaks the others on older releases: '
            'see it with --release 18.'
        )
    return clean


def repair_a_leak(cloud):
    """Return whether each command did what it should."""
    print('\nNo guard can help a worker that is killed in mid-bulk:')
    network, subnet = cloud.network(name='demo')
    cloud.bulk(network, {**neutron.ip('10.0.0.100'), 'name': 'kill-precommit'})
    cloud.wait()
    if not schema.SPLITS_BULK:
        plants.leak(cloud, subnet, '10.0.0.100')

    command = cli.Cli(cloud)
    (id,) = (finding['id'] for finding in command.findings())
    repair = ('repair', '--apply', '--grace-period', '0', id)
    as_expected = True
    for arguments, leaks in (
        (('check',), 1),
        (repair, 0),
        (('undo', id), 1),
        (repair, 0),
    ):
        output = command.run(*arguments).out
        output = output.replace(f' --config-file={cloud.config_file}', '')
        print(f'\n$ neutron-consistency {" ".join(arguments)}')
        print(textwrap.indent(output.rstrip(), '  '), flush=True)
        as_expected &= len(cloud.leaked()) == leaks
    status = cloud.bulk(network, neutron.ip('10.0.0.100')).status
    print(f'\nA request for 10.0.0.100 now answers {status}.')
    return as_expected and status == 201


def explain_kept(cloud, directory):
    print(
        '\nThe guarded server stays up. Reach it with:\n'
        f'  openstack --os-auth-type none --os-endpoint {cloud.endpoint} '
        'network list\n'
        f'  {" ".join(cli.Cli(cloud).argv("check"))}\n'
        'Stop it with:\n'
        f'  kill -KILL -- -{cloud.process.pid}; rm -r {cloud.dir} {directory}'
    )


def main(keep, report):
    print(
        f'Starting Neutron {schema.VERSION} twice, on SQLite ...', flush=True
    )
    with contextlib.ExitStack() as keepable, contextlib.ExitStack() as rest:
        directory = pathlib.Path(tempfile.mkdtemp(prefix='neutron-demo-'))
        keepable.callback(shutil.rmtree, directory)
        first, second = (sqlite.Database(directory / name) for name in 'ab')
        first.create()
        shutil.copy(first.path, second.path)
        with futures.ThreadPoolExecutor() as pool:
            starting = pool.submit(
                rest.enter_context, neutron.Neutron(first, neutron.STOCK)
            )
            guarded = keepable.enter_context(neutron.Neutron(second))
        clean = compare(starting.result(), guarded) and repair_a_leak(guarded)
        if report:
            demo_report.write(guarded, report)
            print(f'\nThe report is in {report}.')
        if keep:
            keepable.pop_all()
            explain_kept(guarded, directory)
    return 0 if clean else "The plugin's side is not clean."


if __name__ == '__main__':
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(143))
    try:
        if sys.argv[1] == 'ovn':
            sys.exit(demo_ovn.main())
        sys.exit(main(keep=bool(sys.argv[1]), report=sys.argv[2]))
    except KeyboardInterrupt:
        sys.exit(130)
