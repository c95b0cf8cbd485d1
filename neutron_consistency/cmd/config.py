"""Reads Neutron's configuration, as the server would."""

from __future__ import annotations

import argparse
import glob
import os
import re

from oslo_config import cfg

from neutron_consistency.common import exceptions
from neutron_consistency.config import deployment
from neutron_consistency.config import options
from neutron_consistency.config import substitution

# Where distributions keep the rest of the server's options.
_BESIDE = (
    'plugins/ml2/ml2_conf.ini',
    'plugin.ini',
    'conf.d/common/*.conf',
    'conf.d/neutron-server/*.conf',
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for kind, help in (
        (
            'file',
            'A configuration file of Neutron; may be repeated. By default: '
            "the server's usual files in /etc/neutron.",
        ),
        ('dir', 'A directory of *.conf files; may be repeated.'),
    ):
        # One list for both, since their order decides which value wins.
        parser.add_argument(
            f'--config-{kind}',
            dest='config',
            action='append',
            default=[],
            type=f'--config-{kind}={{}}'.format,
            metavar=kind.upper(),
            help=help,
        )


def load(arguments: list[str]) -> cfg.ConfigOpts:
    conf = cfg.ConfigOpts()
    options.register(conf)
    deployment.register_outside_server(conf)
    try:
        conf(
            arguments,
            project='neutron',
            default_config_files=[] if arguments else _default_files(),
            default_config_dirs=[] if arguments else None,
        )
    except cfg.ConfigFileParseError as error:
        # The rest of its message quotes the line, which may hold a password.
        where = re.match(r'at .*?:\d+', str(error.msg))
        raise exceptions.UsageError(
            f'Cannot parse {where[0][3:] if where else error.config_file}: '
            'expected a [section] or option = value, and no byte order mark.'
        ) from None
    except UnicodeDecodeError as error:
        raise exceptions.UsageError(
            f'A configuration file is not {error.encoding.upper()} text, as '
            'the locale requires.'
        ) from None
    except (cfg.Error, OSError) as error:
        raise exceptions.UsageError(str(error)) from None

    substitution.register_referenced(conf)
    options.validate(conf)
    options.validate(conf, 'database')
    if conf.database.connection and not conf.core_plugin:
        raise exceptions.UsageError(
            'core_plugin is not set. Give every configuration file that '
            'Neutron itself is started with.'
        )
    return conf


def _default_files() -> list[str]:
    files = cfg.find_config_files(project='neutron')
    beside = (
        sorted(glob.glob(os.path.join(glob.escape(directory), pattern)))
        for directory in map(os.path.dirname, files)
        for pattern in _BESIDE
    )
    return [*files, *(path for paths in beside for path in paths)]
