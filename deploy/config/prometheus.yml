global:
  scrape_interval: 5s
  evaluation_interval: 15s

rule_files: [/etc/dashboards/alerts.yml]

scrape_configs:
  - job_name: shoal-scheduler
    static_configs:
      - targets: ["scheduler:9400"]

  # A service's name resolves to all of its containers.
  - job_name: shoal-workers
    dns_sd_configs:
      - { names: [worker], type: A, port: 9400, refresh_interval: 5s }
