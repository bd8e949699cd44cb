"""The format of the audit record, and its verification. Nothing here needs a server."""
