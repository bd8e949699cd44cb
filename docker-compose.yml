# The shop example as five services on Kafka and PostgreSQL. `make up` writes the secrets to .env and starts it.
# Each service is given only its own secrets, database role and Kafka user. See docs/deployment.md.
name: checkrein

x-container: &container
  build: {context: ., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  volumes: ["./examples:/app/examples:ro"]

x-service: &service
  <<: *container
  stop_grace_period: 1m
  depends_on: &stores
    postgres: {condition: service_healthy}
    kafka-setup: {condition: service_completed_successfully}
  healthcheck:
    test: # Docker may put a proxy into the environment.
      - CMD
      - python
      - -c
      - import urllib.request as r; r.build_opener(r.ProxyHandler({})).open('http://127.0.0.1:8080/readyz')
    interval: 5s
    start_period: 1m

x-example: &example
  <<: *container
  healthcheck:
    test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8000))"]
    interval: 5s
    start_period: 30s

x-backend-environment: &backend-environment
  CHECKREIN_KAFKA: kafka:9092
  CHECKREIN_KAFKA_PROTOCOL: SASL_PLAINTEXT
  CHECKREIN_KAFKA_MECHANISM: PLAIN
  CHECKREIN_PSEUDONYM_KEY: ${CHECKREIN_PSEUDONYM_KEY:?run make up}
  CHECKREIN_METRICS_TOKEN: ${CHECKREIN_METRICS_TOKEN:?run make up}
  # Only digests, or whoever read the planner's variables could approve its calls.
  SHOP_TOKEN: ${SHOP_TOKEN_DIGEST:?run make up}
  MARIA_TOKEN: ${MARIA_TOKEN_DIGEST:?run make up}
  OPS_TOKEN: ${OPS_TOKEN_DIGEST:?run make up}

