"""checkrein.yaml: what it may hold, how it is read, and how its parts must fit together."""
