"""One run from proposal to record, told as it happens."""
