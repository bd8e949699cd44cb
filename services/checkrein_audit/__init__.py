"""The audit service: keeps what every service records about each run, and the Kafka records that were refused."""
