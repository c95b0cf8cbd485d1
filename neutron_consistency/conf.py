"""oslo-config-generator reads our options from this module."""

from __future__ import annotations

from keystoneauth1 import loading
from oslo_config import cfg

from neutron_consistency.config import options


def list_opts() -> list[tuple[str, list[cfg.Opt]]]:
    password_opts = loading.get_auth_plugin_conf_options('v3password')
    client_opts = options.ENDPOINT_OPTS + options.client_opts()
    return [
        (options.GROUP, options.GUARD_OPTS + options.RECONCILER_OPTS),
        (options.NEUTRON_GROUP, client_opts + password_opts),
    ]
