"""Commands that work on a project's own files and need no server."""
