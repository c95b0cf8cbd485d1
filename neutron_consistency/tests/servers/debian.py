"""A root of Debian 13 with Debian's own Neutron and OVN, and a way into it."""

import configparser
import os
import pathlib
import re
import shutil
import subprocess

from neutron_consistency.tests.servers import process
from neutron_consistency.tests.servers import venvs

_PATH = '/usr/local/bin:/usr/sbin:/usr/bin'
_SITE = '/usr/lib/python3/dist-packages'
_INSTALL = """
mount -t proc proc $0/proc
mount --rbind /dev $0/dev
printf '#!/bin/sh\\nexit 101\\n' > $0/usr/sbin/policy-rc.d
chmod +x $0/usr/sbin/policy-rc.d
echo 127.0.0.1 localhost controller > $0/etc/hosts
chroot $0 apt-get update -q
chroot $0 eatmydata apt-get install -yq --no-install-recommends "$@"
chroot $0 apt-get clean
"""
# `ip netns` needs the root to be a mount point.
_BOOT = """
read pid rest </proc/self/stat; echo $pid
mkdir $1/machine; mount -t tmpfs machine $1/machine; cd $1/machine
mkdir upper work root
mount -t overlay root -o lowerdir=$0,upperdir=upper,workdir=work root
mount -t proc proc root/proc; mount -t sysfs sys root/sys
mount -t tmpfs run root/run; mount --rbind /dev root/dev
mkdir -p root$1; mount --bind $1 root$1
exec chroot root bash -ec '
    hostname controller; ip link set lo up; echo ready; cat >/dev/null; exit'
"""


def root(name='debian', on_top_of=None):
    """Build it once, from the packages in tools/pins/NAME.txt."""

    def build(path, pins):
        shutil.rmtree(path, ignore_errors=True)
        if on_top_of:
            process.run('cp', '--archive', on_top_of, path)
            (path / 'complete').unlink()
        else:
            debootstrap = process.program('debootstrap'), '--variant=minbase'
            process.run(
                *('unshare', '--mount', *debootstrap, '--include=eatmydata'),
                *('trixie', path, _mirror()),
            )
        packages = re.sub('#.*', '', pins.read_text()).split()
        process.run(
            *('unshare', '--mount', 'sh', '-ec', _INSTALL, path, *packages),
            env={'PATH': _PATH, 'DEBIAN_FRONTEND': 'noninteractive'},
        )

    if os.geteuid():
        raise RuntimeError('This suite needs root: see docs/testing.md')
    return venvs.built_once(name, build)


def _mirror():
    """The host's own, from either format of apt's sources."""
    apt = pathlib.Path('/etc/apt')
    for file in (*apt.glob('sources.list'), *apt.glob('sources.list.d/*')):
        text = re.sub('#.*', '', file.read_text())
        if found := re.search(r'https?://\S+/debian/?(?=\s|$)', text):
            return found[0]
    raise RuntimeError("apt's sources name no mirror of Debian")


class Machine(process.Server):
    """The root, in mount, network, PID and UTS namespaces of its own.

    No packet can leave, and what it writes to the root is forgotten. Its
    `dir` has the same path inside, and the checkout's code is installed.
    """

    def root(self):
        return root()

    def start(self):
        self.env = {
            'PATH': _PATH,
            'LANG': 'C.UTF-8',
            'HOME': '/root',
            'COLUMNS': str(process.UNWRAPPED),
        }
        # Process 1 reaps the daemons, and ends them all when its input ends.
        self._init = subprocess.Popen(
            ['unshare', '-mnpuf', 'sh', '-ec', _BOOT, self.root(), self.dir],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )
        self.addCleanup(self._init.communicate)
        pid = self._init.stdout.readline().strip()
        if not self._init.stdout.readline():
            raise RuntimeError('The namespaces could not be made')
        nsenter = process.program('nsenter')
        self._enter = [
            nsenter,
            f'--target={pid}',
            *['-m', '-n', '-p', '-u', '-r', '-w'],
        ]
        self._files = pathlib.Path(f'/proc/{pid}/root')
        self._daemons = {}
        self._install_checkout()

    def _install_checkout(self):
        """As pip would, but in a moment."""
        site = self.path(_SITE)
        shutil.copytree(
            venvs.ROOT / 'neutron_consistency',
            site / 'neutron_consistency',
            ignore=shutil.ignore_patterns('tests', '__pycache__'),
        )
        self.run(
            'python3', '-m', 'compileall', '-q', f'{_SITE}/neutron_consistency'
        )
        info = site / 'neutron_consistency-0.dist-info'
        info.mkdir()
        (info / 'METADATA').write_text(
            'Metadata-Version: 2.1\nName: neutron-consistency\nVersion: 0\n'
        )
        setup = configparser.ConfigParser()
        setup.read(venvs.ROOT / 'setup.cfg')
        groups = setup['options.entry_points'].items()
        (info / 'entry_points.txt').write_text(
            ''.join(f'[{name}]{lines}\n' for name, lines in groups)
        )
        self.script(
            'neutron-consistency', 'exec python3 -m neutron_consistency "$@"'
        )

    def path(self, inside):
        """The path by which the tests reach a file of the machine."""
        return self._files / inside.lstrip('/')

    def script(self, name, text):
        path = self.path(f'/usr/local/bin/{name}')
        path.write_text(f'#!/bin/sh\n{text}\n')
        path.chmod(0o755)

    def argv(self, *arguments):
        return [*self._enter, *map(str, arguments)]

    def run(self, *argv, **kwargs):
        """Run a program inside. Return its output, or raise."""
        return process.run(*self.argv(*argv), env=self.env, **kwargs)

    def sh(self, line):
        return self.run('bash', '-ec', line, stdin=subprocess.DEVNULL)

    def succeeds(self, line):
        try:
            self.sh(line)
        except RuntimeError:
            return False
        return True

    def launch(self, name, line=None):
        """Start a daemon. The line is needed only the first time."""
        line = self._daemons[name] = line or self._daemons[name]
        self.sh(
            f'cd {self.dir}; setsid {line} </dev/null >>{name}.log 2>&1 & '
            f'echo $! >{name}.group'
        )

    def halt(self, name):
        """Kill a daemon, so that it cleans nothing up."""
        group = self.dir / f'{name}.group'
        id = group.read_text().strip()
        group.unlink()
        self.succeeds(f'kill -KILL -- -{id}')
        process.wait_until(
            lambda: not self.succeeds(f'pgrep -g {id} -r D,R,S,T'), name
        )

    def is_running(self, name):
        return (self.dir / f'{name}.group').exists()

    def log(self, name):
        return (self.dir / f'{name}.log').read_text(errors='replace')
