# Scrapes `devtop serve` on this machine. For a fleet, list each host under targets.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: devtop
    static_configs:
      - targets: ["127.0.0.1:9835"]
