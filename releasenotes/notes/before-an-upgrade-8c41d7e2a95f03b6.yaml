---
features:
  - |
    The ``upgrade-`` checks find rows that would stop a migration between
    Neutron 16 and 29, and name the release. ``neutron-status upgrade check``
    shows them as "Consistency of migrations".
  - |
    New checks cover OVN's metadata ports, DNS rows that outlive a floating
    IP's association, and RBAC entries whose target is a name or a deleted
    project.
  - |
    ``router-port-mismatch`` has the action ``link``, for a router that has
    gateway ports and an empty ``gw_port_id``. It now finds that state under
    ``ovn-router`` too.
  - |
    The new guard ``port-delete`` keeps a port's forwardings in the backend
    when a driver refuses the port's delete. ``guard_port_delete`` turns it off.
upgrade:
  - |
    An approval of a ``router-port-mismatch`` finding ends if that finding now
    offers ``link``.
