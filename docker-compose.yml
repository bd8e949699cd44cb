# The shop example as five services on Kafka and PostgreSQL. Each service is given only the secrets that it needs.
# Fill in a copy of deploy/env.example named .env, then: docker compose up --build --wait
name: checkrein

x-container: &container
  build: {context: ., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-service: &service
  <<: *container
  stop_grace_period: 1m
  depends_on:
    postgres: {condition: service_healthy}
    shop-topic: {condition: service_completed_successfully}
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8080/readyz')"]
    interval: 5s
    start_period: 1m

x-examples: &examples ./examples:/app/examples:ro

x-backend-environment: &backend-environment
  CHECKREIN_KAFKA: kafka:9092
  CHECKREIN_DATABASE_URL: postgresql://checkrein:${POSTGRES_PASSWORD:?set it in .env}@postgres/checkrein
  CHECKREIN_PSEUDONYM_KEY: ${CHECKREIN_PSEUDONYM_KEY:?set it in .env}
  CHECKREIN_METRICS_TOKEN: ${CHECKREIN_METRICS_TOKEN:-}
  SHOP_TOKEN: ${SHOP_TOKEN:?set it in .env}
  MARIA_TOKEN: ${MARIA_TOKEN:?set it in .env}
  OPS_TOKEN: ${OPS_TOKEN:?set it in .env}

services:
  gateway:
    <<: *service
    command: serve gateway --config examples/shop/checkrein.yaml --host 0.0.0.0
    ports: ["127.0.0.1:8080:8080"]
    volumes: [*examples]
    environment:
      CHECKREIN_METRICS_TOKEN: ${CHECKREIN_METRICS_TOKEN:-}
      CHECKREIN_PLANNER_URL: http://planner:8080
      CHECKREIN_EXECUTOR_URL: http://executor:8080
      CHECKREIN_APPROVAL_URL: http://approval:8080
      CHECKREIN_AUDIT_URL: http://audit:8080
    depends_on:
      planner: {condition: service_healthy}
      executor: {condition: service_healthy}
      approval: {condition: service_healthy}
      audit: {condition: service_healthy}

  planner:
    <<: *service
    command: serve planner --config examples/shop/checkrein.yaml --host 0.0.0.0
    volumes: [*examples, "planner:/data"]
    environment:
      <<: *backend-environment
      LLM_BASE_URL: ${LLM_BASE_URL:?set it in .env}
      LLM_MODEL: ${LLM_MODEL:?set it in .env}
      LLM_API_KEY: ${LLM_API_KEY:-}

  executor:
    <<: *service
    command: serve executor --config examples/shop/checkrein.yaml --host 0.0.0.0
    volumes: [*examples, "executor:/data"]
    networks: [default, shop]
    environment:
      <<: *backend-environment
      CHECKREIN_PERMIT_PUBLIC_KEY: ${CHECKREIN_PERMIT_PUBLIC_KEY:?set it in .env}
      SHOP_URL: http://shop:8000
      SHOP_KEY: ${SHOP_KEY:?set it in .env}

  approval:
    <<: *service
    command: serve approval --config examples/shop/checkrein.yaml --host 0.0.0.0
    volumes: [*examples, "approval:/data"]
    environment:
      <<: *backend-environment
      CHECKREIN_PERMIT_KEY: ${CHECKREIN_PERMIT_KEY:?set it in .env}

  audit:
    <<: *service
    command: serve audit --config examples/shop/checkrein.yaml --host 0.0.0.0
    volumes: [*examples, "audit:/data"]
    environment:
      <<: *backend-environment
      CHECKREIN_CHECKPOINT_KEY: ${CHECKREIN_CHECKPOINT_KEY:?set it in .env}
      CHECKREIN_CHECKPOINT_PUBLIC_KEYS: ${CHECKREIN_CHECKPOINT_PUBLIC_KEYS:?set it in .env}

  shop:
    <<: *container
    entrypoint: python -m examples.shop.api --host 0.0.0.0 --port 8000
    volumes: [*examples]
    networks: [shop] # Only the executor can reach it.
    environment:
      SHOP_KEY: ${SHOP_KEY:?set it in .env}
    healthcheck:
      test: [CMD, python, -c, "import socket; socket.create_connection(('127.0.0.1', 8000))"]
      interval: 5s
      start_period: 30s

  shop-topic:
    image: &kafka-image apache/kafka:4.1.1
    entrypoint: /opt/kafka/bin/kafka-topics.sh --bootstrap-server kafka:9092 --create --if-not-exists --topic shop.returns
    depends_on:
      kafka: {condition: service_healthy}

  kafka:
    image: *kafka-image
    restart: unless-stopped
    volumes: ["kafka:/var/lib/kafka/data"]
    environment: # Setting any property discards all of the image's own.
      CLUSTER_ID: Y2hlY2tyZWluLWthZmthMQ
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_OFFSETS_TOPIC_NUM_PARTITIONS: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_GROUP_MIN_SESSION_TIMEOUT_MS: 1000
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 15s
      start_period: 1m

  postgres:
    image: postgres:17
    restart: unless-stopped
    volumes: ["postgres:/var/lib/postgresql/data"]
    environment:
      POSTGRES_USER: checkrein
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    healthcheck:
      # Over TCP, because the server that initialises the database listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=checkrein]
      interval: 5s
      start_period: 30s

networks:
  shop: {internal: true}

volumes:
  planner:
  executor:
  approval:
  audit:
  kafka:
  postgres:
