---
features:
  - |
    New guards prevent or undo most changes that a refused request of a network,
    subnet, router or floating IP makes. ``docs/faults.md`` has their limits.
  - |
    New checks cover routers, floating IPs, deleted projects, removed hosts,
    trunks, IPAM's pools and quota usage. ``ipam-missing-subnet`` has a repair.
    Other packages can add checks.
  - |
    ``explain`` says what blocks a delete. ``check --summary``, ``report`` and
    ``doctor`` show the whole cloud.
  - |
    ``repair --save-plan`` and ``--plan`` apply exactly what was reviewed.
    ``undo --run`` takes back a whole run, and ``dismiss`` takes filters and
    ``--until``.
  - |
    ``ipam_driver = consistency`` keeps port creates fast on a subnet with many
    ports.
upgrade:
  - |
    The five new guards are on by default. Each has an option in
    ``[consistency]`` that turns it off.
  - |
    Run ``neutron-db-manage --subproject neutron-consistency upgrade heads``.
    Until then, all that version 1.0 offered keeps working.
  - |
    Some findings of ports that were ``safe`` now need approval. An approval
    from version 1.0 ends if its port shows a sign of life. ``--approve-all``
    leaves out such a port, and one whose repair may unplug a NIC: name its
    finding, or review it in a plan.
  - |
    Check ``[consistency] nova_users``. Its default does not fit TripleO,
    Kolla-Ansible or OpenStack-Helm.
security:
  - |
    In version 1.0, a member who changed ``device_owner`` could make a running
    server's port look like an orphan, which was then deleted as ``safe``. Do
    not list checks of ports in ``auto_repair`` on a node with that version.
  - |
    In version 1.0, a ``$`` in a password of ``[consistency_neutron]`` or
    ``[nova]`` put the rest of that password into error messages and the
    journal. If yours has one, change it.
