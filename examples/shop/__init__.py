"""A web shop whose agents refund returns and answer questions about refunds."""
