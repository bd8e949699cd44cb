# Every replica reports the same gauges, which it reads from the database or the broker. So they are taken with max.
groups:
  - name: checkrein
    rules:
      - alert: CheckreinDown
        expr: up{job="checkrein"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."
          description: "Check that the process runs, and that Prometheus sends CHECKREIN_METRICS_TOKEN."

      - alert: CheckreinNotReady
        expr: checkrein_ready == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.service }} service cannot take work."
          description: "Its /readyz says whether the database, the broker or another service is away."

      - alert: CheckreinUnknownOutcome
        expr: max(checkrein_unknown_outcomes) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "Calls of unknown outcome: {{ $value }}."
          description: "Look at each call's target, then settle it with `checkrein resolve`."

      - alert: CheckreinRunsNeedAttention
        expr: max by (reason) (checkrein_runs_open{status="needs_attention", reason!="unknown_outcome"}) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Runs that need attention for {{ $labels.reason }}: {{ $value }}."
          description: "List them with `checkrein runs --status needs_attention`, then resume, cancel or roll back."

      - alert: CheckreinRunsHeld
        expr: max by (reason) (checkrein_runs_open{reason=~"breaker|stopped|permit_refused"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "Runs that are held for {{ $labels.reason }}: {{ $value }}."
          description: "A run's `detail` says what holds it."

      - alert: CheckreinApprovalWaiting
        expr: max(checkrein_approval_oldest_age_seconds) > 4 * 3600
        labels: {severity: warning}
        annotations:
          summary: "An approval has waited for over four hours."
          description: "See `checkrein approvals`, and check that approvers are notified."

      - alert: CheckreinPermitRefused
        expr: sum(increase(checkrein_records_total{type="permit.refused"}[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: "The executor has refused a permit."
          description: "Either its CHECKREIN_PERMIT_PUBLIC_KEY is wrong, or someone else writes to its inbox topic."

      - alert: CheckreinRunsFailing
        expr: |
          sum by (agent) (increase(checkrein_runs_total{status="failed"}[10m]))
            > 4 + 0.1 * sum by (agent) (increase(checkrein_runs_total[10m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over a tenth of the runs of {{ $labels.agent }} fail."
          description: "See `checkrein runs --status failed`."

      - alert: CheckreinCallsRefused
        expr: |
          sum by (tool) (increase(checkrein_verdicts_total{verdict="refused"}[10m]))
            > 10 + 0.5 * sum by (tool) (increase(checkrein_verdicts_total[10m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The gate refuses most calls of {{ $labels.tool }}."
          description: "Read some timelines. A rule or prompt may have changed, or an input may be steering the model."

      - alert: CheckreinModelFailing
        expr: |
          sum by (model) (increase(checkrein_model_requests_total{outcome!="replied"}[10m]))
            > 4 + 0.25 * sum by (model) (increase(checkrein_model_requests_total[10m]))
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Over a quarter of the requests to the model {{ $labels.model }} fail."
          description: "The `model.failed` records of a timeline say why."

      - alert: CheckreinTokensSurge
        expr: |
          sum by (agent) (rate(checkrein_tokens_total[15m]))
            > 500 + 5 * sum by (agent) (rate(checkrein_tokens_total[6h] offset 15m))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.agent }} uses over five times its usual tokens."
          description: "See `checkrein usage`. A budget in the config sets a hard limit."

      - alert: CheckreinConsumerLag
        expr: max by (service, topic) (checkrein_consumer_lag) > 1000
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.service }} service is behind on {{ $labels.topic }}."
          description: "Add replicas. A trigger's topic also waits while its tenant's queue of runs is full."

      - alert: CheckreinOutboxStuck
        expr: max by (service) (checkrein_outbox_oldest_age_seconds) > 60
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The {{ $labels.service }} service cannot get its messages onto Kafka."
          description: "Nothing is lost, but runs stand still. Check the broker."

      - alert: CheckreinDeadLetters
        expr: max(delta(checkrein_dead_letters[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Kafka records have been refused."
          description: "See `checkrein dead-letters`, mend the cause, and redrive them."

      - alert: CheckreinSpansLost
        expr: sum(rate(checkrein_spans_total{outcome="lost"}[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The collector takes no spans."
          description: "Runs and their audit records are not affected. Check the collector and OTEL_EXPORTER_OTLP_ENDPOINT."
