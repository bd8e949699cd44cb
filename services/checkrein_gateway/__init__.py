"""The gateway: one front door for /v1. It holds no data, and each service checks its callers itself."""
