"""Commands that talk to a server, through the SDK."""
