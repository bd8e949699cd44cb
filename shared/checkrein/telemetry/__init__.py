"""Traces, logs and metrics. They tell only of what has been committed, and hold nothing that people or models wrote."""
