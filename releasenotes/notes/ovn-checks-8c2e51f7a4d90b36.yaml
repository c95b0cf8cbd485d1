---
features:
  - |
    With the ``ovn`` mechanism driver, the ``ovn-`` checks find where OVN and
    Neutron disagree, and repair one resource at a time. ``explain`` and
    ``doctor`` read OVN too. See ``docs/checks/ovn.md``.
  - |
    ``repair`` has the new outcome ``pending``: the change was sent, and OVN does
    not show it yet.
upgrade:
  - |
    With the ``ovn`` mechanism driver, the command and the worker now connect to
    OVN's databases, with the options of ``[ovn]``. If they cannot, ``check``
    exits with 1, and repairs that free an address or a VLAN wait. On a host
    that cannot reach OVN, set ``[consistency] check_ovn = false``.
