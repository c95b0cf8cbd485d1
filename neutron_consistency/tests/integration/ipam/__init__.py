import sys
from unittest import mock

# Neutron 16's tests import it under its old name.
sys.modules.setdefault('mock', mock)
