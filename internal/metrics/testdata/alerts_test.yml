rule_files:
  - ../../../contrib/alerts.yml
tests:
  - interval: 1m
    input_series:
      - {series: 'devtop_device_health{instance="n1", device="cuda:0", health="lost"}', values: 0x5 1x90}
      - {series: 'devtop_lock_claims{instance="n1", device="cuda:1", user="usera", kind="lease"}', values: 1x90}
      - {series: 'devtop_lock_claims{instance="n1", device="cuda:2", user="userb", kind="hold"}', values: 1x90}
      - {series: 'devtop_device_mismatch{instance="n1", device="cuda:1", mismatch="idle"}', values: 1x90}
      - {series: 'devtop_device_mismatch{instance="n1", device="cuda:2", mismatch="idle"}', values: 1x30 0x2 1x60}
    alert_rule_test:
      - {eval_time: 5m, alertname: GPULost}
      - eval_time: 8m
        alertname: GPULost
        exp_alerts:
          - exp_labels: {severity: critical, instance: n1, device: "cuda:0", health: lost}
            exp_annotations: {summary: "cuda:0 on n1 has fallen off the bus"}
      - {eval_time: 59m, alertname: GPULockedButIdle}
      - eval_time: 61m
        alertname: GPULockedButIdle
        exp_alerts:
          - exp_labels: {severity: warning, instance: n1, device: "cuda:1", user: usera}
            exp_annotations: {summary: "usera has locked cuda:1 on n1, which has been idle for an hour"}
