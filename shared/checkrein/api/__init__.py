"""The HTTP API: one table of endpoints, which the services implement and the gateway forwards."""
