"""How many requests a scan makes to Keystone, as the cloud grows.

python -m neutron_consistency.tests.benchmarks.keystone_requests
"""

import pathlib
import tempfile
import time

from neutron_consistency.clients import cloud as cloud_module
from neutron_consistency.cmd import config
from neutron_consistency.reconciler import scanning
from neutron_consistency.tests.servers import keystone_stand_in
from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import shared

# Projects, the networks that they own, and how many projects are deleted.
SIZES = (
    (1000, 10_000, 0),
    (10_000, 10_000, 0),
    (10_000, 100_000, 0),
    (10_000, 100_000, 100),
    (10_000, 100_000, 1000),
)


def fill(database, projects, networks):
    database.sql(
        f"""
        SET foreign_key_checks = 0;
        TRUNCATE networks;
        INSERT INTO networks (id, standard_attr_id, project_id)
        SELECT UUID(), seq, LPAD(seq MOD {projects}, 32, '0')
        FROM seq_1_to_{networks};
        ANALYZE TABLE networks
        """
    )


def measure(database, directory, projects, deleted):
    with keystone_stand_in.Keystone() as keystone:
        ids = (f'{number:032}' for number in range(deleted, projects))
        keystone.projects = dict.fromkeys(ids, 'name')
        path = process.write_ini(
            pathlib.Path(directory, 'neutron.conf'),
            {
                'DEFAULT': {'core_plugin': 'ml2'},
                'database': {'connection': database.url},
                'consistency_neutron': keystone.options,
            },
        )
        cloud = cloud_module.Cloud(config.load([f'--config-file={path}']))
        started = time.monotonic()
        (result,) = scanning.Scanner(cloud).run(
            scanning.Selection(['project-deleted'])
        )
        if result.outcome != 'ok':
            raise SystemExit(result.note)
        seconds = time.monotonic() - started
        return len(result.findings), len(keystone.requests), seconds


def main():
    print('| Projects | Networks | Deleted | Findings | Requests | Seconds |')
    print('|---|---|---|---|---|---|')
    database = shared.neutron_database()
    with tempfile.TemporaryDirectory() as directory:
        for size in SIZES:
            projects, networks, deleted = size
            fill(database, projects, networks)
            *counts, seconds = measure(database, directory, projects, deleted)
            cells = ' | '.join(f'{count:,}' for count in (*size, *counts))
            print(f'| {cells} | {seconds:.1f} |', flush=True)


if __name__ == '__main__':
    main()
