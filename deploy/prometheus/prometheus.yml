global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  # The alerts and the dashboard select this job by its name.
  - job_name: statewell
    # Keeps Statewell's `namespace` label where service discovery adds one of its own.
    honor_labels: true
    static_configs:
      - targets: ["statewell:7412"]
