"""The audit service: chains and signs what every service records, and the Kafka records that were refused."""
