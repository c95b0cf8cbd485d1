# Every node reports the same database, so the rules take the maximum.
groups:
  - name: neutron-consistency
    rules:
      - alert: NeutronConsistencyFindings
        expr: max by (check) (neutron_consistency_findings{state="confirmed"}) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $value }} lasting findings of {{ $labels.check }}"
          description: "Run: neutron-consistency check --check {{ $labels.check }}"

      - alert: NeutronConsistencyBrake
        expr: max(neutron_consistency_brake_engaged) == 1
        labels:
          severity: critical
        annotations:
          summary: The brake refused the repairs that are due
          description: "Review them with: neutron-consistency repair"

      - alert: NeutronConsistencyRepairFailing
        expr: max by (check) (increase(neutron_consistency_repair_failures_total[1h])) > 0
        labels:
          severity: warning
        annotations:
          summary: "Repairs of {{ $labels.check }} fail"
          description: "See why with: neutron-consistency history --check {{ $labels.check }}"

      - alert: NeutronConsistencyScanStale
        expr: time() - max(neutron_consistency_last_good_scan_timestamp_seconds) > 3600
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: No complete scan for over an hour
          description: "See why with: neutron-consistency status"

      - alert: NeutronConsistencyMetricsMissing
        expr: absent(neutron_consistency_last_good_scan_timestamp_seconds)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: No node reports neutron-consistency's metrics
          description: "See: systemctl status neutron-consistency-metrics"
