"""Environments for programs that cannot share Neutron's dependencies."""

import fcntl
import hashlib
import pathlib
import shutil

from neutron_consistency.tests.servers import process

ROOT = pathlib.Path(__file__).resolve().parents[3]
_WORK = ROOT / '.tox'


def kept(name):
    """The path of something that is slow to make, for every suite to share."""
    _WORK.resolve().mkdir(exist_ok=True)
    return _WORK.resolve() / f'.{name}'


def pinned(name, python='3.11', also=()):
    """Build tools/pins/NAME.txt, once; return the environment's path.

    :param also: the names of more pins to install.
    """

    def build(venv, pins):
        uv = process.program('uv')
        process.run(uv, 'venv', '--clear', '--python', python, venv)
        for each in (pins, *(pins.with_name(f'{n}.txt') for n in also)):
            process.run(uv, 'pip', 'install', '--python', venv, '-r', each)

    return built_once(name, build)


def from_conda_forge(name):
    """As pinned(), for programs that Debian does not have."""

    def build(prefix, pins):
        if not shutil.which('micromamba'):
            raise RuntimeError(
                f'micromamba is not on the PATH. It installs {name} from '
                'conda-forge for this suite: see docs/testing.md'
            )
        shutil.rmtree(prefix, ignore_errors=True)
        process.run(
            *('micromamba', 'create', '--yes', '--prefix', prefix),
            *('--override-channels', '--channel', 'conda-forge'),
            *('--file', pins),
        )

    return built_once(name, build)


def built_once(name, build):
    pins = ROOT / 'tools' / 'pins' / f'{name}.txt'
    digest = hashlib.sha256(pins.read_bytes()).hexdigest()[:8]
    path = kept(f'{name}-{digest}')
    with open(f'{path}.lock', 'w') as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (path / 'complete').exists():
            build(path, pins)
            (path / 'complete').touch()
    return path
