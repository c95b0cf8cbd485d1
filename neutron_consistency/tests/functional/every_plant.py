"""The planted states of plants.py, and of each plants_*.py beside it."""

import importlib
import pathlib

from neutron_consistency.tests.functional import plants

for path in sorted(pathlib.Path(__file__).parent.glob('plants_*.py')):
    importlib.import_module(f'{__package__}.{path.stem}')

PLANTS = plants.PLANTS
