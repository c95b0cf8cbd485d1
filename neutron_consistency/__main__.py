"""This module runs the command from a wheel that is not installed."""

import os
import sys

from neutron_consistency.cmd import main

if __name__ == '__main__':
    path = os.environ.get('PYTHONPATH')
    prefix = ['env', f'PYTHONPATH={path}'] if path else []
    sys.exit(main.main([*prefix, sys.executable, '-m', __package__]))
