"""The real services in one process, with the world around them replaced: for golden sets, hostile models and pytest."""