services:
  gateway:
    <<: *service
    command: serve gateway --config examples/shop/checkrein.yaml --host 0.0.0.0 --port 8080
    ports: ["127.0.0.1:8080:8080"]
    environment:
      CHECKREIN_PLANNER_URL: http://planner:8080
      CHECKREIN_EXECUTOR_URL: http://executor:8080
      CHECKREIN_APPROVAL_URL: http://approval:8080
      CHECKREIN_AUDIT_URL: http://audit:8080
      CHECKREIN_METRICS_TOKEN: ${CHECKREIN_METRICS_TOKEN:?run make up}
    depends_on:
      planner: {condition: service_healthy}
      executor: {condition: service_healthy}
      approval: {condition: service_healthy}
      audit: {condition: service_healthy}

  planner:
    <<: *service
    command: serve planner --config examples/shop/checkrein.yaml --host 0.0.0.0 --port 8080
    environment:
      <<: *backend-environment
      CHECKREIN_DATABASE_URL: postgresql://checkrein_planner:${PLANNER_DATABASE_PASSWORD:?run make up}@postgres:5432/checkrein
      CHECKREIN_KAFKA_USERNAME: checkrein-planner
      CHECKREIN_KAFKA_PASSWORD: ${PLANNER_KAFKA_PASSWORD:?run make up}
      LLM_BASE_URL: ${LLM_BASE_URL:-http://replay:8000}
      LLM_MODEL: ${LLM_MODEL:-smollm2-tools}
      LLM_API_KEY: ${LLM_API_KEY:-}
    depends_on:
      <<: *stores
      replay: {condition: service_healthy}
      ollama-pull: {condition: service_completed_successfully, required: false}

  executor:
    <<: *service
    command: serve executor --config examples/shop/checkrein.yaml --host 0.0.0.0 --port 8080
    networks: [default, shop]
    environment:
      <<: *backend-environment
      CHECKREIN_DATABASE_URL: postgresql://checkrein_executor:${EXECUTOR_DATABASE_PASSWORD:?run make up}@postgres:5432/checkrein
      CHECKREIN_KAFKA_USERNAME: checkrein-executor
      CHECKREIN_KAFKA_PASSWORD: ${EXECUTOR_KAFKA_PASSWORD:?run make up}
      CHECKREIN_PERMIT_PUBLIC_KEY: ${CHECKREIN_PERMIT_PUBLIC_KEY:?run make up}
      SHOP_URL: http://shop:8000
      SHOP_KEY: ${SHOP_KEY:?run make up}

  approval:
    <<: *service
    command: serve approval --config examples/shop/checkrein.yaml --host 0.0.0.0 --port 8080
    environment:
      <<: *backend-environment
      CHECKREIN_DATABASE_URL: postgresql://checkrein_approval:${APPROVAL_DATABASE_PASSWORD:?run make up}@postgres:5432/checkrein
      CHECKREIN_KAFKA_USERNAME: checkrein-approval
      CHECKREIN_KAFKA_PASSWORD: ${APPROVAL_KAFKA_PASSWORD:?run make up}
      CHECKREIN_PERMIT_KEY: ${CHECKREIN_PERMIT_KEY:?run make up}

  audit:
    <<: *service
    command: serve audit --config examples/shop/checkrein.yaml --host 0.0.0.0 --port 8080
    environment:
      <<: *backend-environment
      CHECKREIN_DATABASE_URL: postgresql://checkrein_audit:${AUDIT_DATABASE_PASSWORD:?run make up}@postgres:5432/checkrein
      CHECKREIN_KAFKA_USERNAME: checkrein-audit
      CHECKREIN_KAFKA_PASSWORD: ${AUDIT_KAFKA_PASSWORD:?run make up}
      CHECKREIN_CHECKPOINT_KEY: ${CHECKREIN_CHECKPOINT_KEY:?run make up}
      CHECKREIN_CHECKPOINT_PUBLIC_KEYS: ${CHECKREIN_CHECKPOINT_PUBLIC_KEYS:?run make up}

  shop:
    <<: *example
    entrypoint: python -m examples.shop.api --host 0.0.0.0 --port 8000
    networks: [shop] # Only the executor can reach it.
    environment:
      SHOP_KEY: ${SHOP_KEY:?run make up}

  replay: # A model's recorded replies, for as long as LLM_BASE_URL names no live one.
    <<: *example
    entrypoint: python -m examples.demo.replay --host 0.0.0.0 --port 8000

  kafka:
    image: &kafka-image apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9094:9094"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment: # Setting any property discards all of the image's own.
      CLUSTER_ID: Y2hlY2tyZWluLWthZmthMQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: LOCAL
      # The two listeners that need no login, and may do anything, can be reached only from within this container.
      KAFKA_LISTENERS: LOCAL://127.0.0.1:9091,CONTROLLER://127.0.0.1:9093,SERVICES://0.0.0.0:9092,OUTSIDE://0.0.0.0:9094
      KAFKA_ADVERTISED_LISTENERS: LOCAL://127.0.0.1:9091,SERVICES://kafka:9092,OUTSIDE://127.0.0.1:9094
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: LOCAL:PLAINTEXT,CONTROLLER:PLAINTEXT,SERVICES:SASL_PLAINTEXT,OUTSIDE:SASL_PLAINTEXT
      KAFKA_SUPER_USERS: User:ANONYMOUS
      KAFKA_AUTHORIZER_CLASS_NAME: org.apache.kafka.metadata.authorizer.StandardAuthorizer
      KAFKA_SASL_ENABLED_MECHANISMS: PLAIN
      KAFKA_LISTENER_NAME_SERVICES_PLAIN_SASL_JAAS_CONFIG: >-
        org.apache.kafka.common.security.plain.PlainLoginModule required
        user_checkrein-planner="${PLANNER_KAFKA_PASSWORD}" user_checkrein-executor="${EXECUTOR_KAFKA_PASSWORD}"
        user_checkrein-approval="${APPROVAL_KAFKA_PASSWORD}" user_checkrein-audit="${AUDIT_KAFKA_PASSWORD}";
      KAFKA_LISTENER_NAME_OUTSIDE_PLAIN_SASL_JAAS_CONFIG: >-
        org.apache.kafka.common.security.plain.PlainLoginModule required
        user_shop="${SHOP_KAFKA_PASSWORD:?run make up}";
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LOG_FLUSH_INTERVAL_MESSAGES: 1 # A lone broker must not acknowledge what a power cut would lose.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "127.0.0.1:9091", --list]
      interval: 15s
      start_period: 1m

  kafka-setup:
    image: *kafka-image
    network_mode: service:kafka
    volumes: ["./deploy/kafka:/setup:ro"]
    environment: {TRIGGERS: shop.returns, OUTSIDER: shop}
    entrypoint:
      - sh
      - -ec
      - |
        PATH=/opt/kafka/bin:$$PATH
        for topic in $$TRIGGERS; do
          kafka-topics.sh --bootstrap-server 127.0.0.1:9091 --create --if-not-exists --topic $$topic
        done
        sh /setup/acls.sh --bootstrap-server 127.0.0.1:9091
    command: []
    depends_on:
      kafka: {condition: service_healthy}

  postgres:
    image: postgres:17
    restart: unless-stopped
    volumes: ["postgres:/var/lib/postgresql/data", "./deploy/postgres:/docker-entrypoint-initdb.d:ro"]
    environment:
      POSTGRES_DB: checkrein
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run make up}
      PLANNER_DATABASE_PASSWORD: ${PLANNER_DATABASE_PASSWORD}
      EXECUTOR_DATABASE_PASSWORD: ${EXECUTOR_DATABASE_PASSWORD}
      APPROVAL_DATABASE_PASSWORD: ${APPROVAL_DATABASE_PASSWORD}
      AUDIT_DATABASE_PASSWORD: ${AUDIT_DATABASE_PASSWORD}
    healthcheck:
      # Over TCP, because the server that initialises the database listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 5s
      start_period: 30s

  ollama:
    profiles: [ollama]
    image: &ollama-image ollama/ollama
    restart: unless-stopped
    volumes: ["ollama:/root/.ollama"]
    environment:
      OLLAMA_CONTEXT_LENGTH: 16384 # It silently drops the start of a longer prompt.
    healthcheck:
      test: [CMD, ollama, list]
      interval: 5s
      start_period: 30s

  ollama-pull:
    profiles: [ollama]
    image: *ollama-image
    command: [pull, "${LLM_MODEL:-}"]
    environment: {OLLAMA_HOST: "ollama:11434"}
    depends_on:
      ollama: {condition: service_healthy}

  prometheus:
    profiles: [monitoring]
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    command: [--config.file=/etc/checkrein/prometheus.yaml, --storage.tsdb.path=/prometheus]
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./deploy/monitoring:/etc/checkrein:ro", "prometheus:/prometheus"]
    secrets: [checkrein_metrics_token]

  grafana:
    profiles: [monitoring]
    image: grafana/grafana:12.1.1
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/monitoring/grafana:/etc/grafana/provisioning:ro
      - ./deploy/monitoring/dashboard.json:/etc/checkrein/dashboard.json:ro
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run make up}
      # Each of these would have it contact its makers.
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
      GF_ANALYTICS_CHECK_FOR_PLUGIN_UPDATES: "false"
      GF_NEWS_NEWS_FEED_ENABLED: "false"
      GF_PLUGINS_PREINSTALL_DISABLED: "true"
      GF_PLUGINS_PUBLIC_KEY_RETRIEVAL_DISABLED: "true"
      GF_SECURITY_DISABLE_GRAVATAR: "true"

secrets:
  checkrein_metrics_token: {environment: CHECKREIN_METRICS_TOKEN}

networks:
  shop: {internal: true}

volumes:
  kafka:
  postgres:
  ollama:
  prometheus:
