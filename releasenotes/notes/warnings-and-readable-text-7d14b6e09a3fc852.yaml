---
features:
  - |
    The brake holds repairs of OVN when OVN is ahead of Neutron's tables, as
    after a restore of Neutron's database. A finding warns if its repair could
    cut off a live port, bypass FWaaS or PVLAN, or stop the replies of a
    stateless group. ``--approve-all`` leaves those out.
  - |
    ``router-update`` keeps OVN right when routes are added or removed at once.
  - |
    The text of every command fits the terminal, and shows names, addresses,
    projects and hosts. ``status`` shows all details only with ``-v``.
  - |
    ``GET /v2.0/consistency-blockers`` takes ``limit`` and ``marker``. A
    diagnosis has a ``verdict``.
  - |
    The command reads the configuration directories of Debian, Ubuntu, RDO and
    OpenStack-Helm. ``doctor`` says if the plugin has read a file that the
    command has not.
upgrade:
  - |
    Run ``neutron-db-manage --subproject neutron-consistency upgrade heads``,
    and then ``neutron-consistency scan``. Until that scan, a diagnosis through
    the API can be ``unknown``.
  - |
    The text for people has a new layout. A program must read ``-f json``, which
    keeps all its keys.
  - |
    A check whose user lacks the ``admin`` role is now skipped, and no longer
    fails. Name it with ``--check`` to get exit code 1.
  - |
    A saved plan or an approval lapses if its finding now has a warning. Review
    that finding again.
  - |
    While a request changes a router, the guard keeps a row in Neutron's
    ``provisioningblocks`` table. No migration is needed for it.
security:
  - |
    Under OVN, Neutron 18 opens a rule that names an address group to every
    address. ``ovn-unfiltered`` now reports such rules. Replace each by one rule
    for each prefix.
  - |
    In version 1.2, a member with a port on a shared network could learn the
    owner's subnets and routes from ``consistency-diagnosis``. Until all nodes
    are upgraded, set ``get_own_consistency_diagnosis`` to ``"!"``.
