"""Support ticket triage from a Kafka topic."""
