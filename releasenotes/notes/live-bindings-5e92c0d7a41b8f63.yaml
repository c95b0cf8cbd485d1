---
features:
  - |
    New checks compare a live server's ports with Nova: ``binding-wrong-host``,
    ``binding-failed``, ``binding-stale-migration`` and ``binding-shelved-host``.
    Their repairs need approval. ``binding-stale-inactive`` can now activate
    the binding of a port that has no active one.
  - |
    Under OVN, ``port-turns-virtual`` names the allowed address pair that makes
    a server's port virtual.
  - |
    ``diagnose`` shows these findings at the port's step, and asks Nova for the
    state of the server of a port that is down.
upgrade:
  - |
    With ``[nova]`` credentials, each scan now also lists Nova's servers with
    their details. To avoid that, add the four new ``binding-`` checks to
    ``[consistency] disabled_checks``.
  - |
    Older releases of Nova leave every offloaded server's ports bound, so
    ``binding-shelved-host`` reports them all.
