"""What a call is checked against before it may leave. None of it moves a call."""
