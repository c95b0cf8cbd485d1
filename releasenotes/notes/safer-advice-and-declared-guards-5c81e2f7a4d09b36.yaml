---
features:
  - |
    A guard is installed whole or not at all. ``status`` names the reason, and
    its JSON has it under each host's ``skipped``.
  - |
    ``--project`` chooses among resources of one name, and ``explain`` shows
    projects' names.
  - |
    ``check`` is faster on large clouds.
upgrade:
  - |
    A check that is named with ``--check`` and cannot run now gives exit code 1.
    A check that does not apply to the cloud is no longer listed as skipped.
  - |
    A ``command`` of ``explain`` may be a shell line with ``&&`` or ``$(...)``.
  - |
    A port whose address is another port's allowed address pair is no longer
    repaired without approval.
fixes:
  - |
    Some commands of ``explain`` did harm. It now marks every port with a sign
    of life as ``IN USE``, takes only one subnet's address from a dual-stack or
    trunk port, deletes a service's port only after that service agrees, and
    keeps an OVN router's other gateways. It never calls a reserved address
    free.
  - |
    The guards refused some requests that stock Neutron serves: two gateway
    moves at once, ids in upper case, and an external subnet of which a router
    cannot take an address.
  - |
    A refused request now keeps ``enable_snat``, ``enable_ndp_proxy``, a port's
    binding, the gateway in OVN, and a metadata port of an older release.
  - |
    Under ``ovn-router``, a distributed router's interface that lost its row can
    be restored, and ``router-missing-attributes`` restores ``ha = true`` from
    Neutron 24.
  - |
    Control characters are escaped in every output but JSON and YAML.
other:
  - |
    ``neutron-ovn-db-sync-util`` can delete live rows in repair mode. The runbook
    now says so.
