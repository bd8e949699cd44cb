"""Tools that run as processes of their own: commands, and Python functions in a sandbox."""
