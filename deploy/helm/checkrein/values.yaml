# An image built from deploy/Dockerfile, with your Python tools added if you have any.
image: ""
imagePullSecrets: []

# The text of checkrein.yaml: --set-file config=checkrein.yaml. A change rolls the pods.
config: ""
# Files that it names, such as OpenAPI documents, by name.
files: {}

kafka:
  servers: ""

# Variables for all five services, such as CHECKREIN_KAFKA_MECHANISM or OTEL_EXPORTER_OTLP_ENDPOINT.
env: {}

# The chart makes no Secret. Every key of one that is named here becomes a variable.
# This one goes to all but the gateway: CHECKREIN_PSEUDONYM_KEY, and each principal's token as sha256:DIGEST.
sharedSecret: checkrein-shared

# What each service has unless it says otherwise.
defaults:
  replicas: 2
  resources:
    requests: {cpu: 250m, memory: 256Mi}
    limits: {memory: 1Gi}
  env: {}
  volumes: []
  volumeMounts: []
  podAnnotations: {}
  nodeSelector: {}
  tolerations: []
  # NetworkPolicy rules. With any, the service reaches only these, DNS and networkPolicy.egress.
  egress: []
  # Scale on the lag of the service's inbox. It needs KEDA. Replicas beyond the partitions would get no messages.
  scaling: {enabled: false, maxReplicas: 6, lag: 200}

# A `secret` holds CHECKREIN_DATABASE_URL, CHECKREIN_KAFKA_USERNAME, CHECKREIN_KAFKA_PASSWORD, and what is noted here.
services:
  planner:
    secret: checkrein-planner # the models' keys
  executor:
    secret: checkrein-executor # CHECKREIN_PERMIT_PUBLIC_KEY and the tools' credentials
    # Loosens the container as sandboxed tools need it. See docs/kubernetes.md.
    sandbox: false
  approval:
    secret: checkrein-approval # CHECKREIN_PERMIT_KEY and the secrets of approval systems and notifications
  audit:
    secret: checkrein-audit # CHECKREIN_CHECKPOINT_KEY and CHECKREIN_CHECKPOINT_PUBLIC_KEYS
  gateway:
    secret: "" # It has no database and no broker. Name one for the console's OIDC client or the metrics token.

networkPolicy:
  enabled: true
  # Who may reach the gateway. Add your ingress controller's namespace.
  gatewayFrom: [{podSelector: {}}]
  # Who else may reach every service, for /metrics.
  monitoringFrom: []
  # Rules for Kafka and PostgreSQL. With any, the four services behind the gateway reach only these, DNS and their own.
  egress: []

keda:
  # The TriggerAuthentication with which KEDA logs in to Kafka.
  authentication: ""
