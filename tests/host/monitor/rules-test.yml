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
  # Timestamps are negative, as the test's clock starts at 0. Array "muted" has every fault of "sick".
  - interval: 1m
    input_series:
      - {series: 'mdkeep_array_muted{instance="h",array="sick"}', values: 0x200}
      - {series: 'mdkeep_array_muted{instance="h",array="muted"}', values: 1x200}
      - {series: 'mdkeep_array_muted{instance="other",array="sick"}', values: 1x200}
      - {series: 'mdkeep_array_lost_bytes{instance="h",array="sick"}', values: 4096x200}
      - {series: 'mdkeep_array_lost_bytes{instance="h",array="muted"}', values: 4096x200}
      - {series: 'mdkeep_array_lost_bytes{instance="h",array="fine"}', values: 0x200}
      - {series: 'mdkeep_array_damaged_bytes{instance="h",array="sick"}', values: 4096x200}
      - {series: 'mdkeep_array_damaged_bytes{instance="h",array="muted"}', values: 4096x200}
      - {series: 'mdkeep_array_damaged_bytes{instance="h",array="fine"}', values: 0x200}
      - {series: 'mdkeep_scrub_mismatch_bytes{instance="h",array="sick"}', values: 4096x200}
      - {series: 'mdkeep_scrub_mismatch_bytes{instance="h",array="muted"}', values: 4096x200}
      - {series: 'mdkeep_scrub_mismatch_bytes{instance="h",array="fine"}', values: 0x200}
      - {series: 'mdkeep_scrub_finished_timestamp_seconds{instance="h",array="sick"}', values: -5200000x200}
      - {series: 'mdkeep_scrub_finished_timestamp_seconds{instance="h",array="muted"}', values: -5200000x200}
      - {series: 'mdkeep_scrub_finished_timestamp_seconds{instance="h",array="fine"}', values: -5100000x200}
      - {series: 'mdkeep_member_patrol_finished_timestamp_seconds{instance="h",array="sick"}', values: -5200000x200}
      - {series: 'mdkeep_member_patrol_finished_timestamp_seconds{instance="h",array="muted"}', values: -5200000x200}
      - {series: 'mdkeep_member_patrol_finished_timestamp_seconds{instance="h",array="fine"}', values: -5100000x200}
      - {series: 'mdkeep_member_unreadable_bytes{instance="h",array="sick"}', values: 512x200}
      - {series: 'mdkeep_member_unreadable_bytes{instance="h",array="muted"}', values: 512x200}
      - {series: 'mdkeep_member_unreadable_bytes{instance="h",array="fine"}', values: 0x200}
      - {series: 'mdkeep_member_smart_failing{instance="h",array="sick"}', values: 1x200}
      - {series: 'mdkeep_member_smart_failing{instance="h",array="muted"}', values: 1x200}
      - {series: 'mdkeep_member_smart_failing{instance="h",array="fine"}', values: 0x200}
      - {series: 'mdkeep_member_smart_errors{instance="h",array="sick"}', values: 0x100 8x100}
      - {series: 'mdkeep_member_smart_errors{instance="h",array="muted"}', values: 0x100 8x100}
      - {series: 'mdkeep_member_smart_errors{instance="h",array="fine"}', values: 8x200}
      - {series: 'mdkeep_member_smart_self_test_failed{instance="h",array="sick"}', values: 1x200}
      - {series: 'mdkeep_member_smart_self_test_failed{instance="h",array="muted"}', values: 1x200}
      - {series: 'mdkeep_member_smart_self_test_failed{instance="h",array="fine"}', values: 0x200}
      - {series: 'mdkeep_member_smart_worn_out{instance="h",array="sick"}', values: 1x200}
      - {series: 'mdkeep_member_smart_worn_out{instance="h",array="muted"}', values: 1x200}
      - {series: 'mdkeep_member_smart_worn_out{instance="h",array="fine"}', values: 0x200}
      - {series: 'mdkeep_member_too_hot{instance="h",array="sick"}', values: 1x200}
      - {series: 'mdkeep_member_too_hot{instance="h",array="muted"}', values: 1x200}
      - {series: 'mdkeep_member_too_hot{instance="h",array="fine"}', values: 0x177 1x20}
      - {series: 'mdkeep_member_slow{instance="h",array="sick"}', values: 1x200}
      - {series: 'mdkeep_member_slow{instance="h",array="muted"}', values: 1x200}
      - {series: 'mdkeep_member_slow{instance="h",array="fine"}', values: 0x200}
      - {series: 'mdkeep_member_latency_seconds{instance="h",array="sick"}', values: 2+0.01x200}
      - {series: 'mdkeep_member_latency_seconds{instance="h",array="muted"}', values: 2+0.01x200}
      - {series: 'mdkeep_member_latency_seconds{instance="h",array="fine"}', values: 2x200}
      - {series: 'mdkeep_scrub_finished_timestamp_seconds{instance="h",array="new"}', values: 0x200}
      - {series: 'mdkeep_member_latency_seconds{instance="h",array="quick"}', values: 0.01+0.001x200}
    promql_expr_test:
      - expr: count by (alertname, severity, array) (ALERTS{alertstate="firing"})
        eval_time: 180m
        exp_samples:
          - {labels: '{alertname="MdkeepDataLost",severity="critical",array="sick"}', value: 1}
          - {labels: '{alertname="MdkeepDataDamaged",severity="warning",array="sick"}', value: 1}
          - {labels: '{alertname="MdkeepScrubMismatches",severity="info",array="sick"}', value: 1}
          - {labels: '{alertname="MdkeepScrubOverdue",severity="warning",array="sick"}', value: 1}
          - {labels: '{alertname="MdkeepPatrolOverdue",severity="warning",array="sick"}', value: 1}
          - {labels: '{alertname="MdkeepUnreadableSectors",severity="warning",array="sick"}', value: 1}
          - {labels: '{alertname="MdkeepSmartFailing",severity="warning",array="sick"}', value: 1}
          - {labels: '{alertname="MdkeepSmartErrorsGrowing",severity="warning",array="sick"}', value: 1}
          - {labels: '{alertname="MdkeepSelfTestFailed",severity="warning",array="sick"}', value: 1}
          - {labels: '{alertname="MdkeepDiskWornOut",severity="warning",array="sick"}', value: 1}
          - {labels: '{alertname="MdkeepDiskTooHot",severity="warning",array="sick"}', value: 1}
          - {labels: '{alertname="MdkeepSlowDisk",severity="warning",array="sick"}', value: 1}
          - {labels: '{alertname="MdkeepLatencyHigh",severity="warning",array="sick"}', value: 1}
      - expr: count by (alertname, severity, array) (ALERTS{array="new"})
        eval_time: 180m
        exp_samples:
          - {labels: '{alertname="MdkeepNeverScrubbed",severity="warning",array="new"}', value: 1}
    alert_rule_test:
      - alertname: MdkeepDataLost
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: critical, instance: h, array: sick}
            exp_annotations: {summary: 4kiB of array sick on h cannot be read.}
  # A mute holds back all but the failure, and only until it ends.
  - interval: 1m
    input_series:
      - {series: 'mdkeep_array_muted{instance="h",array="a"}', values: 1x100 0x100}
      - {series: 'mdkeep_array_muted{instance="h",array="b"}', values: 1x100 0x100}
      - {series: 'mdkeep_array_health{instance="h",array="a",health="failed"}', values: 1x200}
      - {series: 'mdkeep_array_health{instance="h",array="a",health="inactive"}', values: 1x200}
      - {series: 'mdkeep_array_health{instance="h",array="a",health="degraded"}', values: 1x200}
      - {series: 'mdkeep_array_health{instance="h",array="a",health="warning"}', values: 1x200}
      - {series: 'mdkeep_array_redundancy{instance="h",array="a"}', values: 0x200}
      - {series: 'mdkeep_array_health{instance="h",array="b",health="degraded"}', values: 1x200}
      - {series: 'mdkeep_array_redundancy{instance="h",array="b"}', values: 1x200}
      - {series: 'mdkeep_volume_writers_wait{instance="h",array="a"}', values: 1x200}
      - {series: 'mdkeep_member_read_errors{instance="h",array="a"}', values: 0+1x200}
      - {series: 'mdkeep_sync_done_bytes{instance="h",array="a"}', values: 5x200}
      - {series: 'mdkeep_scrub_finished_timestamp_seconds{instance="h",array="a"}', values: 0x200}
    promql_expr_test:
      - expr: count by (alertname, severity, array) (ALERTS)
        eval_time: 90m
        exp_samples:
          - {labels: '{alertname="MdkeepArrayFailed",severity="critical",array="a"}', value: 1}
      - expr: count(ALERTS{alertstate="firing"})
        eval_time: 180m
        exp_samples: [{labels: '{}', value: 8}]
