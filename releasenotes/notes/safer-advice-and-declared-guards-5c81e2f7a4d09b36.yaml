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
  - |
    Do not run commands that ``explain`` of version 1.1 has printed. Some can take
    a port or a gateway from its user. Ask again with this version.
