# Alert rules for mdkeep's metrics. List this file under rule_files in prometheus.yml.
groups:
  - name: mdkeep
    rules:
      - alert: MdkeepArrayFailed
        expr: mdkeep_array_health{health="failed"} == 1
        labels: {severity: critical}
        annotations:
          summary: "Array {{ $labels.array }} on {{ $labels.instance }} has lost too many disks."
      - alert: MdkeepArrayInactive
        expr: mdkeep_array_health{health="inactive"} == 1
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Array {{ $labels.array }} on {{ $labels.instance }} is not running."
      - alert: MdkeepArrayWithoutRedundancy
        expr: mdkeep_array_health{health="degraded"} == 1 and ignoring (health) mdkeep_array_redundancy == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Array {{ $labels.array }} on {{ $labels.instance }} is degraded; one more failure can lose it."
      - alert: MdkeepArrayDegraded
        expr: mdkeep_array_health{health="degraded"} == 1 and ignoring (health) mdkeep_array_redundancy > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "Array {{ $labels.array }} on {{ $labels.instance }} is degraded."
      - alert: MdkeepDiskFault
        expr: mdkeep_array_health{health="warning"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A disk of array {{ $labels.array }} on {{ $labels.instance }} has a fault."
      - alert: MdkeepWritersWaiting
        expr: mdkeep_volume_writers_wait == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "Writes to volume {{ $labels.array }} on {{ $labels.instance }} wait for its metadata monitor."
      - alert: MdkeepReadErrorsGrowing
        expr: delta(mdkeep_member_read_errors[1h]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Disk {{ $labels.serial }} ({{ $labels.member }}) on {{ $labels.instance }} has new read errors."
      - alert: MdkeepSyncStalled
        expr: changes(mdkeep_sync_done_bytes[15m]) == 0 and mdkeep_sync_done_bytes
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.action }} of array {{ $labels.array }} on {{ $labels.instance }} does not move."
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
