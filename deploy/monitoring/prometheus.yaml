# Scrapes the services of docker-compose.yml. The token file holds the value of CHECKREIN_METRICS_TOKEN.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

scrape_configs:
  - job_name: checkrein
    authorization: {credentials_file: /run/secrets/checkrein_metrics_token}
    static_configs:
      - targets: ["gateway:8080", "planner:8080", "executor:8080", "approval:8080", "audit:8080"]
