"""Gets from a bare Python to uv, which builds every other environment."""

from __future__ import annotations

import glob
import os
import pathlib
import subprocess
import sys

ROOT = pathlib.Path(__file__).resolve().parents[1]
PINS = ROOT / 'tools' / 'pins'
WORK = ROOT / '.tox'

_UV_VENV = WORK / '.uv'
_UV = _UV_VENV / 'bin' / 'uv'


def environment() -> dict[str, str]:
    """With uv, and every Python that pyenv has, on the PATH."""
    pyenv = os.environ.get('PYENV_ROOT', os.path.expanduser('~/.pyenv'))
    pythons = sorted(glob.glob(f'{pyenv}/versions/3.*/bin'))
    # Before pyenv's shims, which exist even for versions that are not active.
    path = [*pythons, os.environ['PATH'], str(_UV_VENV / 'bin')]
    env = {**os.environ, 'PATH': os.pathsep.join(path)}
    # Without bytecode, each server takes several times as long to start.
    env.pop('PYTHONDONTWRITEBYTECODE', None)
    return env


def run(what: str, *argv: object) -> None:
    done = subprocess.run(
        [str(word) for word in argv],
        cwd=ROOT,
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )
    if done.returncode:
        sys.exit(f'Could not {what}:\n{done.stdout[-2000:]}')


def venv(
    name: str, python: str, pins: pathlib.Path, *more: object
) -> pathlib.Path:
    """Build an environment, or bring it up to date; return its bin."""
    if not _UV.exists():
        run('create an environment', sys.executable, '-m', 'venv', _UV_VENV)
        run('install uv', _UV_VENV / 'bin' / 'pip', 'install', 'uv')
    path = WORK / f'.{name}'
    if not (path / 'bin' / 'python').exists():
        run(f'find Python {python}', _UV, 'venv', '--python', python, path)
    install(path / 'bin', pins.name, '-r', pins, *more)
    return path / 'bin'


def install(bin: pathlib.Path, what: str, *arguments: object) -> None:
    python = ('--python', bin / 'python')
    run(f'install {what}', _UV, 'pip', 'install', *python, *arguments)
