# For "promtool test rules".
rule_files:
  - ../../../etc/prometheus/neutron-consistency.rules.yml
tests:
  - name: a healthy cloud raises no alert
    interval: 1m
    input_series:
      - series: neutron_consistency_findings{check="c", state="confirmed"}
        values: 0x90
      - series: neutron_consistency_findings{check="c", state="dismissed"}
        values: 5x90
      - series: neutron_consistency_brake_engaged
        values: 0x90
      - series: neutron_consistency_repair_failures_total{check="c"}
        values: 7x90
      - series: neutron_consistency_last_good_scan_timestamp_seconds
        values: 0+60x90
    promql_expr_test:
      - expr: ALERTS
        eval_time: 90m
        exp_samples: []

  - name: each trouble raises its alert
    interval: 1m
    input_series:
      - series: neutron_consistency_findings{check="c", state="confirmed"}
        values: 2x90
      - series: neutron_consistency_brake_engaged
        values: 1x90
      - series: neutron_consistency_repair_failures_total{check="c"}
        values: 0+1x90
      - series: neutron_consistency_last_good_scan_timestamp_seconds
        values: 0x90
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - {labels: '{alertname="NeutronConsistencyFindings"}', value: 1}
          - {labels: '{alertname="NeutronConsistencyBrake"}', value: 1}
          - {labels: '{alertname="NeutronConsistencyRepairFailing"}', value: 1}
          - {labels: '{alertname="NeutronConsistencyScanStale"}', value: 1}

  - name: silence raises one too
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="NeutronConsistencyMetricsMissing"}', value: 1}
