# For `promtool test rules`. Array "fine" and host "quiet" must set off nothing.
rule_files: [../../../conf/prometheus-rules.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'mdkeep_array_health{instance="h",array="dead",health="failed"}', values: 1x200}
      - {series: 'mdkeep_array_health{instance="h",array="off",health="inactive"}', values: 1x200}
      - {series: 'mdkeep_array_health{instance="h",array="bare",health="degraded"}', values: 1x200}
      - {series: 'mdkeep_array_redundancy{instance="h",array="bare"}', values: 0x200}
      - {series: 'mdkeep_array_health{instance="h",array="hurt",health="degraded"}', values: 1x200}
      - {series: 'mdkeep_array_redundancy{instance="h",array="hurt"}', values: 1x200}
      - {series: 'mdkeep_array_health{instance="h",array="worn",health="warning"}', values: 1x200}
      - {series: 'mdkeep_array_health{instance="h",array="fine",health="failed"}', values: 0x200}
      - {series: 'mdkeep_array_health{instance="h",array="fine",health="inactive"}', values: 0x200}
      - {series: 'mdkeep_array_health{instance="h",array="fine",health="degraded"}', values: 0x200}
      - {series: 'mdkeep_array_health{instance="h",array="fine",health="warning"}', values: 0x200}
      - {series: 'mdkeep_array_redundancy{instance="h",array="fine"}', values: 0x200}
      - {series: 'mdkeep_volume_writers_wait{instance="h",array="stuck"}', values: 1x200}
      - {series: 'mdkeep_volume_writers_wait{instance="h",array="fine"}', values: 0x200}
      - {series: 'mdkeep_member_read_errors{instance="h",member="sda",serial="A"}', values: 0+1x200}
      - {series: 'mdkeep_member_read_errors{instance="quiet",member="sda",serial="B"}', values: 8x200}
      - {series: 'mdkeep_sync_done_bytes{instance="h",array="hurt",action="recover"}', values: 5x200}
      - {series: 'mdkeep_sync_done_bytes{instance="h",array="fine",action="check"}', values: 0+9x200}
      - {series: 'mdkeep_alerts_undelivered{instance="h",destination="ops"}', values: 2x200}
      - {series: 'mdkeep_alerts_undelivered{instance="quiet",destination="ops"}', values: 0x200}
      - {series: 'mdkeep_monitor_running{instance="h"}', values: 0x200}
      - {series: 'mdkeep_monitor_running{instance="quiet"}', values: 1x200}
      - {series: 'node_textfile_mtime_seconds{instance="killed",file="/x/mdkeep.prom"}', values: 0x200}
      - {series: 'node_textfile_mtime_seconds{instance="quiet",file="/x/mdkeep.prom"}', values: 0+60x200}
    promql_expr_test:
      - expr: count by (alertname, severity, instance, array) (ALERTS{alertstate="firing"})
        eval_time: 180m
        exp_samples:
          - {labels: '{alertname="MdkeepArrayFailed",severity="critical",instance="h",array="dead"}', value: 1}
          - {labels: '{alertname="MdkeepArrayInactive",severity="critical",instance="h",array="off"}', value: 1}
          - {labels: '{alertname="MdkeepArrayWithoutRedundancy",severity="critical",instance="h",array="bare"}', value: 1}
          - {labels: '{alertname="MdkeepArrayDegraded",severity="warning",instance="h",array="hurt"}', value: 1}
          - {labels: '{alertname="MdkeepDiskFault",severity="warning",instance="h",array="worn"}', value: 1}
          - {labels: '{alertname="MdkeepWritersWaiting",severity="critical",instance="h",array="stuck"}', value: 1}
          - {labels: '{alertname="MdkeepReadErrorsGrowing",severity="warning",instance="h"}', value: 1}
          - {labels: '{alertname="MdkeepSyncStalled",severity="warning",instance="h",array="hurt"}', value: 1}
          - {labels: '{alertname="MdkeepAlertsUndelivered",severity="warning",instance="h"}', value: 1}
          - {labels: '{alertname="MdkeepMonitorDown",severity="warning",instance="h"}', value: 1}
          - {labels: '{alertname="MdkeepMonitorDown",severity="warning",instance="killed"}', value: 1}
