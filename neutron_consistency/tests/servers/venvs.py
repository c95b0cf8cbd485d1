"""Environments for programs that cannot share Neutron's dependencies."""

import fcntl
import hashlib
import pathlib

from neutron_consistency.tests.servers import process

ROOT = pathlib.Path(__file__).resolve().parents[3]


def pinned(name, python='3.11'):
    """Build tools/pins/NAME.txt, once; return the environment's path."""
    pins = ROOT / 'tools' / 'pins' / f'{name}.txt'
    digest = hashlib.sha256(pins.read_bytes()).hexdigest()[:8]
    venv = ROOT / '.tox' / f'.{name}-{digest}'
    venv.parent.mkdir(exist_ok=True)
    with open(f'{venv}.lock', 'w') as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (venv / 'complete').exists():
            uv = process.program('uv')
            process.run(uv, 'venv', '--clear', '--python', python, venv)
            process.run(uv, 'pip', 'install', '--python', venv, '-r', pins)
            (venv / 'complete').touch()
    return venv
