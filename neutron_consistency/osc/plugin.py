"""What the openstack client asks of a plugin."""

from __future__ import annotations

import argparse
from typing import Any

DEFAULT_API_VERSION = '1'
API_NAME = 'consistency'
API_VERSION_OPTION = 'os_consistency_api_version'
API_VERSIONS = {'1': 'neutron_consistency.osc.client.Client'}


def make_client(instance: Any) -> Any:
    from neutron_consistency.osc import client  # only when a command runs

    return client.Client(instance.network)


def build_option_parser(parser: argparse.ArgumentParser) -> Any:
    return parser
