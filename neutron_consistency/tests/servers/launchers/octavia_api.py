"""Octavia's WSGI application, with every socket in its own directory."""

import os

from octavia.api import app
from octavia_lib.api.drivers import driver_lib

_DIRECTORY = os.environ['OS_OCTAVIA_CONFIG_DIR']

# The OVN provider has no option for the sockets of the driver agent.
driver_lib.DriverLibrary.__init__.__defaults__ = tuple(
    f'{_DIRECTORY}/{name}.sock' for name in ('status', 'stats', 'get')
)
application = app.setup_app(
    argv=['octavia', f'--config-file={_DIRECTORY}/octavia.conf']
)
