---
features:
  - |
    ``diagnose`` follows a packet from its sender. ``--from`` and the new ``--to``
    take an address, or a port's name or id, and an address alone is enough as
    the subject. When no step is broken, it says where to look next. The API has
    the parameter ``destination``, the ``resource_type`` ``address`` and the key
    ``next``. See ``docs/diagnose.md``.
  - |
    ``diagnose`` reads which chassis has claimed the port, a virtual address and
    the gateway, and whether it has the bridge. It names rows on the path that
    are not Neutron's own, and its verdict says when a port is open to all.
  - |
    The new checks ``ovn-host-down``, ``ovn-bridge-mapping-missing`` and
    ``ovn-northd-behind`` give advice. ``doctor`` has the topic ``ovn-northd``.
    See ``docs/checks/chassis.md``.
upgrade:
  - |
    If the source of a diagnosis is a port of the cloud, the steps of that port
    now come first. Their names begin with ``sender-``, and they can be broken.
  - |
    Under OVN, the steps ``port`` and ``router`` are ``unknown`` if their chassis
    was not heard within ``agent_down_time``. ``openstack network agent list``
    asks each chassis.
fixes:
  - |
    While ``ovn-northd`` is stopped, no chassis is called dead for that reason.
  - |
    ``diagnose`` no longer says that an OVN router advertises a subnet that has
    ``ipv6_ra_mode`` alone.
