# Alert rules for mdkeep's metrics. List this file under rule_files in prometheus.yml.
# As in mdkeep's own alerts, `mdkeep alert mute` holds back all about an array except its failure.
groups:
  - name: mdkeep
    rules:
      - alert: MdkeepArrayFailed
        expr: mdkeep_array_health{health="failed"} == 1
        labels: {severity: critical}
        annotations:
          summary: "Array {{ $labels.array }} on {{ $labels.instance }} has lost too many disks."
      - alert: MdkeepArrayInactive
        expr: >-
          mdkeep_array_health{health="inactive"} == 1
          unless on (instance, array) mdkeep_array_muted == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Array {{ $labels.array }} on {{ $labels.instance }} is not running."
      - alert: MdkeepArrayWithoutRedundancy
        expr: >-
          mdkeep_array_health{health="degraded"} == 1 and ignoring (health) mdkeep_array_redundancy == 0
          unless on (instance, array) mdkeep_array_muted == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Array {{ $labels.array }} on {{ $labels.instance }} is degraded; one more failure can lose it."
      - alert: MdkeepArrayDegraded
        expr: >-
          mdkeep_array_health{health="degraded"} == 1 and ignoring (health) mdkeep_array_redundancy > 0
          unless on (instance, array) mdkeep_array_muted == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Array {{ $labels.array }} on {{ $labels.instance }} is degraded."
      - alert: MdkeepDiskFault
        expr: >-
          mdkeep_array_health{health="warning"} == 1
          unless on (instance, array) mdkeep_array_muted == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A disk of array {{ $labels.array }} on {{ $labels.instance }} has a fault."
      - alert: MdkeepWritersWaiting
        expr: >-
          mdkeep_volume_writers_wait == 1
          unless on (instance, array) mdkeep_array_muted == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Writes to volume {{ $labels.array }} on {{ $labels.instance }} wait for its metadata monitor."
      - alert: MdkeepReadErrorsGrowing
        expr: >-
          delta(mdkeep_member_read_errors[1h]) > 0
          unless on (instance, array) mdkeep_array_muted == 1
        labels: {severity: warning}
        annotations:
          summary: "Disk {{ $labels.serial }} ({{ $labels.member }}) on {{ $labels.instance }} has new read errors."
      - alert: MdkeepSyncStalled
        expr: >-
          changes(mdkeep_sync_done_bytes[15m]) == 0 and mdkeep_sync_done_bytes
          unless on (instance, array) mdkeep_array_muted == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.action }} of array {{ $labels.array }} on {{ $labels.instance }} does not move."
      - alert: MdkeepDataLost
        expr: >-
          mdkeep_array_lost_bytes > 0
          unless on (instance, array) mdkeep_array_muted == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanize1024 }}B of array {{ $labels.array }} on {{ $labels.instance }} cannot be read."
      - alert: MdkeepDataDamaged
        expr: >-
          mdkeep_array_damaged_bytes > 0
          unless on (instance, array) mdkeep_array_muted == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The members of array {{ $labels.array }} on {{ $labels.instance }} disagree on {{ $value | humanize1024 }}B."
      - alert: MdkeepScrubMismatches
        # On a mirror they can be harmless; MdkeepDataDamaged fires for those that are not.
        expr: >-
          mdkeep_scrub_mismatch_bytes > 0
          unless on (instance, array) mdkeep_array_muted == 1
        labels: {severity: info}
        annotations:
          summary: "The last scrub of array {{ $labels.array }} on {{ $labels.instance }} found mismatches."
      - alert: MdkeepScrubOverdue
        # Twice the default period. Change the 60 days in this rule and the next two if yours is longer.
        expr: >-
          time() - (mdkeep_scrub_finished_timestamp_seconds != 0) > 60 * 86400
          unless on (instance, array) mdkeep_array_muted == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The last full scrub of array {{ $labels.array }} on {{ $labels.instance }} ended {{ $value | humanizeDuration }} ago."
      - alert: MdkeepNeverScrubbed
        expr: >-
          mdkeep_scrub_finished_timestamp_seconds == 0
          unless on (instance, array) mdkeep_array_muted == 1
        for: 60d
        labels: {severity: warning}
        annotations:
          summary: "No scrub of array {{ $labels.array }} on {{ $labels.instance }} has ever finished."
      - alert: MdkeepPatrolOverdue
        expr: >-
          time() - (mdkeep_member_patrol_finished_timestamp_seconds != 0) > 60 * 86400
          unless on (instance, array) mdkeep_array_muted == 1
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "Disk {{ $labels.serial }} ({{ $labels.member }}) on {{ $labels.instance }} was last read in full {{ $value | humanizeDuration }} ago."
      - alert: MdkeepUnreadableSectors
        expr: >-
          mdkeep_member_unreadable_bytes > 0
          unless on (instance, array) mdkeep_array_muted == 1
        labels: {severity: warning}
        annotations:
          summary: "Disk {{ $labels.serial }} ({{ $labels.member }}) on {{ $labels.instance }} has sectors that cannot be read."
      - alert: MdkeepSmartFailing
        expr: >-
          mdkeep_member_smart_failing == 1
          unless on (instance, array) mdkeep_array_muted == 1
        labels: {severity: warning}
        annotations:
          summary: "Disk {{ $labels.serial }} ({{ $labels.member }}) on {{ $labels.instance }} expects to fail."
      - alert: MdkeepSmartErrorsGrowing
        expr: >-
          delta(mdkeep_member_smart_errors[1d]) > 0
          unless on (instance, array) mdkeep_array_muted == 1
        labels: {severity: warning}
        annotations:
          summary: "Disk {{ $labels.serial }} ({{ $labels.member }}) on {{ $labels.instance }} has new errors by SMART: {{ $labels.kind }}."
      - alert: MdkeepSelfTestFailed
        expr: >-
          mdkeep_member_smart_self_test_failed == 1
          unless on (instance, array) mdkeep_array_muted == 1
        labels: {severity: warning}
        annotations:
          summary: "Disk {{ $labels.serial }} ({{ $labels.member }}) on {{ $labels.instance }} has failed its self-test."
      - alert: MdkeepDiskWornOut
        expr: >-
          mdkeep_member_smart_worn_out == 1
          unless on (instance, array) mdkeep_array_muted == 1
        labels: {severity: warning}
        annotations:
          summary: "Disk {{ $labels.serial }} ({{ $labels.member }}) on {{ $labels.instance }} has used up its rated life."
      - alert: MdkeepDiskTooHot
        expr: >-
          mdkeep_member_too_hot == 1
          unless on (instance, array) mdkeep_array_muted == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Disk {{ $labels.serial }} ({{ $labels.member }}) on {{ $labels.instance }} is too hot, and needs better cooling."
      - alert: MdkeepSlowDisk
        expr: >-
          mdkeep_member_slow == 1
          unless on (instance, array) mdkeep_array_muted == 1
        labels: {severity: warning}
        annotations:
          summary: "Disk {{ $labels.serial }} ({{ $labels.member }}) on {{ $labels.instance }} is much slower than its peers."
      - alert: MdkeepLatencyHigh
        # For when all members are slow alike. An idle member keeps its last value, so that must be changing.
        expr: >-
          mdkeep_member_latency_seconds > 1 and changes(mdkeep_member_latency_seconds[10m]) > 0
          unless on (instance, array) mdkeep_array_muted == 1
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Disk {{ $labels.serial }} ({{ $labels.member }}) on {{ $labels.instance }} takes {{ $value | humanizeDuration }} for a request."
      - alert: MdkeepAlertsUndelivered
        expr: mdkeep_alerts_undelivered > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Alerts from {{ $labels.instance }} do not reach {{ $labels.destination }}."
      - alert: MdkeepMonitorDown
        # A monitor that was killed cannot say so; one that lives rewrites its file at least once an hour.
        expr: >-
          mdkeep_monitor_running == 0
          or ignoring (file) time() - node_textfile_mtime_seconds{file=~"(.*/)?mdkeep.prom"} > 2 * 3600
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "mdkeep's monitor on {{ $labels.instance }} is not running."
