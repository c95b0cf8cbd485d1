---
features:
  - |
    The new extension ``consistency-diagnosis`` says why a floating IP or a port
    does not answer: ``GET /v2.0/consistency-diagnosis``, or
    ``openstack network consistency diagnose``. See ``docs/api.md``.
  - |
    A project's members and readers can ask what blocks the delete of their own
    resources, and can diagnose their own floating IPs and ports. See
    ``docs/tenants.md``.
upgrade:
  - |
    ``GET /v2.0/consistency-blockers`` and ``GET /v2.0/consistency-diagnosis``
    are open to tokens with the role ``member`` or ``reader``, for resources of
    their own project. They get the number of other projects' blockers and the
    state of each step. They get no host, agent, segment or finding, and no id,
    name or address that Neutron hides from them. To switch this off, set
    ``get_own_consistency_blockers`` and ``get_own_consistency_diagnosis`` to
    ``"!"`` in Neutron's policy file.

    ``get_consistency_blockers`` still decides who gets the answer about every
    project. If you set it to ``"!"`` to close the route, set
    ``get_own_consistency_blockers`` too.
