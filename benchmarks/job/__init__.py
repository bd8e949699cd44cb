"""The refund job, on one platform that these parts share, embedded and on Kafka."""
