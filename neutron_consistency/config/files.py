"""This module finds the configuration files that Neutron's services read."""

from __future__ import annotations

import fnmatch
import os

from oslo_config import cfg

# Paths are relative to /etc/neutron, and a later one wins. One list serves all
# the distributions below, since each has only its own files.
_DROP_INS = 'neutron.conf.d'
_PACKAGED = (
    # oslo.config reads these before any file that a service is started with.
    _DROP_INS,
    'neutron-server.conf.d',
    'neutron-periodic-workers.conf.d',
    '../../usr/share/neutron/neutron-dist.conf',  # RDO
    '../../usr/share/neutron/server',  # RDO
    'neutron.conf',
    'server.conf.d',  # Debian
    'plugins/ml2/ml2_conf.ini',
    'plugin.ini',  # RDO
    'conf.d/common',  # RDO
    'conf.d/neutron-server',  # RDO
)
# OpenStack-Helm starts Neutron with these. Outside a pod, anyone can write to
# /tmp.
_IN_A_POD = (
    'neutron.conf',
    '../../tmp/pod-shared/ovn.ini',
    'plugins/ml2/ml2_conf.ini',
    _DROP_INS,
)
# oslo.config gives every program a file and a directory of its own name.
_OURS = ('neutron-consistency.conf', 'neutron-consistency.conf.d')


def defaults() -> list[str]:
    """Return the files that Neutron reads on this host, in its order."""
    found = cfg.find_config_files('neutron', 'neutron')
    directory = os.environ.get('OS_NEUTRON_CONFIG_DIR', '').strip() or (
        os.path.dirname(found[0]) if found else '/etc/neutron'
    )
    # Neutron under WSGI reads exactly these, so a missing one is an error.
    names = os.environ.get('OS_NEUTRON_CONFIG_FILES', '').split(';')
    named = [os.path.join(directory, n.strip()) for n in names if n.strip()]
    if named:
        usual: tuple[str, ...] = (_DROP_INS,)
    elif 'KUBERNETES_SERVICE_HOST' in os.environ:
        usual = (*(p for p in _PACKAGED if p not in _IN_A_POD), *_IN_A_POD)
    else:
        usual = _PACKAGED
    paths = (os.path.join(directory, path) for path in (*usual, *_OURS))
    existing = filter(os.path.exists, map(os.path.normpath, paths))
    return named + [file for path in existing for file in _expand(path)]


def drop_ins_beside(paths: list[str]) -> list[str]:
    """Return the files that oslo.config reads before the given ones.

    It reads neutron.conf.d when no directory is given. Only a neutron.conf.d
    beside a given file counts here, since another may be another cloud's.
    """
    beside = {os.path.join(os.path.dirname(p), _DROP_INS) for p in paths}
    existing = sorted(filter(os.path.isdir, beside))
    return [file for path in existing for file in _expand(path)]


def loaded(conf: cfg.ConfigOpts) -> list[str]:
    """Return the absolute path of each file that `conf` has read."""
    paths = list(conf.config_file)
    # oslo.config records the default directories apart from the given ones.
    for directory in conf.config_dirs or conf.default_config_dirs:
        paths += _expand(os.path.expanduser(directory))
    absolute = (os.path.abspath(os.path.expanduser(path)) for path in paths)
    return list(dict.fromkeys(absolute))


def sections(paths: list[str]) -> dict[str, dict[str, list[str]]]:
    """Return the values that the files set, by section and option."""
    found: dict[str, dict[str, list[str]]] = {}
    for path in paths:
        cfg.ConfigParser(path, found).parse()
    return found


def _expand(path: str) -> list[str]:
    """Return the *.conf files of a directory, or else the path itself."""
    if not os.path.isdir(path):
        return [path]
    # Unlike glob, listdir fails on a directory that we may not read.
    names = fnmatch.filter(os.listdir(path), '[!.]*.conf')
    return [os.path.join(path, name) for name in sorted(names)]
