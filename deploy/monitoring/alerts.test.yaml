# promtool test rules deploy/monitoring/alerts.test.yaml
# Each alert is quiet at the first time and fires at the second, for the series at fault alone.
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - {series: 'up{job="checkrein", instance="planner:8080"}', values: 1 0x40}
      - {series: 'up{job="checkrein", instance="audit:8080"}', values: 1 0 1x40}
      - {series: 'up{job="shop", instance="shop:8000"}', values: 0x40}
    alert_rule_test:
      - {alertname: CheckreinDown, eval_time: 2m}
      - alertname: CheckreinDown
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, job: checkrein, instance: "planner:8080"}
            exp_annotations:
              summary: "planner:8080 does not answer scrapes."
              description: "Check that the process runs, and that Prometheus sends CHECKREIN_METRICS_TOKEN."

  - interval: 1m
    input_series:
      - {series: 'checkrein_ready{service="executor"}', values: 1 0x40}
      - {series: 'checkrein_ready{service="audit"}', values: 1x40}
    alert_rule_test:
      - {alertname: CheckreinNotReady, eval_time: 2m}
      - alertname: CheckreinNotReady
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, service: executor}
            exp_annotations:
              summary: "The executor service cannot take work."
              description: "Its /readyz says whether the database, the broker or another service is away."

  - interval: 1m
    input_series:
      - {series: 'checkrein_unknown_outcomes{instance="a"}', values: 0 2x40}
      - {series: 'checkrein_unknown_outcomes{instance="b"}', values: 0 2x40}
    alert_rule_test:
      - {alertname: CheckreinUnknownOutcome, eval_time: 5m}
      - alertname: CheckreinUnknownOutcome
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "Calls of unknown outcome: 2."
              description: "Look at each call's target, then settle it with `checkrein resolve`."

  - interval: 1m
    input_series:
      - {series: 'checkrein_runs_open{status="needs_attention", reason="token_limit"}', values: 0 2x40}
      - {series: 'checkrein_runs_open{status="needs_attention", reason="unknown_outcome"}', values: 1x40}
      - {series: 'checkrein_runs_open{status="waiting", reason="approval"}', values: 9x40}
    alert_rule_test:
      - {alertname: CheckreinRunsNeedAttention, eval_time: 10m}
      - alertname: CheckreinRunsNeedAttention
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, reason: token_limit}
            exp_annotations:
              summary: "Runs that need attention for token_limit: 2."
              description: "List them with `checkrein runs --status needs_attention`, then resume, cancel or roll back."

  - interval: 1m
    input_series:
      - {series: 'checkrein_runs_open{status="waiting", reason="breaker"}', values: 0 2x40}
      - {series: 'checkrein_runs_open{status="waiting", reason="approval"}', values: 9x40}
    alert_rule_test:
      - {alertname: CheckreinRunsHeld, eval_time: 15m}
      - alertname: CheckreinRunsHeld
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, reason: breaker}
            exp_annotations:
              summary: "Runs that are held for breaker: 2."
              description: "A run's `detail` says what holds it."

  - interval: 1m
    input_series:
      - {series: 'checkrein_approval_oldest_age_seconds', values: 14000+60x40}
    alert_rule_test:
      - {alertname: CheckreinApprovalWaiting, eval_time: 6m}
      - alertname: CheckreinApprovalWaiting
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "An approval has waited for over four hours."
              description: "See `checkrein approvals`, and check that approvers are notified."

  - interval: 1m
    input_series:
      - {series: 'checkrein_records_total{service="executor", type="permit.refused"}', values: 0x5 1x40}
      - {series: 'checkrein_records_total{service="executor", type="call.held"}', values: 0+1x40}
    alert_rule_test:
      - {alertname: CheckreinPermitRefused, eval_time: 5m}
      - alertname: CheckreinPermitRefused
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "The executor has refused a permit."
              description: "Either its CHECKREIN_PERMIT_PUBLIC_KEY is wrong, or someone else writes to its inbox topic."

  - interval: 1m
    input_series:
      - {series: 'checkrein_runs_total{agent="support", status="failed"}', values: 0x10 5+5x30}
      - {series: 'checkrein_runs_total{agent="support", status="completed"}', values: 0+5x40}
      - {series: 'checkrein_runs_total{agent="sales", status="failed"}', values: 0+1x40}
      - {series: 'checkrein_runs_total{agent="sales", status="completed"}', values: 0+50x40}
    alert_rule_test:
      - {alertname: CheckreinRunsFailing, eval_time: 14m}
      - alertname: CheckreinRunsFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, agent: support}
            exp_annotations:
              summary: "Over a tenth of the runs of support fail."
              description: "See `checkrein runs --status failed`."

  - interval: 1m
    input_series:
      - {series: 'checkrein_verdicts_total{tool="refund", verdict="refused"}', values: 0x10 20+20x30}
      - {series: 'checkrein_verdicts_total{tool="refund", verdict="allowed"}', values: 0+2x40}
      - {series: 'checkrein_verdicts_total{tool="email", verdict="refused"}', values: 0+1x40}
    alert_rule_test:
      - {alertname: CheckreinCallsRefused, eval_time: 14m}
      - alertname: CheckreinCallsRefused
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, tool: refund}
            exp_annotations:
              summary: "The gate refuses most calls of refund."
              description: "Read some timelines. A rule or prompt may have changed, or an input may be steering the model."

  - interval: 1m
    input_series:
      - {series: 'checkrein_model_requests_total{model="default", outcome="model_unavailable"}', values: 0x10 9+9x30}
      - {series: 'checkrein_model_requests_total{model="default", outcome="replied"}', values: 0+3x40}
    alert_rule_test:
      - {alertname: CheckreinModelFailing, eval_time: 14m}
      - alertname: CheckreinModelFailing
        eval_time: 25m
        exp_alerts:
          - exp_labels: {severity: warning, model: default}
            exp_annotations:
              summary: "Over a quarter of the requests to the model default fail."
              description: "The `model.failed` records of a timeline say why."

  - interval: 1m
    input_series:
      - {series: 'checkrein_tokens_total{agent="support"}', values: 0+6000x400 2400000+600000x40}
      - {series: 'checkrein_tokens_total{agent="sales"}', values: 0+600000x440}
    alert_rule_test:
      - {alertname: CheckreinTokensSurge, eval_time: 400m}
      - alertname: CheckreinTokensSurge
        eval_time: 415m
        exp_alerts:
          - exp_labels: {severity: warning, agent: support}
            exp_annotations:
              summary: "support uses over five times its usual tokens."
              description: "See `checkrein usage`. A budget in the config sets a hard limit."

  - interval: 1m
    input_series:
      - {series: 'checkrein_consumer_lag{service="planner", topic="shop.returns"}', values: 0 5000x40}
      - {series: 'checkrein_consumer_lag{service="audit", topic="checkrein.inbox.audit"}', values: 0 5000 5000 3x40}
    alert_rule_test:
      - {alertname: CheckreinConsumerLag, eval_time: 5m}
      - alertname: CheckreinConsumerLag
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, service: planner, topic: shop.returns}
            exp_annotations:
              summary: "The planner service is behind on shop.returns."
              description: "Add replicas. A trigger's topic also waits while its tenant's queue of runs is full."

  - interval: 1m
    input_series:
      - {series: 'checkrein_outbox_oldest_age_seconds{service="planner"}', values: 0+60x40}
      - {series: 'checkrein_outbox_oldest_age_seconds{service="audit"}', values: 1x40}
    alert_rule_test:
      - {alertname: CheckreinOutboxStuck, eval_time: 2m}
      - alertname: CheckreinOutboxStuck
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: critical, service: planner}
            exp_annotations:
              summary: "The planner service cannot get its messages onto Kafka."
              description: "Nothing is lost, but runs stand still. Check the broker."

  - interval: 1m
    input_series:
      - {series: 'checkrein_dead_letters', values: 3x5 4x40}
    alert_rule_test:
      - {alertname: CheckreinDeadLetters, eval_time: 5m}
      - alertname: CheckreinDeadLetters
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "Kafka records have been refused."
              description: "See `checkrein dead-letters`, mend the cause, and redrive them."

  - interval: 1m
    input_series:
      - {series: 'checkrein_spans_total{outcome="lost"}', values: 0+10x40}
    alert_rule_test:
      - {alertname: CheckreinSpansLost, eval_time: 10m}
      - alertname: CheckreinSpansLost
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: "The collector takes no spans."
              description: "Runs and their audit records are not affected. Check the collector and OTEL_EXPORTER_OTLP_ENDPOINT."
