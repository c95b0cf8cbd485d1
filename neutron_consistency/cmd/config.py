"""This module reads Neutron's configuration as the server would."""

from __future__ import annotations

import argparse
import re

from oslo_config import cfg

from neutron_consistency.common import exceptions
from neutron_consistency.config import deployment
from neutron_consistency.config import files
from neutron_consistency.config import options
from neutron_consistency.config import substitution

_FILE = '--config-file='


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for kind, help in (
        (
            'file',
            'A configuration file of Neutron; may be repeated. By default: '
            "the server's usual files in /etc/neutron.",
        ),
        ('dir', 'A directory of *.conf files; may be repeated.'),
    ):
        # Both go into one list, since their order decides which value wins.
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
            _complete(arguments),
            project='neutron',
            default_config_files=[],
            default_config_dirs=[],
        )
        substitution.register_referenced(conf)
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

    options.validate(conf)
    options.validate(conf, 'database')
    if conf.database.connection and not conf.core_plugin:
        raise exceptions.UsageError(
            'core_plugin is not set. Give every configuration file that '
            'Neutron itself is started with.'
        )
    return conf


def _complete(arguments: list[str]) -> list[str]:
    """Add the files that Neutron would read without being told to."""
    if not arguments:
        implied = files.defaults()
    elif all(each.startswith(_FILE) for each in arguments):
        implied = files.drop_ins_beside([a[len(_FILE) :] for a in arguments])
    else:
        implied = []
    return [_FILE + path for path in implied] + arguments
