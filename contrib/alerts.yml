groups:
  - name: devtop
    rules:
      - alert: GPULost
        expr: devtop_device_health{health="lost"} == 1
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} has fallen off the bus"

      - alert: GPUNotAnswering
        expr: devtop_device_health{health="stale"} == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "The driver is not answering for {{ $labels.device }} on {{ $labels.instance }}"

      - alert: GPUDegraded
        expr: devtop_device_health{health="degraded"} == 1
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.device }} on {{ $labels.instance }} is too hot or has uncorrected memory errors"

      - alert: GPULockedButIdle
        expr: |
          sum by (instance, device, user) (devtop_lock_claims)
            and on (instance, device) devtop_device_mismatch{mismatch="idle"} == 1
        for: 1h
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.user }} has locked {{ $labels.device }} on {{ $labels.instance }}, which has been idle for an hour"

      - alert: DevtopCannotRead
        expr: devtop_problem == 1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "devtop cannot read {{ $labels.source }} on {{ $labels.instance }}; run devtop doctor there"

      - alert: DevtopDown
        expr: up{job="devtop"} == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "devtop serve on {{ $labels.instance }} cannot be scraped"
