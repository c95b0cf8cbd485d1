"""The openstack client expects these names in every plugin."""

from __future__ import annotations

import argparse
from typing import Any

DEFAULT_API_VERSION = '1'
API_NAME = 'consistency'
API_VERSION_OPTION = 'os_consistency_api_version'
API_VERSIONS = {'1': 'neutron_consistency.osc.client.Client'}


def make_client(instance: Any) -> Any:
    # The openstack client loads every plugin at its start, so this comes late.
    from neutron_consistency.osc import client

    return client.Client(instance.network)


def build_option_parser(parser: argparse.ArgumentParser) -> Any:
    return parser
