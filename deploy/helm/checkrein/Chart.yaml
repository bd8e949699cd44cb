apiVersion: v2
name: checkrein
description: Checkrein's five services, on a Kafka and a PostgreSQL that exist already.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
