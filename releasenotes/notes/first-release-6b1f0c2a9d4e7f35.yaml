---
prelude: >
    neutron-consistency prevents leaked addresses, ports and segment ids in
    Neutron 16 to 29, and finds and repairs those that have already leaked.
features:
  - |
    The ``consistency`` service plugin makes a bulk port create all or nothing,
    deletes a segment's DHCP ports with it, and keeps a network delete from
    leaking the id of a new segment.
  - |
    The ``neutron-consistency`` command and a periodic worker check IPAM,
    segments, bindings, and DHCP, L3 and Nova ports. Repairs wait out a grace
    period, are journalled, and can be undone.
  - |
    Admins see, approve and dismiss findings through the ``consistency`` API
    extension and ``openstack network consistency``. ``neutron-consistency
    metrics`` reports them to Prometheus.
upgrade:
  - |
    With this package installed, ``neutron-db-manage upgrade heads`` creates
    tables named ``consistency_*``. The guards do not need them.
